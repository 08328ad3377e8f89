from html import escape

import pytest
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from tests.extract.pages import visible, within_article

CODE = """def total(rows):
    result = 0

    for row in rows:
        result += row < 1
    return "ok"\
"""
LINES = [escape(line) for line in CODE.split("\n")]
SOURCE = "\n".join(LINES)
NUMBERS = "\n".join(str(number) for number in range(1, len(LINES) + 1))


def each(template, separator=""):
    return separator.join(template.format(line=line, n=n) for n, line in enumerate(LINES, start=8))


def by_pygments(**options):
    return highlight(CODE, PythonLexer(), HtmlFormatter(**options))


FORMS = {
    "pre": f"<pre>{SOURCE}</pre>",
    "code of several lines": f"<code>{SOURCE}</code>",
    "code with br": "<p><code>"
    + each("{line}", "<br />\n").replace("  ", "&nbsp; ")
    + "</code></p>",
    "styled pre": f'<div style="white-space: pre">{SOURCE}</div>',
    "styled pre-wrap": f'<div style="color:red;white-space:pre-wrap !important">{SOURCE}</div>',
    "br": f"<pre>{each('{line}', '<br>')}</pre>",
    "line elements": f"<pre>{each('<span class=line>{line}</span>')}</pre>",
    "line elements and newlines": "<pre><code>"
    + each("<span data-line>{line}</span>", "\n")
    + "</code></pre>",
    "line elements and br": f"<pre>{each('<span class=line>{line}</span><br>')}</pre>",
    "line elements with br": f"<pre>{each('<div class=token-line>{line}<br></div>')}</pre>",
    "line elements with CRLF": "<pre>" + each("<div class=line>{line}</div>", "\r\n") + "</pre>",
    "line elements in code": f"<code>{each('<span class=line>{line}</span>')}</code>",
    "a button to copy": f"<pre><button>Copy</button><code>{SOURCE}</code></pre>",
    **{
        f"gutter {name}": "<pre>"
        + each(f"<i class=line><b class={name}>{{n}}</b>{{line}}\n</i>")
        + "</pre>"
        for name in ("gutter", "lineno", "linenos", "lnt", "ln", "line-number")
    },
    "a gutter's class on code": f"<pre class=line-numbers><code class=gutter>{SOURCE}</code></pre>",
    "a gutter beside it": f"<div class=gutter>{each('{n}<br>')}</div><pre>{SOURCE}</pre>",
    "a gutter in its own pre": f"<pre class=lineno>{NUMBERS}</pre><pre>{SOURCE}</pre>",
    "Pygments": by_pygments(),
    "Pygments with numbers": by_pygments(linenos="inline"),
    "Pygments with a table": by_pygments(linenos="table"),
    "Pygments without classes": by_pygments(linenos="inline", noclasses=True),
    "Rouge": (
        '<pre><code><table class="rouge-table"><tbody><tr><td class="rouge-gutter gl">'
        f'<pre class="lineno">{NUMBERS}\n</pre></td><td><pre>{SOURCE}\n</pre></td></tr>'
        "</tbody></table></code></pre>"
    ),
    "a table of divs": (
        f"<table>\n <tr>\n  <td class=gutter>{each('<div class=line>{n}</div>')}</td>\n  <td>\n"
        + each("   <div class=line><code>{line}</code></div>\n")
        + "</td></tr></table>"
    ),
    "a row for each line": "<table>"
    + each('\n<tr>\n <td class="blob-num"></td>\n <td>{line}</td>\n</tr>')
    + "</table>",
    "a bare table": f"<table><tr><td><pre>{NUMBERS}</pre><td><pre>{SOURCE}</pre></table>",
    **{
        f"numbers as {template!r}": "<pre>" + each(template, "\n") + "</pre>"
        for template in (
            "{n} {line}",
            "{n:>3}  {line}",
            "{n:<4}{line}",
            "{n}: {line}",
            "{n:02} | {line}",
            "{n}\t{line}",
            "{n}. {line}",
        )
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_code_keeps_its_lines_and_loses_its_numbers(form):
    assert within_article(FORMS[form]) == CODE
    assert within_article(FORMS[form], "markdown") == f"```\n{CODE}\n```"


@pytest.mark.parametrize(
    "text",
    [
        "1\n2\n3\n4",
        "10 PRINT X\n20 GOTO 10\n30 END",
        "1,Ada\n2,Bo\n3,Cy",
        "1.5 a\n2.5 b\n3.5 c",
        "1 a\n2 b\n3 c\nd\ne",
        "1 a\n2 b",
    ],
)
def test_numbers_that_do_not_count_lines_stay(text):
    assert visible(f"<pre>{text}</pre>") == text


@pytest.mark.parametrize(
    ("markup", "language"),
    [
        ('<pre><code class="hljs language-c++">a</code></pre>', "c++"),
        ('<pre class="prettyprint lang-js">a</pre>', "js"),
        ('<pre><code data-lang="rust">a</code></pre>', "rust"),
        ('<pre class="brush: sql; gutter: false">a</pre>', "sql"),
        ('<div class="language-ruby x"><div class="highlight"><pre>a</pre></div></div>', "ruby"),
        ('<div class="highlight-python notranslate"><div><pre>a</pre></div></div>', "python"),
        ('<div class="highlight-default"><pre>a</pre></div>', ""),
        (f'<div class="lang-de"><pre>a</pre><p>{"Wort " * 20}</p></div>', ""),
        ('<pre data-lang="sh`\n# no">a</pre>', "sh"),
    ],
)
def test_a_fence_names_the_language(markup, language):
    assert visible(markup, "markdown").startswith(f"```{language}\na\n```")


@pytest.mark.parametrize(
    ("markup", "plain", "markdown"),
    [
        ("Call <code>f(*a)</code> now", "Call f(*a) now", "Call `f(*a)` now"),
        ("Call<code> git\npull </code>now", "Call git pull now", "Call `git pull` now"),
        ("<code>`a`</code>", "`a`", "`` `a` ``"),
        ("<code>a</code><code><code>b</code></code>", "ab", "`ab`"),
        ('<p style="white-space:pre-wrap">One.\nTwo.</p>', "One.\nTwo.", "One.\nTwo."),
        ('a<span style="white-space:pre">\t</span>b', "a b", "a b"),
        ('<div class="gutter">12</div><p class="line">a</p>', "12\na", "12\n\na"),
    ],
)
def test_what_is_no_code_block_stays_in_its_line(markup, plain, markdown):
    assert (visible(markup), visible(markup, "markdown")) == (plain, markdown)
