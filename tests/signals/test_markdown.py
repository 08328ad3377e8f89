import pytest

from redpajama_spark import UsageError, quality_signals
from tests.extract.pages import PARAGRAPHS, visible

ROWS = "".join(f"<tr><td>Gauge {n}<td><td>{n} m|s<td><code>level</code>" for n in range(8))
TABLE = f"<table><tr><th>Name of gauge<th>Day<th>Speed<th>Field{ROWS}</table>"
PAGES = {
    "headings": "".join(f"<h4>Part {n}</h4><p>Text of part {n}.</p>" for n in range(20)),
    "lists": "<ol>" + "".join(f"<li>Step<ul><li>Take {n} eggs</ul>" for n in range(20)) + "</ol>",
    "tables": TABLE,
    "code": "".join(
        f"<ul><li><pre class=lang-sh># run {n}\n- x\n| y</pre></ul>" for n in range(20)
    ),
    "escapes": "<p>1. a *b* &lt;c&gt; `d`</p><p># e</p><p>- f</p>",
}
SAME = [
    *("doc_words", "doc_tokens", "doc_lines", "doc_hash_ratio", "doc_frac_letter_chars"),
    *("doc_frac_list_lines", "doc_frac_dup_lines", "doc_frac_tokens_with_letter"),
]


@pytest.mark.parametrize("page", PAGES)
def test_markdown_measures_as_its_plain_text_does(page):
    plain, markdown = visible(PAGES[page]), visible(PAGES[page], "markdown")
    expected = quality_signals([plain]).select(SAME)

    assert quality_signals([markdown], format="markdown").select(SAME) == expected
    assert quality_signals([markdown]).select(SAME) != expected


def test_offsets_and_the_hash_describe_the_text_as_it_is():
    texts = [visible(page + "<p>Write to é@example.org", "markdown") for page in PAGES.values()] + [
        None,
        "",
    ]
    columns = ["text_hash", "doc_chars", "line_ends", "edit_spans"]

    assert quality_signals(texts, format="markdown").select(columns) == quality_signals(
        texts
    ).select(columns)


@pytest.mark.parametrize("block", [TABLE, "<pre>x = 1\n\nx = 1\n}</pre>"], ids=["table", "code"])
def test_a_block_has_one_line_score_and_no_repeats_so_that_it_is_cut_whole(block):
    before, lines = visible(PARAGRAPHS + block + PARAGRAPHS, "markdown"), visible(block, "markdown")
    first = before.count("\n") + 2
    own = range(first, first + lines.count("\n") + 1)

    _, row = quality_signals(["a\nb", f"{before}\n\n{lines}"], format="markdown").to_pylist()

    assert len({row["line_main_score"][line] for line in own}) == 1
    assert [row["line_first_equal"][line] for line in own] == list(own)


def test_an_unknown_format_is_named():
    with pytest.raises(UsageError, match="no format 'html'"):
        quality_signals(["a"], format="html")
