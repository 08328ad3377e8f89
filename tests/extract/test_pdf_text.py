import random
import zlib

import pytest
from reportlab.lib.enums import TA_JUSTIFY, TA_LEFT

from redpajama_spark.extract.pdf.document import extract_pdf
from redpajama_spark.extract.pdf.joining import joined
from redpajama_spark.extract.pdf.lines import Line
from redpajama_spark.extract.pdf.paragraphs import paragraphs
from redpajama_spark.extract.pdf.running import without_running_lines
from tests.extract.pdfs import (
    HEIGHT,
    SENTENCE,
    block,
    by_hand,
    drawn,
    in_any_script,
    prose,
    typeset,
    write,
)

WRAPPED = [
    "The river runs past the mill and under the old stone bridge, where the carts from the farms",
    "wait in the morning until the miller opens his doors and weighs the first of the sacks that",
    "they bring.",
]
BODIES = [
    f"{name} brings the grain to the mill, and takes the flour home."
    for name in ("Ada", "Ben", "Cleo", "Dan", "Eve", "Finn")
]


def lines_of(pdf):
    return extract_pdf(pdf).text.split("\n")


def body(page):
    return block(*(f"• {BODIES[(page + n) % 6]}" for n in range(3)))


def body_lines(pages):
    return [text for page in range(pages) for _, text, *_ in body(page)]


def test_wrapped_lines_are_joined_and_headings_and_list_items_are_not():
    page = [
        (80, "Milling", 18),
        (110, "The Bridge", 11, "Helvetica-Bold"),
        *block(*WRAPPED, "• flour", "• bran", "1. Weigh it", "2. Grind it", y=124),
        *block(f"• {WRAPPED[0]}", y=240),
        *block(WRAPPED[2], y=254, x=80),
    ]
    assert lines_of(drawn(page)) == [
        *("Milling", "The Bridge", " ".join(WRAPPED), "• flour", "• bran"),
        *("1. Weigh it", "2. Grind it", f"• {WRAPPED[0]} {WRAPPED[2]}"),
    ]


@pytest.mark.parametrize(
    ("lines", "font"),
    [
        (["Ada Miller", "12 Mill Lane", "Oxford", "England"], "Helvetica"),
        (BODIES, "Helvetica"),
        (["total = weigh(sacks, scale=kitchen)", "print(total)", "return total"], "Courier"),
        ([f"{name} {'. ' * 60} 12" for name in ("wheat", "barley", "rye")], "Helvetica"),
    ],
    ids=["address", "sentences", "code", "contents"],
)
def test_lines_that_did_not_wrap_stay_apart(lines, font):
    assert lines_of(drawn(block(*lines, font=font))) == [" ".join(s.split()) for s in lines]


def test_a_number_that_a_sentence_wraps_before_starts_no_list_item():
    lines = [WRAPPED[0], "12. The next sentence follows."]
    assert lines_of(drawn(block(*lines))) == [" ".join(lines)]


def test_a_paragraph_goes_on_past_a_footnote_a_page_number_and_a_header():
    first = [*block(*WRAPPED[:2], y=670), (715, "1 A footnote.", 8), (760, "1")]
    second = [(40, "2"), *block(WRAPPED[2], SENTENCE, y=80)]
    assert lines_of(drawn(first, second)) == [" ".join(WRAPPED), "1 A footnote.", SENTENCE]


def test_a_page_that_is_printed_sideways_is_read_like_any_other():
    def turn(canvas):
        canvas.translate(612, 0)
        canvas.rotate(90)

    assert lines_of(drawn([turn, *block(*WRAPPED, SENTENCE, y=300)])) == [
        " ".join(WRAPPED),
        SENTENCE,
    ]


def test_text_outside_the_page_goes():
    assert lines_of(drawn([(-20, "proof 3, cyan"), (200, SENTENCE)])) == [SENTENCE]


def test_a_word_that_is_broken_at_the_end_of_a_line_or_page_is_mended():
    first = block(f"{WRAPPED[0]} neigh-", f"bouring {WRAPPED[0]} after-", y=680)
    text = f"{WRAPPED[0]} neighbouring {WRAPPED[0]} afterwards."
    assert lines_of(drawn(first, block("wards."))) == [text]


