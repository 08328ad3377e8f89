"""Write exponents and indices as TeX does, so that ten to the fourth does not become 104."""

from redpajama_spark.extract.html.lookup import (
    extend_key,
    key_of,
    look_up,
    make_table,
    skip_spaces,
    trim_spaces,
)
from redpajama_spark.extract.html.parse.characters import SPACE
from redpajama_spark.extract.html.parse.tags import SUP
from redpajama_spark.text.buffers import Bytes
from redpajama_spark.text.jit import helper, routine
from redpajama_spark.text.scanning import is_digit, is_letter
from redpajama_spark.text.utf8 import read_char

# Anything longer is small print.
_MAX_BYTES = 64
_ORDINAL, _SIGN = 1, 2
_RAISED_WORDS = {
    _ORDINAL: "st nd rd th ST ND RD TH e er re ère ème eme o º ª",
    _SIGN: "TM tm SM MD MC me lle (R)",
}
_RAISED = make_table(
    {key_of(word): kind for kind, words in _RAISED_WORDS.items() for word in words.split()}
)
_CARET, _UNDERSCORE, _OPEN, _CLOSE, _OPEN_NOTE, _CLOSE_NOTE, _DOT, _COMMA, _PLUS, _MINUS = (
    b"^_{}[].,+-"
)
_I, _V, _X = b"IVX"


@routine
def mark_script(text: Bytes, line: int, start: int, size: int, tag: int, is_link: bool) -> int:
    """Mark text[start:size], the content of a <sup> or <sub> in a line. Return the new size.

    A footnote's link gets brackets. Ordinals, cents, trade marks and daggers stay as they are.
    """
    if size - start > _MAX_BYTES:
        return size
    start = skip_spaces(text, start, size)
    end = trim_spaces(text, start, size)
    base = text[start - 1] if start > line else SPACE
    key = 0
    has_value = has_space = False
    at = start
    while at < end:
        char, at = read_char(text, at)
        key = extend_key(key, char)
        has_value |= _has_value(char)
        has_space |= char <= SPACE
    if not has_value or (has_space and base <= SPACE):
        return size
    is_note = text[start] == _OPEN_NOTE and (is_digit(text[start + 1]) or not is_digit(base))
    is_cents = text[start] in (_DOT, _COMMA) and end - start == 3
    if is_note or is_cents:
        return size
    if is_link:
        return (
            _enclose(text, start, end, size, 0, _OPEN_NOTE, _CLOSE_NOTE)
            if is_digit(text[start])
            else size
        )
    kind = look_up(_RAISED, key) if tag == SUP else 0
    # `th` is an ordinal after any base, as in "nth"; a single letter only after a numeral.
    is_ordinal = kind == _ORDINAL and (end - start > 1 or is_digit(base) or base in (_I, _V, _X))
    if kind == _SIGN or is_ordinal:
        return size
    return _enclose(text, start, end, size, _CARET if tag == SUP else _UNDERSCORE, _OPEN, _CLOSE)


@helper
def _has_value(char: int) -> bool:
    """Whether it is a letter, a digit, a sign of charge or a mathematical operator."""
    if char < 128:
        return is_letter(char) or is_digit(char) or char in (_PLUS, _MINUS)
    return 0xBC <= char < 0x2000 or 0x2200 <= char < 0x2300 or char == 0x2013 or char >= 0x3040


@helper
def _enclose(
    text: Bytes, start: int, end: int, size: int, sign: int, opening: int, closing: int
) -> int:
    shift = 2 if sign else 1
    for position in range(size - 1, start - 1, -1):
        text[position + shift + (position >= end)] = text[position]
    text[start] = sign
    text[start + shift - 1], text[end + shift] = opening, closing
    return size + shift + 1
