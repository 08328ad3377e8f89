from html import escape

import pytest

from tests.extract.pages import FORMATS, visible, within_article

SYMBOLS = "<msup><mi>r</mi><mn>2</mn></msup>"
TEX = '<annotation encoding="application/x-tex">r^2</annotation>'
ANNOTATED = f"<math><semantics>{SYMBOLS}{TEX}</semantics></math>"
DRAWN = "<nobr><span>r</span><span>2</span></nobr>"
KATEX = (
    f'<span class="katex"><span class="katex-mathml">{ANNOTATED}</span>'
    f'<span class="katex-html" aria-hidden="true">{DRAWN}</span></span>'
)
PREVIEW = '<span class="MathJax_Preview">r^2</span>'
DATA_MATHML = (
    f'<span class="MathJax" data-mathml="{escape(f"<math>{SYMBOLS}</math>")}">{DRAWN}</span>'
)


def wikipedia(attributes):
    return (
        '<span class="mwe-math-element"><span class="mwe-math-mathml-a11y" style="display: none;">'
        f'<math {attributes} alttext="{{\\displaystyle r^2}}">{SYMBOLS}</math></span>'
        '<img class="mwe-math-fallback-image-inline" alt="{\\displaystyle r^2}"></span>'
    )


def mathjax_3(attributes):
    return (
        f'<mjx-container class="MathJax" {attributes}><mjx-math aria-hidden="true">r2</mjx-math>'
        f"<mjx-assistive-mml><math>{SYMBOLS}</math></mjx-assistive-mml></mjx-container>"
    )


FORMS = {
    "annotation": (ANNOTATED, "$r^2$"),
    "annotation before alttext": (ANNOTATED.replace("<math", '<math alttext="no"'), "$r^2$"),
    "alttext": (f'<math alttext="r^2">{SYMBOLS}</math>', "$r^2$"),
    "alttext alone": ('<math alttext="r^2"/>', "$r^2$"),
    "display": (ANNOTATED.replace("<math", '<math display="block"'), "$$r^2$$"),
    "bare": (f"<math>{SYMBOLS}</math>", "$r^{2}$"),
    "prefixed": (
        "<mml:math><mml:msub><mml:mi>r</mml:mi><mml:mn>2</mml:mn></mml:msub></mml:math>",
        "$r_{2}$",
    ),
    "hidden beside a picture": (
        f'<span hidden>{ANNOTATED}</span><img class=tex alt="r^2">',
        "$r^2$",
    ),
    "beside a drawn copy": (
        f'<span>{ANNOTATED}</span><span aria-hidden="true">{DRAWN}</span>',
        "$r^2$",
    ),
    "round brackets": (r"\( a_1 * b*c &lt; \{d\} \)", r"$a_1 * b*c < \{d\}$"),
    "square brackets": (r"\[ f[x](y) \\[2pt] z \]", r"$$f[x](y) \\[2pt] z$$"),
    "brackets over lines": ("\\[<br>\nr^2<br>\n- 1\\]", "$$r^2 - 1$$"),
    "itex": ("[itex]r^2[/itex]", "$r^2$"),
    "tex": ("[tex]r^2[/tex]", "$$r^2$$"),
    "two dollars": (r"$$a*b \, c$$", r"$$a*b \, c$$"),
    "environment": (r"\begin{align*}a*b \\ c\end{align*}", r"\begin{align*}a*b \\ c\end{align*}"),
    "one dollar": (r"$\alpha*b$", r"$\alpha*b$"),
    "script": ('<script type="math/tex">a<b &lt; c</script>', "$a<b &lt; c$"),
    "script on display": ('<script type="math/tex; mode=display">r^2</script>', "$$r^2$$"),
    "script in CDATA": ('<script type="math/tex">% <![CDATA[\nr^2 %]]></script>', "$r^2$"),
    "script with a comment": ('<script type="math/tex">r % radius\n^2 \\%</script>', r"$r ^2 \%$"),
    "MathJax 2": (f'{PREVIEW}{DATA_MATHML}<script type="math/tex">r^2</script>', "$r^2$"),
    "MathJax 2 in SVG": (
        '<span class="MathJax_SVG"><svg></svg>r2</span> <script type="math/tex">r^2</script>',
        "$r^2$",
    ),
    "MathJax 2 on display": (
        f'{PREVIEW}<span class="MathJax_Display">{DATA_MATHML}</span>'
        '<script type="math/tex; mode=display">r^2</script>',
        "$$r^2$$",
    ),
    "MathJax 2 without its script": (PREVIEW + DATA_MATHML, "$r^{2}$"),
    "MathJax 3": (mathjax_3(""), "$r^{2}$"),
    "MathJax 3 on display": (mathjax_3('display="true"'), "$$r^{2}$$"),
    "KaTeX": (KATEX, "$r^2$"),
    "KaTeX on display": (f'<span class="katex-display">{KATEX}</span>', "$$r^2$$"),
    "Wikipedia": (wikipedia(""), "$r^2$"),
    "Wikipedia on display": (wikipedia('display="block"'), "$$r^2$$"),
    "two groups": (r'<math alttext="{\displaystyle a}+{b}"/>', r"${\displaystyle a}+{b}$"),
    "latex.php with alt": ('<img src="//s0.wp.com/latex.php?latex=no" alt="r^2">', "$r^2$"),
    "latex.php": ('<img src="/latex.php?bg=fff&#038;latex=a+%2B+b&amp;s=0">', "$a + b$"),
    **{
        f"image of class {name}": (f'<img class="a {name}" alt="$r^2$">', "$r^2$")
        for name in ("latex", "tex", "x-ck12-math")
    },
    **{
        f"image of class {name}": (f'<img alt="r^2" class={name}>', "$$r^2$$")
        for name in ("latexcenter", "latexdisplay", "latexblock")
    },
    "codecogs": (
        r'<img src="https://latex.codecogs.com/svg.image?\inline&space;a+b&space;%5E2?">',
        "$a+b ^2?$",
    ),
    "mimetex": ('<img src="/cgi-bin/mimetex.cgi?r%5E2">', "$r^2$"),
    "mathtex": ('<img alt="formula" src="/cgi-bin/mathtex.cgi?r^2">', "$r^2$"),
    "container": ('<span class="math-container">$a &lt; b$</span>', "$a < b$"),
    "container on display": ('<span class="math-container">$$r^2$$</span>', "$$r^2$$"),
    "container of MathJax": (
        f'<span class="math-container">{DATA_MATHML}<script type="math/tex">r^2</script></span>',
        "$r^2$",
    ),
    "WordPress KaTeX": ('<span class="wp-katex-eq" data-display="true">r^2</span>', "$$r^2$$"),
    **{
        name: (f'<span {name}="r^2">{DRAWN}</span>', "$r^2$")
        for name in ("data-expr", "data-latex", "data-tex")
    },
}


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("form", FORMS)
def test_a_formula_appears_once_between_dollars(form, format):
    markup, formula = FORMS[form]
    assert (
        within_article(f"<p>The area is {markup} here.</p>", format)
        == f"The area is {formula} here."
    )


