"""The parser, seen through the `all` extractor."""

import html
import random
import subprocess
import sys
from html.entities import html5

import pytest

from redpajama_spark.extract.pages import extract_page
from tests.paths import ROOT
from tests.processes import environment


def visible(markup):
    return extract_page(markup.encode(), None, "all").text


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("", ""),
        ("no markup at all", "no markup at all"),
        ("<p>one\n  two</p><P>three<BR>four", "one two\nthree\nfour"),
        ("<p>un<b>broken</b> <i>words</i></p>", "unbroken words"),
        ("<p>first</p>loose<h3>last</h3>", "first\nloose\nlast"),
        ("<ul><li>a<li>b<ul><li>c</ul><li>d</ul>", "a\nb\nc\nd"),
        ("<table><tr><th>a<th>b<tr><td><p>c</p><td>d</table>e", "a\tb\nc\td\ne"),
        ("<table><tr><td>menu<td><p>one<p>two</table>", "menu\none\ntwo"),
        ("<pre>\n  if x:\r\n\n\t<b>y</b> &lt; 1\n</pre>z", "  if x:\n\n\ty < 1\nz"),
        ("<pre><div>a</div><div>  b</div></pre>", "a\n  b"),
        ("<p>a < b and c <3 d", "a < b and c <3 d"),
        ("<p title='a > b' x=\"<p>\" y=z>text", "text"),
        ("<!DOCTYPE html><?xml?>a<!-- <p>no</p> -- > -->b<!-->c", "abc"),
        ("a<script>if (x<y) '</p>'</SCRIPT >b<style>p{}</style>c", "abc"),
        ("<script><!-- write('<script>x</script>no') --></script>yes", "yes"),
        ("<title>never closed<p>body", "body"),
        ("<p>whole</p><a href='cut", "whole"),
        ("<p>whole</p><script>cut", "whole"),
        ("a<svg><title>no</title><text>no</text></svg><svg/>b", "ab"),
        ("<svg><path><p>after an unclosed drawing", "after an unclosed drawing"),
        ("a <select><option>no</select> b<template><p>no</p></template>", "a b"),
        ("a<span style='color:red; DISPLAY: none'>no</span>b<div hidden><p>no</div>", "ab"),
        ("a <math><br>中<annotation encoding=application/x-tex>b", "a\n中b"),
        ("<p hidden>no<p>yes", "yes"),
        ("<div style='visibility:hidden'>faded in by a script</div>", "faded in by a script"),
        ("<noscript><p>Turn scripts on</p></noscript>a", "a"),
        ("<a href=1>Home</a><a href=2>About</a>", "Home About"),
        ("soft&shy;ly\0 a&nbsp;b", "softly a b"),
        (
            "&#233;&#xE9;&#150;&#xD800;&#99999999999;&#;&copy 1 R&D &nosuch;",
            "éé–\ufffd\ufffd&#;© 1 R&D &nosuch;",
        ),
    ],
)
def test_markup_reads_as_a_browser_shows_it(markup, text):
    assert visible(markup) == text


@pytest.mark.parametrize(
    "formula",
    [
        '<math alttext="r^2"><msup><mi>r</mi><mn>2</mn></msup></math>',
        '<math alttext="r^2"/>',
        '<span style="display: none"><math alttext="r^2"><mi>r</mi></math></span><img alt="r^2">',
        '<span><math><semantics><mi>r</mi><mn>2</mn><annotation encoding="application/x-tex">r^2'
        '</annotation></semantics></math></span><span aria-hidden="true"><span>r2</span></span>',
        '<script type="math/tex; mode=display">r^2</script>',
    ],
)
def test_a_formula_appears_once_as_its_source(formula):
    assert visible(f"<p>Area {formula} here</p>") == "Area r^2 here"


def test_named_references_match_the_standard_library():
    markup = " ".join(f"[&{name}]" for name in html5 if html5[name].isprintable())
    assert visible(markup) == html.unescape(markup)


def test_the_title_is_the_first_and_is_not_in_the_text():
    page = extract_page(b"<title> A &amp;\n <b> </title><p>text<title>B</title>", None, "all")
    assert (page.title, page.text, page.charset) == ("A & <b>", "text", "utf-8")
    assert extract_page(b"<p>text", None, "all").title is None


def test_tangled_markup_keeps_every_word_once_and_in_order():
    rng = random.Random(2)
    tags = ["div", "p", "li", "ul", "table", "tr", "td", "b", "a", "h2", "pre", "br", "x-y", "form"]
    for _ in range(300):
        words = [f"w{number}" for number in range(rng.randrange(40))]
        markup = "".join(f"<{rng.choice(['', '/'])}{rng.choice(tags)}> {word} " for word in words)
        assert visible(markup).split() == words


FRAGMENTS = [
    "<",
    ">",
    "</",
    "/>",
    "<!--",
    "-->",
    "<!",
    "<?",
    "&",
    "&#",
    "&#x",
    "&nGt;",
    "&amp",
    ";",
    "=",
    '"',
    "'",
    " ",
    "\n",
    "\r",
    "\x00",
    "é",
    "中",
    "😀",
    "word ",
    "<p",
    "<p>",
    "</p>",
    "<td>",
    "<tr>",
    "<table>",
    "</table>",
    "<pre>",
    "</pre>",
    "<br>",
    "<a href=x>",
    "</a>",
    "<script>",
    "</script>",
    "<title>",
    "</title>",
    "<svg>",
    "<math alttext=",
    "<math>",
    "</math>",
    "<annotation encoding=application/x-tex>",
    "<select>",
    "<h1>",
    "<li>",
    "<div class=a-b-navBar id=sitefooter>",
    "</div>",
    "<span hidden>",
    "</span>",
    "<nav>",
    "<meta name=description content=",
]


def fuzz(rounds):
    rng = random.Random(3)
    for _ in range(rounds):
        chosen = rng.sample(FRAGMENTS, rng.randrange(1, 12))
        markup = "".join(rng.choices(chosen, k=rng.randrange(200))).encode()
        for extractor in ("main", "all"):
            page = extract_page(markup, None, extractor)
            assert page == extract_page(markup, None, extractor), markup
            assert "\0" not in page.text, markup


def test_broken_markup_gives_the_same_valid_text_each_time():
    fuzz(1000)


@pytest.mark.slow
def test_broken_markup_never_indexes_outside_an_array(tmp_path):
    checked = environment(NUMBA_BOUNDSCHECK=1, NUMBA_CACHE_DIR=tmp_path)
    code = "from tests.extract.test_parsing import fuzz; fuzz(20_000)"
    subprocess.run([sys.executable, "-c", code], env=checked, cwd=ROOT, check=True)
