import csv
import gzip
import io
import json
import random

import pytest

from redpajama_spark.errors import UsageError
from redpajama_spark.inputs import compression
from tests.inputs.reading import pages, prose, read_saved, reasons, rejects, texts, url

HEADER = ["id", "text", "url"]
TEXTS = ['Größe, "quoted"; a\ttab | bar', "Two\n\nparagraphs, é", "C:\\new\\ text", "text"]
ROWS = [[str(n), text, url(n)] for n, text in enumerate(TEXTS)]


def table(rows=(HEADER, *ROWS), **dialect):
    saved = io.StringIO()
    csv.writer(saved, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return saved.getvalue()


def as_spark_writes(rows):
    def cell(text):
        return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"' if '"' in text else text

    return "".join(",".join(cell(c) if "\n" not in c else f'"{c}"' for c in r) + "\n" for r in rows)


SAVED = {
    "plain": table(),
    "excel_utf8": table(lineterminator="\r\n").encode("utf-8-sig"),
    "excel_windows": table(lineterminator="\r\n", delimiter=";").encode("cp1252"),
    "excel_unicode_text": table(lineterminator="\r\n", delimiter="\t").encode("utf-16"),
    "crlf_in_cells_too": table().replace("\n", "\r\n"),
    "cr": table().replace("\n", "\r"),
    "bars": table(delimiter="|"),
    "all_quoted": table(quoting=csv.QUOTE_ALL),
    "backslashes": as_spark_writes([HEADER, *ROWS]),
    "sep_line": "sep=;\n" + table(delimiter=";"),
    "title": "Export of 2024, all pages\n\n" + table(),
    "padded_title": table([["Text", "", ""], ["Made by", "me", ""], ["", "", ""], HEADER, *ROWS]),
    "comment": "# The text, id and URL of each page\n" + table(),
    "blank_rows": table([HEADER, ROWS[0], [], ["", "", ""], *ROWS[1:], ["", "", ""]]),
    "empty_columns": table([["", *row, "", ""] for row in (HEADER, *ROWS)]),
    "capitals": table([[" ID", "Text ", "URL"], *ROWS]),
    "spaced": "".join(", ".join(table([[c]]).strip() for c in r) + "\n" for r in (HEADER, *ROWS)),
    "joined_with_cat": table([HEADER, *ROWS[:2]]) + "\ufeff" + table([HEADER, *ROWS[2:]]),
    "no_last_newline": table().rstrip(),
    "gzip": gzip.compress(table().encode()),
}


@pytest.fixture
def cells(tmp_path):
    return lambda content, name="a.csv", **limits: read_saved(tmp_path / name, content, **limits)


@pytest.mark.parametrize("name", ["a.csv", "a.TSV", "a.txt"])
@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(cells, monkeypatch, form, name):
    monkeypatch.setattr(compression, "_PIECE", 7)

    items = cells(SAVED[form], name)

    assert [[page.imported_id, page.text, page.url] for page in pages(items)] == ROWS
    assert not rejects(items) and len(json.loads(pages(items)[0].metadata)) == 1


@pytest.mark.parametrize("delimiter", ",;\t|")
def test_whatever_the_csv_module_writes_is_read_back(cells, delimiter):
    chance = random.Random(delimiter)
    parts = [
        '"',
        '""',
        ",",
        ";",
        "\t",
        "|",
        "\\",
        '\\"',
        "\n",
        " ",
        "text",
        "url",
        "é",
        "\u2028",
        "#",
    ]
    for _ in range(60):
        header = chance.sample(["text", "a", "b"], 3)[: chance.randint(1, 3)]
        header = header if "text" in header else ["text"]
        rows = [["".join(chance.choices(parts, k=6)) + "x" for _ in header] for _ in range(5)]

        items = cells(table([header, *rows], delimiter=delimiter))

        assert texts(items) == [row[header.index("text")] for row in rows], rows


def test_one_column_keeps_commas_that_are_not_quoted(cells):
    lines = ["One, text, two", "Three; four", '"Five" and six']

    assert texts(cells("text\n" + "\n".join(lines))) == lines


def test_quotes_in_a_tsv_file_that_quotes_nothing_are_text(cells):
    written = ['"Hello," he said', '"Never closed', "Plain", 'A 5" nail', "Last"]

    items = cells("text\tid\n" + "".join(f"{text}\t{n}\n" for n, text in enumerate(written)))

    assert texts(items) == written


def test_a_comma_that_is_not_quoted_costs_its_row_and_is_named(cells):
    items = cells(f"text,url\nOne,{url(1)}\nTwo, three,{url(2)}\nFour,{url(3)}\n")

    assert texts(items) == ["One", "Four"]
    assert rejects(items)[0].detail.startswith("line 3: 3 cells, not 2")


def test_a_quote_that_is_never_closed_costs_its_row_only(cells):
    items = cells('id,text\n1,One\n2,"Two\n3,Three\n4,"Four, five"\n')

    assert texts(items) == ["One", "Three", "Four, five"] and reasons(items) == ["invalid_csv"]


@pytest.mark.parametrize("delimiter", ",\t")
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_file_that_is_cut_inside_a_cell_stores_nothing_of_that_row(cells, pack, delimiter):
    written = [f"{prose(n)},\n{prose(-n)}" for n in range(1, 5)]
    content = pack(table([["id", "text"], *enumerate(written)], delimiter=delimiter).encode())

    items = cells(content[:-100])

    assert texts(items) == written[:3] and reasons(items) == ["truncated_record"]


@pytest.mark.parametrize("large", ["x" * 9000, "a line, of many\n" * 600, '"' * 9000])
def test_a_row_past_the_limit_is_one_reject_and_its_neighbours_stay(cells, monkeypatch, large):
    monkeypatch.setattr(compression, "_PIECE", 100)
    rows = [["id", "text"], [1, "One"], [2, large], [3, "Three"]]

    items = cells(table(rows, quoting=csv.QUOTE_ALL), max_record_bytes=1000)

    assert texts(items) == ["One", "Three"] and reasons(items) == ["record_too_large"]


def test_a_cell_may_be_longer_than_the_csv_modules_own_limit(cells):
    assert texts(cells(table([["text", "id"], ["a b\n" * 100_000, 1]]))) == ["a b\n" * 100_000]


def test_a_guessed_encoding_and_a_short_row_are_warned_of(cells):
    items = cells(b"text,url\nPlain,\nCaf\xe9,\nShort\n")

    assert [page.warnings for page in items] == [
        (),
        (("encoding", "line 3"),),
        (("cells", "line 4"),),
    ]


@pytest.mark.parametrize(
    "content",
    ["id,content,type\n1,Words,text\n2,More,text\n", "A title\nid;content;type\n1;A;text"],
)
def test_a_value_called_text_is_not_taken_for_the_header(cells, content):
    with pytest.raises(UsageError, match="only 'id', 'content', 'type'"):
        cells(content)


def test_a_nul_in_a_cell_is_text_and_a_file_without_rows_is_refused(cells):
    assert texts(cells("text,id\nOne\0,1\n")) == ["One\0"]
    with pytest.raises(UsageError, match="no rows"):
        cells("text,id\n,\n")


def test_columns_that_share_a_name_or_have_none_all_reach_the_metadata(cells):
    [page] = cells(",text,note,note\n0,Words,a,b\n")

    assert json.loads(page.metadata) == {"column_1": "0", "note": "a", "note_4": "b"}
