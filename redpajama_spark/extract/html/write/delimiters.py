"""Find the TeX that a page leaves in its text for MathJax or KaTeX to draw.

It works on a writer's output, whose marks (see `output`) show what is code.
"""

import re

from redpajama_spark.extract.html.parse.formulas import write_formula


def _between(opening: bytes, closing: bytes, name: bytes) -> bytes:
    # The body stops at the next opening, so unclosed delimiters are not searched from twice.
    return b"%s(?P<%s>(?:(?!%s)[^\\n\\t\2\3\5])+?)%s" % (opening, name, opening, closing)


# `\\[2pt]` ends a line of a formula, and opens none.
_BACKSLASH = rb"(?<!\\)(?<!\\\x01)\x01?\\\x01?"
_BRACKET = rb"\x01?\]"
_UP_TO_BEGIN = rb"(?:(?!\\begin\{)[^\n\t\x02\x03\x05])*?"
_FORMULA = re.compile(
    b"|".join(
        [
            rb"\x02[^\x03]*",
            _between(_BACKSLASH + rb"\(", _BACKSLASH + rb"\)", b"inline"),
            _between(_BACKSLASH + rb"\[", _BACKSLASH + rb"\]", b"display"),
            _between(rb"\[itex\]", rb"\[/itex" + _BRACKET, b"inline_tag"),
            _between(rb"\[tex\]", rb"\[/tex" + _BRACKET, b"display_tag"),
            _between(rb"\$\$", rb"\$\$", b"as_written"),
            rb"\\begin\{(?P<name>[a-zA-Z]+\x01?\*?)\}"
            rb"%s(?:\\begin\{%s){0,16}?\\end\{(?P=name)\}" % (_UP_TO_BEGIN, _UP_TO_BEGIN),
            # Pandoc's rule, which leaves "$5 and $10" alone.
            rb"(?P<dollar>\$(?![\s$])[^$\n\t\x02-\x05]+(?<!\s)\$(?!\d))",
        ]
    )
)
_SOFT_BREAK = re.compile(rb"\x04 *")
_COMMAND = re.compile(rb"\\[a-zA-Z]{2}")
_NAMES_RENDERER = re.compile(rb"mathjax|katex", re.I)


def with_dollars(marked: bytes, html: memoryview | None = None) -> bytes:
    """Put each formula between dollars, and take Markdown's escapes out of it.

    A lone `$…$` is a formula only if the text has a TeX command, or `html` names a renderer. That
    decides only about escapes, so plain text needs no `html`.
    """
    has_escapes = html is not None and b"$" in marked and b"\1" in marked
    # Other formulas are left as they are. The quick searches, for one byte, come first.
    has_commands = b"\\" in marked and (b"\1" in marked or b"\\(" in marked or b"\\[" in marked)
    if not (has_escapes or has_commands or (b"]" in marked and b"tex]" in marked)):
        return marked
    is_maths: bool | None = None

    def rewrite(found: re.Match[bytes]) -> bytes:
        nonlocal is_maths
        kind, whole = found.lastgroup, found[0]
        if kind is None or (kind == "dollar" and b"\1" not in whole):
            return whole
        if kind == "dollar":
            if is_maths is None:
                is_maths = bool(_COMMAND.search(marked) or _NAMES_RENDERER.search(html or b""))
            if not is_maths:
                return whole
        if kind in ("dollar", "name", "as_written"):
            return whole.replace(b"\1", b"")
        tex = _SOFT_BREAK.sub(b"\n", found[kind]).replace(b"\1", b"").decode()
        return write_formula(tex, kind.startswith("display")).encode() or whole

    return _FORMULA.sub(rewrite, marked)
