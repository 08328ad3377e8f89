"""Markdown, as a CommonMark parser with GitHub's tables reads it back."""

import random
from html import escape

import pytest
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from redpajama_spark import UsageError, extract_text
from tests.extract.pages import visible

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
MARKS = [*"#*_`-+=|<>[]()\\&;!~:.", "```", "1", "a", "é", " ", " ", "amp;", "---", "<b>", "](x)"]


def nodes_of(markdown, kind):
    return [node for node in SyntaxTreeNode(PARSER.parse(markdown)).walk() if node.type == kind]


def text_of(node):
    leaves = [leaf for leaf in node.walk() if leaf.type in ("text", "code_inline", "softbreak")]
    return "".join("\n" if leaf.type == "softbreak" else leaf.content for leaf in leaves)


def read_tables(markdown):
    return [
        [
            [text_of(cell) for cell in row.children]
            for part in table.children
            for row in part.children
        ]
        for table in nodes_of(markdown, "table")
    ]


def random_line(rng):
    return " ".join(("".join(rng.choices(MARKS, k=rng.randint(1, 8))).strip() or "a").split())


@pytest.mark.parametrize(
    ("markup", "markdown"),
    [
        ("<h1>A</h1><p>b<br>c<br><br>d<h3>E<br>f</h3>", "# A\n\nb\nc\n\nd\n\n### E f"),
        ("<ul><li>a<li>b<ol><li>c<li>d</ol><li>e</ul>f", "- a\n- b\n  1. c\n  2. d\n- e\n\nf"),
        ("<ol start=9><li>a<li><p>b<p>c<li value=3>d</ol>", "9. a\n10. b\n\n    c\n3. d"),
        ("<ul><li>a<ol start=4><li>b</ol></ul>", "- a\n\n  4. b"),
        ("<ul><li><ul><li>a</ul><li><h2>b</h2></ul>", "- - a\n- ## b"),
        ('<p><a href="http://x.test/">A link</a> <img src=x.png alt=no><b>bold</b>', "A link bold"),
        ("<table><tr><th>a<th>b<tr><td><td>2</table>", "| a | b |\n| --- | --- |\n| | 2 |"),
        ("<table><tr><td>a<tr><td>b</table>", "a\n\nb"),
        (
            "<p>snake_case, 2 * 3, a < b, R&D, C:\\dir, [1], #1, -5, ____ ** x",
            "snake_case, 2 * 3, a < b, R&D, C:\\dir, [1], #1, -5, ____ ** x",
        ),
    ],
)
def test_structure_gets_its_marks_and_text_none(markup, markdown):
    assert visible(markup, "markdown") == markdown


def test_text_that_looks_like_marks_stays_text():
    rng = random.Random(7)
    for _ in range(3000):
        lines = [random_line(rng) for _ in range(rng.randint(1, 3))]
        if any(opening in line for line in lines for opening in ("\\(", "\\[")):
            continue  # That is TeX.
        around, separator = rng.choice(
            [("<p>{}", "\n"), ("<ul><li>{}</ul>", "\n"), ("<h2>{}</h2>", " ")]
        )
        markdown = visible(around.format("<br>".join(map(escape, lines))), "markdown")
        (inline,) = nodes_of(markdown, "inline")
        assert {node.type for node in inline.children} <= {"text", "softbreak"}, markdown
        assert text_of(inline) == separator.join(lines), markdown


def test_code_reads_back_whole_wherever_it_stands():
    rng = random.Random(8)
    for _ in range(1000):
        middle = [
            rng.choice(["", " ", "\t", "    "]) + rng.choice(["", random_line(rng)])
            for _ in range(3)
        ]
        code, inline = "\n".join([f"x{random_line(rng)}", *middle, "end"]), random_line(rng)
        around = rng.choice(
            ["{}", "<ol start=99><li>{}</ol>", "<ul><li>a" * rng.randint(1, 9) + "{}"]
        )
        markup = f'<pre class="language-c">{escape(code)}</pre>a <code>{escape(inline)}</code>'
        markdown = visible(around.format(markup), "markdown")
        assert [(node.info, node.content) for node in nodes_of(markdown, "fence")] == [
            ("c", code + "\n")
        ], markdown
        assert [node.content for node in nodes_of(markdown, "code_inline")] == [inline], markdown


def test_bars_in_code_and_formulas_stay_in_their_cells():
    row = r'<td><code>a|b</code><td><math alttext="|x|"/><td>\(|y|\)<td><pre>c|d</pre>'
    (table,) = read_tables(visible(f"<table><tr>{row}<tr>{row}</table>", "markdown"))
    assert table == [["a|b", "$|x|$", "$|y|$", "c|d"]] * 2


def test_plain_text_is_the_default_and_an_unknown_format_is_named():
    assert extract_text(b"<h1>A</h1>") == "A"
    assert extract_text(b"<h1>A</h1>", format="markdown") == "# A"
    with pytest.raises(UsageError, match=r"no format 'md'.*plain, markdown"):
        extract_text(b"<h1>A</h1>", format="md")