@pytest.mark.parametrize(
    ("lines", "elsewhere", "expected"),
    [
        (["infor-", "mation"], "", "information"),
        (["infor\xad", "mation"], "", "information"),
        (["INFOR-", "MATION"], "", "INFORMATION"),
        (["инфор-", "мация"], "", "информация"),
        (["well-", "known"], "Well-known", "well-known"),
        (["well-", "known"], "as well as it is known", "well-known"),
        (["with-", "out"], "with, out and without", "without"),
        (["Anglo-", "Saxon"], "", "Anglo-Saxon"),
        (["COVID-", "19"], "", "COVID-19"),
        (["e-", "mail"], "", "e-mail"),
        (["pre-", "and post-war"], "", "pre- and post-war"),
        (["https://example.org/a-", "b"], "", "https://example.org/a-b"),
        (["a pause -", "and on"], "", "a pause - and on"),
        (["a pause—", "and on"], "", "a pause—and on"),
        (["한국어는", "띄어 쓴다"], "", "한국어는 띄어 쓴다"),
    ],
)
def test_only_a_hyphen_that_the_line_break_caused_goes(lines, elsewhere, expected):
    assert joined([lines, [elsewhere]]) == f"{expected}\n{elsewhere}"


def test_chinese_lines_join_without_a_space():
    wrapped = [
        "河水流过磨坊又从古老的石桥下面𠮷流过村里来的",
        "马车每天早晨都在那里等着磨坊主人打开大门称",
        "粮食。",
    ]
    assert lines_of(in_any_script(*wrapped, "这是第二段。")) == ["".join(wrapped), "这是第二段。"]


def test_ligatures_become_letters_and_control_characters_go():
    line = "\uf0b7 The o\ufb03ce\x07 \ufb02oor of M¨uller\u200b has\xa0a wide sur\xadface, x² m."
    assert lines_of(in_any_script(line)) == [
        "• The office floor of Müller has a wide surface, x² m."
    ]


@pytest.mark.parametrize(
    "label",
    [
        *("{n}", "- {n} -", "[{n}]", "Page {n} of 9", "Seite {n} von 9", "{n} / 9", "{roman}"),
        *("{late}", "Annual Report", "Annual Report | {late}", "{n} {body}", "MILL-00{late}-A"),
    ],
)
@pytest.mark.parametrize("y", [40, 750])
def test_running_lines_and_page_numbers_go(label, y):
    def running(n):
        roman = ["iii", "iv", "v", "vi"][n]
        return y, label.format(n=n + 1, late=n + 217, roman=roman, body=BODIES[n][:8])

    assert lines_of(drawn(*([running(n), *body(n)] for n in range(4)))) == body_lines(4)


def test_headers_go_that_alternate_or_belong_to_a_chapter_of_one_page():
    headers = ["Ada Miller", "Of Wheat", "Ada Miller", "Of Wheat", "Ada Miller", "Of Rye"]
    pages = ([(50, header), *body(n)] for n, header in enumerate(headers))
    assert lines_of(drawn(*pages)) == body_lines(6)


@pytest.mark.parametrize(("last", "stays"), [("Page 3 of 9", False), ("1", False), ("2024", True)])
def test_a_single_page_loses_its_number_but_not_a_year(last, stays):
    assert lines_of(drawn([*body(0), (740, last)])) == body_lines(1) + [last] * stays


@pytest.mark.parametrize(
    "extra",
    [
        lambda n: [(86, "Ingredients")],
        lambda n: [(400, "All rights reserved")],
        lambda n: [(400, f"{n + 1}")],
        lambda n: [(696, ["Ada", "Ben", "Cleo", "Dan"][n]), (710, f"{n + 1}")],
        lambda n: [(60, f"Chapter {n + 1}", 20)],
        lambda n: [(70, f"The mill had {n + 1} wheels.")],
    ],
    ids=["first line", "middle", "number", "last line", "heading", "sentence"],
)
def test_a_line_of_the_body_stays_though_it_repeats_or_is_a_number(extra):
    pages = [sorted([*body(n), *extra(n)]) for n in range(4)]
    assert lines_of(drawn(*pages)) == [text for page in pages for _, text, *_ in page]


