"""Looking around a position in one text's UTF-8 bytes. Positions outside the text read as 0."""

from typing import cast

import numba
import numpy as np

from redpajama_spark.text.buffers import Bytes
from redpajama_spark.text.jit import Function, helper

SPACE, DOT, COMMA, DASH, SLASH, COLON, PLUS, ZERO = b" .,-/:+0"
_NEWLINE = ord("\n")
_MAX_CUE_GAP = 6


def routine(function: Function) -> Function:
    """Compile a `helper` that is not inlined: it runs seldom, and inlining is slow to compile."""
    options = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(**options)(function))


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
        elif byte == 0xA0 and at(text, end - 2) == 0xC2:
            end -= 2  # A no-break space.
        elif 0 < byte < 0x80 and byte != _NEWLINE and not is_alnum(byte):
            end -= 1
        else:
            break
    return False


@routine
def precedes(text: Bytes, end: int, words: Bytes) -> bool:
    """Whether one of `words` comes at `end`, or one space later."""
    start = end + 1 if at(text, end) == SPACE else end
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
    before = start - 1 if at(text, start - 1) == SPACE else start
    return word_ends_at(text, before, _CURRENCY_SIGNS) or precedes(text, end, _UNITS)
