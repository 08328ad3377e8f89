"""A byte of flags for each byte of a text, so that masks can test characters of any script.

All bytes of a character have the same flags. A space is neither IN_WORD nor a SYMBOL.
"""

import numpy as np

from redpajama_spark.text import unicode
from redpajama_spark.text.buffers import Bytes, scratch
from redpajama_spark.text.byte_masks import (
    STEP,
    WHOLE_STEP,
    between,
    count_bits,
    equal,
    load_block,
    load_fifteen,
)
from redpajama_spark.text.bytewise import load_eight, trailing_zeros
from redpajama_spark.text.jit import helper, indexes, kernel
from redpajama_spark.text.unicode import table_entry
from redpajama_spark.text.utf8 import read_char

# A character has a flag if it has any of these properties.
_PROPERTIES = (
    unicode.WORD,
    unicode.NOT_WORD,
    unicode.UPPER,
    unicode.LOWER | unicode.TITLE,
    unicode.LETTER | unicode.MARK,  # Letters are IN_WORD, and marks are not.
    unicode.UNSPACED,
    unicode.GARBLED,
    # What normalising cannot simply copy in lower case.
    unicode.ASCII_PUNCTUATION | unicode.EXPANDS | unicode.NUMERIC | unicode.COMBINING,
)
IN_WORD, SYMBOL, CAPITAL, NOT_CAPITAL, ALPHABETIC, IS_UNSPACED, IS_GARBLED, NOT_PLAIN = (
    1 << bit for bit in range(len(_PROPERTIES))
)
_CLASSES = unicode.flag_table(_PROPERTIES)
_CONTROL, _PUNCTUATION, _DIGIT, _UPPER, _LOWER, _UNDERSCORE = _CLASSES[list(b"\0!0Aa_")]


def classify(data: Bytes) -> tuple[Bytes, int]:
    """Return the flags of each byte, and the number of newlines."""
    classes = scratch(len(data), np.uint8)
    return classes, _classify(data, classes)


@helper
def classes_in(classes: Bytes, at: int, end: int) -> np.uint8:
    """Return all flags that the bytes of a span have. `classes` must be padded."""
    flags = 0
    while end - at > 15:
        flags, at = flags | load_eight(classes, at), at + 8
    low, high = load_fifteen(classes, at, end - at)
    flags |= low | high
    flags |= flags >> 32
    flags |= flags >> 16
    return np.uint8(flags | flags >> 8)


@kernel
def _classify(data: Bytes, out: Bytes) -> int:
    for at in indexes(0, len(data)):
        out[at] = _ascii_class(data[at])
    newlines = 0
    for step in range(0, len(data), STEP):
        block = load_block(data, step)
        newlines += count_bits(equal(block, 0x0A) & WHOLE_STEP)
        leads = between(block, 0xC0, 0xFF) & WHOLE_STEP
        while leads:
            at = step + trailing_zeros(leads)
            char, after = read_char(data, at)
            flags = _CLASSES[table_entry(char)]
            # These cover two, three or four bytes without a branch.
            out[np.uint64(at)] = out[np.uint64(at + 1)] = flags
            out[np.uint64(after - 2)] = out[np.uint64(after - 1)] = flags
            leads &= leads - 1
    return newlines


@helper
def _ascii_class(byte: np.uint8) -> np.uint8:
    """Unlike a look-up in the table, these choices are vectorised."""
    flags = _PUNCTUATION if _is_between(byte, 0x21, 0x7E) else _CONTROL
    flags = np.uint8(0) if _is_between(byte, 0x09, 0x0D) | _is_between(byte, 0x1C, 0x20) else flags
    flags = _DIGIT if _is_between(byte, 0x30, 0x39) else flags
    flags = _UPPER if _is_between(byte, 0x41, 0x5A) else flags
    flags = _LOWER if _is_between(byte, 0x61, 0x7A) else flags
    return np.uint8(_UNDERSCORE if byte == 0x5F else flags)


@helper
def _is_between(byte: np.uint8, first: int, last: int) -> bool:
    return bool(np.uint8(byte - first) <= np.uint8(last - first))
