"""Looking around a position in one text's UTF-8 bytes. Positions outside the text read as 0."""

import numpy as np

from redpajama_spark.text.buffers import Bytes, Int64s
from redpajama_spark.text.jit import helper, routine
from redpajama_spark.text.utf8 import char_before, read_char

SPACE, DOT, COMMA, DASH, SLASH, COLON, PLUS, ZERO, NEWLINE = b" .,-/:+0\n"
_MAX_CUE_GAP = 6
# Unicode's category Zs, then the spaces that have no width, then the marks of direction.
_SPACES = np.array(
    [
        *(0x20, 0xA0, 0x1680, *range(0x2000, 0x200B), 0x202F, 0x205F, 0x3000),
        *(0x200B, 0x2060, 0xFEFF),
        *(0x200E, 0x200F, *range(0x202A, 0x202F)),
    ]
)
# Category Pd, then what is typed for a dash: soft hyphen, bullet, minus, Japanese length marks.
_DASHES = np.array(
    [
        *(0x2D, 0x58A, 0x5BE, 0x1400, 0x1806, *range(0x2010, 0x2016), 0x2E17, 0x2E1A, 0x2E3A),
        *(0x2E3B, 0x2E40, 0x2E5D, 0x301C, 0x3030, 0x30A0, 0xFE31, 0xFE32, 0xFE58, 0xFE63, 0xFF0D),
        *(0x10D6E, 0x10EAD),
        *(0xAD, 0x2043, 0x2212, 0x30FC, 0xFF70),
    ]
)


def cues(words: str) -> Bytes:
    """Pack lower-case words for `follows` and `precedes`."""
    return np.frombuffer(f" {' '.join(words.split())} ".encode(), np.uint8).copy()


_CURRENCY_SIGNS = cues("$ € £ ¥ ₽ ₹")
_UNITS = cues("$ € £ ¥ ₽ ₹ % usd eur euro euros gbp chf dollars yen 元 円 원 руб zł")


@helper
def at(text: Bytes, i: int) -> int:
    return int(text[i]) if 0 <= i < len(text) else 0


@helper
def is_digit(byte: int) -> bool:
    return 0x30 <= byte <= 0x39


@helper
def is_letter(byte: int) -> bool:
    return 0x61 <= (byte | 0x20) <= 0x7A


@helper
def is_alnum(byte: int) -> bool:
    return is_digit(byte) or is_letter(byte)


@helper
def lower(byte: int) -> int:
    return byte | 0x20 if is_letter(byte) else byte


@helper
def digits_end(text: Bytes, i: int) -> int:
    while is_digit(at(text, i)):
        i += 1
    return i


@helper
def _is_one_of(char: int, chars: Int64s) -> bool:
    """Only the first of `chars` is in ASCII."""
    if char < 0x80:
        return bool(char == chars[0])
    found = False
    for index in range(len(chars)):
        found |= char == chars[index]
    return found


@routine
def _skip(text: Bytes, i: int, chars: Int64s) -> int:
    if i >= len(text):
        return i
    char, after = read_char(text, i)
    return after if _is_one_of(char, chars) else i


@routine
def _skip_back(text: Bytes, i: int, chars: Int64s) -> int:
    if i <= 0:
        return i
    char, start = char_before(text, i)
    return start if _is_one_of(char, chars) else i


# These four step over one character, and return `i` if it is of another kind. `i` must lie between
# two characters.
@helper
def space_end(text: Bytes, i: int) -> int:
    return _skip(text, i, _SPACES)


@helper
def space_start(text: Bytes, i: int) -> int:
    return _skip_back(text, i, _SPACES)


@helper
def dash_end(text: Bytes, i: int) -> int:
    return _skip(text, i, _DASHES)


@helper
def dash_start(text: Bytes, i: int) -> int:
    return _skip_back(text, i, _DASHES)


@routine
def gap_start(text: Bytes, i: int) -> int:
    """Step back over one space or dash."""
    return min(space_start(text, i), dash_start(text, i))


@routine
def word_ends_at(text: Bytes, end: int, words: Bytes) -> bool:
    """Whether one of `words` ends just before `end`, and is not the tail of a longer word."""
    for last in range(1, len(words)):
        if words[last] == SPACE:
            n = 1
            while words[last - n] != SPACE and words[last - n] == lower(at(text, end - n)):
                n += 1
            inside_word = is_letter(at(text, end - n)) and is_letter(at(text, end - n + 1))
            if words[last - n] == SPACE and not inside_word:
                return True
    return False


@routine
def follows(text: Bytes, start: int, words: Bytes) -> bool:
    """Whether one of `words` comes before `start` on its line, with only punctuation between."""
    end = start
    for _ in range(_MAX_CUE_GAP):
        if word_ends_at(text, end, words):
            return True
        byte = at(text, end - 1)
        if byte == 0x9A and at(text, end - 2) == 0xBC and at(text, end - 3) == 0xEF:
            end -= 3  # A full-width colon.
        elif byte >= 0x80:
            end = gap_start(text, end)
        elif 0 < byte < 0x80 and byte != NEWLINE and not is_alnum(byte):
            end -= 1
        else:
            break
    return False


@routine
def precedes(text: Bytes, end: int, words: Bytes) -> bool:
    """Whether one of `words` comes at `end`, or one space later."""
    start = space_end(text, end)
    for first in range(1, len(words)):
        if words[first - 1] == SPACE:
            n = 0
            while words[first + n] != SPACE and words[first + n] == lower(at(text, start + n)):
                n += 1
            if words[first + n] == SPACE and not is_letter(at(text, start + n)):
                return True
    return False


@routine
def is_amount(text: Bytes, start: int, end: int) -> bool:
    """Whether the number at start:end has a currency or a percent sign next to it."""
    before = space_start(text, start)
    return word_ends_at(text, before, _CURRENCY_SIGNS) or precedes(text, end, _UNITS)