@pytest.mark.parametrize("form", FORMS)
def test_a_formula_on_its_own_line_stays_in_the_article(form):
    markup, formula = FORMS[form]
    found = within_article(f"<div>{markup}</div><p>and so</p><div>{markup}</div>")
    assert found == f"{formula}\nand so\n{formula}"


@pytest.mark.parametrize(
    ("mathml", "tex"),
    [
        ("<mrow>\n <mi>a</mi>\n <mo>+</mo> <mn>1</mn></mrow>", "a+1"),
        ("<msubsup><mi>a</mi><mi>b</mi><mi>c</mi></msubsup>", "a_{b}^{c}"),
        ("<munderover><mo>&sum;</mo><mi>b</mi><mi>c</mi></munderover>", "∑_{b}^{c}"),
        ("<mfrac><mrow><mi>a</mi><mo>-</mo><mn>1</mn></mrow><mi>b</mi></mfrac>", r"\frac{a-1}{b}"),
        ('<mfrac linethickness="0"><mi>n</mi><mi>k</mi></mfrac>', r"{n \atop k}"),
        ("<msqrt><mi>a</mi><mi>b</mi></msqrt>", r"\sqrt{ab}"),
        ("<mroot><mi>a</mi><mn>3</mn></mroot>", r"\sqrt[3]{a}"),
        ("<mtext>if 5% </mtext><mi>a</mi>", r"\text{if 5\% }a"),
        ("<msup><mrow><mi>a</mi><mo>+</mo><mi>b</mi></mrow><mn>2</mn></msup>", "{a+b}^{2}"),
        ("<msup><mrow/><mn>14</mn></msup><mi>C</mi>", "{}^{14}C"),
        ("<mi>sin</mi><mo>&ApplyFunction;</mo><mi>x</mi>", r"\sin x"),
        ('<mi mathvariant="double-struck">R</mi>', r"\mathbb{R}"),
        ("<mover><mi>x</mi><mo>^</mo></mover>", r"\hat{x}"),
        ("<mfenced open='{' close='}'><mi>a</mi><mi>b</mi></mfenced>", r"\{a,b\}"),
        ("<mfrac><mi>a</mi></mfrac><msup>", "a"),
        ("<semantics><mi>a</mi><annotation encoding=StarMath>no</annotation></semantics>", "a"),
        (
            "<mtable><mtr><mtd><mn>1</mn></mtd><mtd></mtd></mtr>"
            "<mtr><mtd><mn>3</mn></mtd><mtd><mn>4</mn></mtd></mtr></mtable>",
            r"\begin{matrix} 1 & \\ 3 & 4 \end{matrix}",
        ),
    ],
)
def test_mathml_becomes_tex(mathml, tex):
    assert visible(f"<math>{mathml}</math>") == f"${tex}$"


