"""Turn MathML into TeX."""

import re
from dataclasses import dataclass, field

import numpy as np

from redpajama_spark.extract.html.parse.attributes import SELF_CLOSING
from redpajama_spark.extract.html.parse.elements import Markup, unescape
from redpajama_spark.extract.html.parse.tags import MATH
from redpajama_spark.extract.html.parse.tokens import START, TEXT, tokenize

# Each level copies its children's TeX. Deeper elements only give their text, so time stays linear.
_MAX_DEPTH = 64
# An upper-case field is a base, which needs braces unless it is one symbol.
_TEMPLATES = {
    "msup": "{A}^{{{b}}}",
    "msub": "{A}_{{{b}}}",
    "msubsup": "{A}_{{{b}}}^{{{c}}}",
    "munderover": "{A}_{{{b}}}^{{{c}}}",
    "munder": "{A}_{{{b}}}",
    "mover": "{A}^{{{b}}}",
    "mfrac": "\\frac{{{a}}}{{{b}}}",
    "mroot": "\\sqrt[{b}]{{{a}}}",
}
_ACCENTS = {
    **dict.fromkeys("^ˆ\u0302", "hat"),
    **dict.fromkeys("¯‾―\u0304\u0305", "overline"),
    **dict.fromkeys("~˜\u0303", "tilde"),
    **dict.fromkeys("→\u20d7", "vec"),
    **dict.fromkeys("˙\u0307", "dot"),
    "¨": "ddot",
}
_FUNCTIONS = {
    *("sin", "cos", "tan", "cot", "sec", "csc", "sinh", "cosh", "tanh", "arcsin", "arccos"),
    *("arctan", "exp", "log", "ln", "lim", "min", "max", "sup", "inf", "det", "dim", "gcd"),
}
_FONTS = {"bold": "mathbf", "double-struck": "mathbb", "script": "mathcal", "fraktur": "mathfrak"}
_SILENT = ("annotation", "annotation-xml", "mphantom", "none", "mprescripts")
# The last four are invisible operators, such as the "times" between two letters.
_SYMBOLS = str.maketrans(
    {char: f"\\{char}" for char in "{}%$#&_"}
    | {"\\": "\\backslash "}
    | dict.fromkeys("\u2061\u2062\u2063\u2064", "")
)
_ONE_SYMBOL = re.compile(r".|\\?[^\W_]+|[\d.]+|.*[)\]|]", re.S)
_ENDS_IN_COMMAND = re.compile(r"\\[a-zA-Z]+\Z")


@dataclass
class _Open:
    name: str
    token: int
    children: list[str] = field(default_factory=list)


def mathml_to_tex(source: str) -> str:
    """Return the TeX of the first <math> in a string."""
    utf8 = source.encode(errors="replace")
    tokens, _ = tokenize(np.frombuffer(utf8, np.uint8))
    firsts = np.flatnonzero((tokens["tag"] == MATH) & (tokens["kind"] == START))
    return read_math(Markup(utf8, tokens), int(firsts[0]), len(tokens)) if len(firsts) else ""


def read_math(markup: Markup, first: int, end: int) -> str:
    """Return the TeX of a <math>: its annotation, or else its `alttext`, or else its elements."""
    return (
        _annotation(markup, first, end).strip()
        or markup.attributes(first).get("alttext", "").strip()
        or _convert(markup, first, end)
    )


def _annotation(markup: Markup, first: int, end: int) -> str:
    rows = markup.tokens[first:end][["kind", "name"]].tolist()
    for offset in range(len(rows) - 2, 0, -1):  # It comes last.
        kind, name = rows[offset]
        if kind == START and rows[offset + 1][0] == TEXT and markup.name_at(name) == "annotation":
            encoding = markup.attributes(first + offset).get("encoding", "")
            if encoding.lower().endswith("tex"):
                return unescape(markup.raw_text(first + offset + 1))
    return ""


def _convert(markup: Markup, first: int, end: int) -> str:
    stack = [_Open("math", first)]
    too_deep = 0
    rows = markup.tokens[first + 1 : end][["kind", "flags", "name", "start", "end"]].tolist()
    for index, (kind, flags, name, start, stop) in enumerate(rows, start=first + 1):
        if kind == TEXT:
            text = unescape(markup.utf8[start:stop].decode())
            if stack[-1].name == "mtext" or (text := text.strip()):
                stack[-1].children.append(text.translate(_SYMBOLS))
        elif kind == START and flags & SELF_CLOSING:
            stack[-1].children.append(_write(markup, _Open(markup.name_at(name), index)))
        elif kind == START and len(stack) < _MAX_DEPTH:
            stack.append(_Open(markup.name_at(name), index))
        elif kind == START or too_deep:
            too_deep += 1 if kind == START else -1
        elif len(stack) > 1 and markup.name_at(name) == stack[-1].name:
            _close(markup, stack)
    while len(stack) > 1:
        _close(markup, stack)
    return _join(stack[0].children)


def _close(markup: Markup, stack: list[_Open]) -> None:
    element = stack.pop()
    stack[-1].children.append(_write(markup, element))


def _write(markup: Markup, element: _Open) -> str:
    name, children = element.name, element.children
    if name in _SILENT:
        return ""
    if name == "mover" and len(children) == 2 and children[1] in _ACCENTS:
        return f"\\{_ACCENTS[children[1]]}{{{children[0]}}}"
    if name in _TEMPLATES and len(children) == 2 + ("{c}" in _TEMPLATES[name]):
        template = _TEMPLATES[name]
        if name == "mfrac" and markup.attributes(element.token).get("linethickness") in (
            "0",
            "0pt",
            "0px",
        ):
            template = "{{{a} \\atop {b}}}"  # A binomial coefficient, which is no quotient.
        base = children[0]
        braced = base if _ONE_SYMBOL.fullmatch(base) else f"{{{base}}}"
        return template.format(A=braced, a=base, b=children[1], c=children[-1])
    if name == "mtable":
        return "\\begin{matrix} " + " \\\\ ".join(children) + " \\end{matrix}"
    if name in ("mtr", "mlabeledtr"):
        return " & ".join(children)
    if name == "mfenced":
        fence = {"open": "(", "close": ")", "separators": ","} | markup.attributes(element.token)
        opening, closing = (fence[side].translate(_SYMBOLS) for side in ("open", "close"))
        return opening + fence["separators"].strip()[:1].join(children) + closing
    tex = _join(children)
    if name == "msqrt":
        return f"\\sqrt{{{tex}}}"
    if name == "mspace" or (name == "mtext" and tex.isspace()):
        return " "
    if name == "mtext" and tex:
        return f"\\text{{{tex}}}"
    if name == "mi" and (
        font := _FONTS.get(markup.attributes(element.token).get("mathvariant", ""))
    ):
        return f"\\{font}{{{tex}}}"
    return f"\\{tex}" if name in ("mi", "mo") and tex in _FUNCTIONS else tex


def _join(children: list[str]) -> str:
    pieces: list[str] = []
    for child in filter(None, children):
        if pieces and child[0].isalpha() and _ENDS_IN_COMMAND.search(pieces[-1][-12:]):
            pieces.append(" ")
        pieces.append(child)
    return "".join(pieces)
