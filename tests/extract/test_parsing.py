"""The parser, seen through the `all` extractor."""

import html
import random
from html.entities import html5

import pytest

from redpajama_spark.extract.pages import extract_page
from tests.extract.pages import visible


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