@pytest.mark.parametrize("lines", [1, 2, 6])
def test_pages_that_are_copies_of_each_other_keep_their_text(lines):
    page = [(80 + 28 * n, text) for n, text in enumerate(BODIES[:lines])]
    assert lines_of(drawn(page, page, page)) == BODIES[:lines] * 3


@pytest.mark.parametrize("seed", range(24))
def test_typeset_paragraphs_come_back_whatever_the_layout(seed):
    rng = random.Random(seed)
    texts = [prose(rng, rng.randint(2, 9)) for _ in range(30)]
    size = rng.choice([9, 11, 12])

    def on_page(canvas, number):
        write(canvas, 45, ["The Mill", f"Volume 3, page {number + 40}"][number % 2], 9)
        write(canvas, HEIGHT - 40, rng.choice([f"{number}", f"Page {number}"]), size, x=300)

    pdf = typeset(
        texts,
        rng.choice([1, 2]),
        on_page,
        fontName=rng.choice(["Helvetica", "Times-Roman", "Courier"]),
        fontSize=size,
        leading=size * rng.choice([1.2, 1.5, 2]),
        alignment=rng.choice([TA_LEFT, TA_JUSTIFY]),
        **rng.choice([{"spaceAfter": 8}, {"firstLineIndent": 18}]),
    )

    found = lines_of(pdf)
    assert " ".join(found) == " ".join(texts)
    # A sentence that ends just where a column does may or may not end its paragraph.
    assert len(set(texts) - set(found)) <= 4


@pytest.mark.parametrize("seed", range(40))
def test_lines_in_any_disorder_are_each_used_once_and_only_those_at_an_edge_go(seed):
    rng = random.Random(seed)
    texts = ["1", "iv", "-", "a-", "• b", "Page 2", "河水", "Table 1: c", *WRAPPED, SENTENCE]

    def line():
        left, y = rng.choice([72, 90, 320]), rng.choice([40, 750, *range(60, 740, 14)])
        return Line(
            rng.choice(texts), left, left + rng.choice([0, 200, 460]), y, rng.choice([8, 11])
        )

    pages = [[line() for _ in range(rng.randrange(30))] for _ in range(rng.randrange(6))]
    pages = [sorted(page, key=lambda one: one.baseline) if seed % 2 else page for page in pages]

    kept = without_running_lines(pages)
    found = paragraphs(kept)

    for before, after in zip(pages, kept, strict=True):
        assert all(one in after for one in before if 180 < one.baseline < 610)
    used = [text for paragraph in found for text in paragraph]
    assert sorted(used) == sorted(one.text for page in kept for one in page)
    assert len(joined(found).splitlines()) == len(found)


def test_type_that_is_scaled_by_a_matrix_has_its_printed_size():
    shown = [(18, 600, WRAPPED[0][:50]), (11, 586, WRAPPED[1]), (11, 572, WRAPPED[2])]
    content = "".join(f"BT /F 1 Tf {s} 0 0 {s} 72 {y} Tm ({text}) Tj ET " for s, y, text in shown)
    pdf = by_hand(zlib.compress(content.encode()))
    assert lines_of(pdf) == [WRAPPED[0][:50].strip(), " ".join(WRAPPED[1:])]


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("  Über\nMühlen\x07 ", "Über Mühlen"),
        ("Document retention in mills", "Document retention in mills"),
        *(
            (placeholder, None)
            for placeholder in (
                *("", "untitled", "(anonymous)", "Document1", "Slide 1", "0001", "paper.dvi"),
                *("Microsoft Word - draft 3", r"C:\mill\report", "PowerPoint Presentation"),
            )
        ),
    ],
)
def test_the_title_comes_from_the_metadata_unless_a_program_made_it_up(title, expected):
    assert extract_pdf(drawn(body(0), title=title)).title == expected
