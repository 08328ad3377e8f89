import random
from html import escape

import pytest

from tests.extract.pages import PROSE, visible, within_article
from tests.extract.test_markdown import read_tables


@pytest.mark.parametrize(
    ("rows", "lines"),
    [
        (
            "<tr><td><th>a<th>b<tr><td>1<td><td>2<tr><td>3<td>4<td>&nbsp;",
            ["\ta\tb", "1\t\t2", "3\t4\t"],
        ),
        ("<tr><th colspan=2>a<th>b<tr><td>1<td>2<td>3", ["a\t\tb", "1\t2\t3"]),
        ("<tr><td rowspan=' 2'>a<td>1<tr><td>2<tr><td>b<td>3", ["a\t1", "\t2", "b\t3"]),
        ("<thead><tr><th rowspan=0>a<th>b<tr><th>c</thead><tr><td>1<td>2", ["a\tb", "\tc", "1\t2"]),
        ("<tr><td>a<td><img><td>b<tr><td>1<td><td>2<tr><td><td>", ["a\tb", "1\t2"]),
        ("<tr><td colspan=1000000000>a<tr><td>1<td>2", ["a\t", "1\t2"]),
        ("<tr><th>a<br>(kg)<th><h3>b</h3><tr><td><td><p>1<p>2", ["a (kg)\tb", "\t1 2"]),
        ("<tr><th>a<th hidden>no<th>b<tr><td>1<td>2", ["a\tb", "1\t2"]),
    ],
)
def test_each_value_stays_under_its_heading(rows, lines):
    assert within_article(f"<table>{rows}</table>").split("\n") == lines
    cells = [line.split("\t") for line in lines]
    assert read_tables(within_article(f"<table>{rows}</table>", "markdown")) == [cells]


def test_a_table_that_lays_out_a_page_gives_its_lines():
    inner = "<table><caption>Levels</caption><tr><td>a<td>b<tr><td><td>2</table>"
    markup = f"<table><tr><td><td>menu<td><h2>Flood</h2><p>{PROSE[0]}{inner}<tr><td><td>end</table>"
    assert visible(markup) == f"menu\nFlood\n{PROSE[0]}\nLevels\na\tb\n\t2\nend"
    assert read_tables(visible(markup, "markdown")) == [[["a", "b"], ["", "2"]]]


def random_table(rng):
    """Return a table with spans, and the grid that a browser draws."""
    height, width = rng.randint(2, 6), rng.randint(2, 6)
    grid = [[None] * width for _ in range(height)]
    markup = ""
    for y in range(height):
        markup += "<tr>"
        for x in range(width):
            if grid[y][x] is None:
                across = rng.choice([1, 1, 2]) if grid[y][x + 1 : x + 2] == [None] else 1
                down = min(rng.choice([1, 1, 1, 2, 3]), height - y)
                for row in grid[y : y + down]:
                    row[x : x + across] = [""] * across
                grid[y][x] = rng.choice(
                    ["", "7", "a|b", "`c`", "*d*", "e\\", "<f>", "-", "中", "\\|"]
                )
                markup += f"<td colspan={across} rowspan={down}>{escape(grid[y][x])}"
    columns = [column for column in zip(*grid, strict=True) if any(column)]
    return f"<table>{markup}</table>", [list(row) for row in zip(*columns, strict=True) if any(row)]


def test_random_tables_read_back_as_their_grids():
    rng = random.Random(5)
    for _ in range(500):
        markup, grid = random_table(rng)
        assert visible(markup) == "\n".join("\t".join(row) for row in grid), markup
        if grid and len(grid[0]) > 1:
            around = rng.choice(["{}", "<ol><li>{}<li>b</ol>", "<ul><li>a<ul><li>b{}</ul></ul>c"])
            assert read_tables(visible(around.format(markup), "markdown")) == [grid], markup
