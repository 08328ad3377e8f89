"""Broken and hostile markup. `benchmarks.hostile_pages` times the nested pages."""

import json
import random
import subprocess
import sys

import pytest

from redpajama_spark import quality_signals
from redpajama_spark.extract.pages import extract_page
from tests.extract.pages import FORMATS
from tests.paths import ROOT
from tests.processes import environment

FRAGMENTS = [
    *"<>&;=\"' \n\r\t\0\1\3é中😀$|`*_#\\",
    *("</", "/>", "<!--", "-->", "<!", "<?", "&#", "&#x", "&nGt;", "&amp", "&#1;", "word ", "<p"),
    *("\\(", "\\)", "\\[", "\\]", "$$", "[tex]", "[/tex]", "\\begin{a}", "\\end{a}", "```"),
    *(
        "1 a\n2 b\n3 c\n",
        "1\n2\n3\n",
        "4",
        "<blockquote>",
        "Related: ",
        "A line that is long enough to repeat. ",
    ),
    *(
        f"<{slash}{tag}>"
        for slash in ("", "/")
        for tag in (
            *("p", "div", "span", "a", "h1", "li", "ul", "ol", "table", "thead", "tr", "td", "th"),
            *("pre", "code", "br", "sup", "sub", "script", "title", "svg", "select", "nav", "math"),
            *("msup", "mfrac", "mi", "mtable", "mfenced", "mjx-container", "noscript", "button"),
        )
    ),
    *(
        f"<{tag} class={name}>"
        for tag in ("span", "div", "td")
        for name in ("katex", "MathJax", "math-container", "gutter", "line", "sr-only", "related")
    ),
    *(
        "<a href=x>",
        "<math alttext=",
        "<math alttext=x/>",
        "<span hidden>",
        "<p hidden>",
        "<td hidden>",
    ),
    *("<annotation encoding=application/x-tex>", "<script type=math/tex>", "<b data-tex=x>"),
    *("<i data-mathml='<math><mi>x'>", "<img class=tex alt=", "<img src=latex.php?latex=%ff>"),
    *(
        "<td colspan=999999999999>",
        "<td rowspan=0 colspan=300>",
        "<td rowspan=",
        "<ol start=999999999>",
    ),
    *(
        "<div style=white-space:pre>",
        "<p style=white-space:pre-line>",
        "<b style=left:-",
        "<pre data-lang=",
    ),
    *(
        "<code class=language-",
        "<div class=a-b-navBar id=sitefooter>",
        "<meta name=description content=",
    ),
    f"<script type=application/ld+json>{json.dumps({'articleBody': 'a <sup>b</b> c'})}</script>",
]


def fuzz(rounds):
    rng = random.Random(3)
    texts = []
    for _ in range(rounds):
        chosen = rng.sample(FRAGMENTS, rng.randrange(1, 14))
        markup = "".join(rng.choices(chosen, k=rng.randrange(200))).encode()
        for extractor in ("main", "all"):
            for format in FORMATS:
                page = extract_page(markup, None, extractor, format)
                assert page == extract_page(markup, None, extractor, format), markup
                assert min(page.text, default="a") >= "\t", markup
        texts += [page.text, markup.decode()]
    assert len(quality_signals(texts, format="markdown")) == len(texts)


def test_broken_markup_gives_the_same_valid_text_each_time():
    fuzz(1000)


@pytest.mark.slow
def test_broken_markup_never_indexes_outside_an_array(tmp_path):
    checked = environment(NUMBA_BOUNDSCHECK=1, NUMBA_CACHE_DIR=tmp_path)
    code = "from tests.extract.test_hostile_pages import fuzz; fuzz(20_000)"
    subprocess.run([sys.executable, "-c", code], env=checked, cwd=ROOT, check=True)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    "markup",
    [
        "<ul><li>a" * 5000,
        "<ol start=999999999><li>" * 50 + "<pre>" + "a\n" * 5000,
        "<table><tr>" + "<td>a" * 500 + "<tr><td>b" * 5000,
        "<math>" + "<msqrt>a" * 5000,
        "<p style=white-space:pre-line>" + "a\n" * 5000,
    ],
    ids=["lists", "code in lists", "a sparse table", "roots", "lines without tags"],
)
def test_a_hostile_page_loses_no_text_and_gives_a_bounded_amount(markup, format):
    text = extract_page(markup.encode(), None, "all", format).text
    assert text.count("a") + text.count("b") >= 5000
    assert len(text) < 50 * len(markup)
