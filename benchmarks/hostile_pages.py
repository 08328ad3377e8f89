"""Check that extraction takes linear time on hostile markup: python -m benchmarks.hostile_pages.

Each page repeats a piece of markup. Eight times the page should take about eight times as long.
"""

import time

from redpajama_spark.extract.pages import extract_page

SMALL_BYTES, GROWTH = 125_000, 8
# Quadratic time would give 64. The processor's caches account for some excess over 8.
WORST_RATIO = 24
# What comes first, what is repeated, and what is then repeated as often.
PAGES = [
    *(("", piece, "") for piece in (
        "<div>a", "<sup>1", "<sub><a href=#>1", "<code>a", "<code><p>", "<pre>1 a\n", "<ul><li>a",
        "<ol start=999999999><li>a", "<table><tr><td>a", "<table><td class=gutter>1", "<math>",
        "<mjx-container>", "<span class=katex>", "<span class=MathJax_Preview>", "<b data-tex>",
        "<span class=math-container>a", "<img class=tex alt=x>", "<script type=math/tex>x</script>",
        "<math><mi>x</mi></math>", "<div style=white-space:pre>", "<div hidden><p>a",
        "\\(", "\\[a<br>", "[tex]", "$a*", "$$*", "\\begin{a}", "\\begin{a", "\\", "_",
        "<blockquote>a b c d e f g h i j k l m n o p q r s t",
        "*a", "&a", "`", "\\begin{a}\\begin{b}\\end{c}",
        "<p>Related: <a href=x>a</a>", "<div class=a><b>A line that is long enough to be a repeat.",
        "<script type=application/ld+json>{\"articleBody\":\"a\"}</script>",
    )),
    ("", "<sup>", "a</sup>"),
    ("<pre>", "<span class=gutter>1", "a</span>"),
    ("<pre>", "<span class=line>a", "</span>"),
    ("<math>", "<msqrt>a", "</msqrt>"),
    ("<math>", "<mfrac><mi>a</mi>", "</mfrac>"),
    ("<math>", "<annotation>a", "</annotation>"),
    ("<math><msup><mi>", "a", "+"),
    ("<math alttext='{\\displaystyle ", "{", "}'>"),
    ("<script type=math/tex>", "%", "</script>"),
    ("<table>", "<tr><td colspan=1000000000 rowspan=1000000000>a", ""),
    ("<table><tr>", "<td>a", "<tr><td>a"),
    ("<table><tr><td rowspan=0 colspan=500>", "<tr><td>a<td>b", ""),
    ("<div class='", "a ", "'><pre>a</pre>"),
    ("<p style=white-space:pre-line>", "a\n", ""),
    ("<p style='", "a;", "'>"),
    ("<math a", " =", ">"),
]  # fmt: skip


def seconds(first: str, piece: str, last: str, size: int) -> float:
    count = size // len(piece + last)
    html = (first + piece * count + last * count).encode()
    start = time.process_time()
    for format in ("plain", "markdown"):
        extract_page(html, None, "main", format)
    return (time.process_time() - start) / 2


def main() -> None:
    seconds("<table><td>", "<math><mi>x</mi></math>", "", 1000)
    worst = 0.0
    for page in PAGES:
        small, large = (
            min(seconds(*page, size) for _ in range(2))
            for size in (SMALL_BYTES, GROWTH * SMALL_BYTES)
        )
        ratio = large / max(small, 0.001)
        worst = max(worst, ratio)
        print(f"{large:6.3f} s for 1 MB, {ratio:4.1f} times an eighth's  {page}", flush=True)
    if worst > WORST_RATIO:
        raise SystemExit("The time for some page grows faster than the page.")


if __name__ == "__main__":
    main()