@pytest.mark.parametrize("format", FORMATS)
def test_delimiters_in_code_are_code(format):
    text = visible(r"<p>Use <code>\(a\)</code>.</p><pre>sed 's/\(a\)/\[b\]/'</pre>", format)
    assert r"\(a\)" in text.split("\n")[0]
    assert r"sed 's/\(a\)/\[b\]/'" in text
    assert "$" not in text


@pytest.mark.parametrize("format", FORMATS)
def test_prices_stay_prices(format):
    assert (
        visible("<p>From $5 to $10.</p><script src=mathjax.js></script>", format)
        == "From $5 to $10."
    )


def test_one_dollar_opens_a_formula_only_on_a_page_of_maths():
    assert visible("<p>$a*b*c$", "markdown") == r"$a\*b\*c$"
    assert visible("<script src=/KaTeX.js></script><p>$a*b*c$", "markdown") == "$a*b*c$"


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        (f"{ANNOTATED}{ANNOTATED}", "$r^2$ $r^2$"),
        ('<span class="katex"><span class="katex-html">r2</span></span>', "r2"),
        (f'<div class="math-container"><p>Let {ANNOTATED}</p><p>be.</p></div>', "Let $r^2$\nbe."),
        ("<p>a <math><mi>x</mi><p>unclosed", "a $x$\nunclosed"),
        (f"<template>{ANNOTATED}</template><p hidden>{ANNOTATED}</p>a", "a"),
        ('<img src="/latex-gloves.png?w=9" alt="Gloves" class="latex-free">a', "a"),
        (r"<p>\(a</p><p>b\)</p>", "\\(a\nb\\)"),
    ],
)
def test_no_text_is_lost_or_invented_around_formulas(markup, text):
    assert visible(markup) == text


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("10<sup>4</sup> m<sup>&minus;2 </sup>s", "10^{4} m^{−2} s"),
        ("H<sub>2</sub>O and (a)<sub><i>i</i>+1</sub>", "H_{2}O and (a)_{i+1}"),
        ("e<sup>x<sup>2</sup></sup>, x<sup>e</sup>, Na<sup>+</sup>", "e^{x^{2}}, x^{e}, Na^{+}"),
        ("2<sup>[n/2]</sup> 10<sup>.5</sup>", "2^{[n/2]} 10^{.5}"),
        ("<sup>14</sup>C", "^{14}C"),
        ("<a href=/e>E = mc<sup>2</sup></a>", "E = mc^{2}"),
        ("the 4<sup>th</sup>, le XIX<sup>e</sup>, 1<sup>er</sup>", "the 4th, le XIXe, 1er"),
        ("Acme<sup>®</sup> Rope<sup>TM</sup>†<sup></sup> $9<sup>.99</sup>", "Acme® RopeTM† $9.99"),
        ("in 1990<sup><a href=#n1>1</a></sup>", "in 1990[1]"),
        ("in 1990<a href=#n1><sup>1</sup></a>", "in 1990[1]"),
        ("in 1990<sup><a href=#n1>[1]</a></sup>", "in 1990[1]"),
        ("<sub>Prices include tax.</sub>", "Prices include tax."),
        ("a <sup><br>éb</sup>", "a\néb"),
    ],
)
def test_exponents_and_indices_keep_their_meaning(markup, text, format):
    assert visible(markup, format) == text
