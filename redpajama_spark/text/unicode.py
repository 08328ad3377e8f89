"""What Unicode 14 says about a code point, whichever version this Python knows.

scripts/make_unicode_tables.py writes the tables. Each is indexed through one shared list of
blocks, in which equal blocks of 128 code points are stored once.
"""

import io
from collections.abc import Sequence
from importlib import resources

import numpy as np
from numpy.typing import NDArray

from redpajama_spark.text.jit import helper

SPACE = 1 << 0  # str.isspace
LETTER = 1 << 1  # category L
MARK = 1 << 2  # category M
NUMBER = 1 << 3  # category N
WORD = 1 << 4  # \w of the re module
NOT_WORD = 1 << 5  # neither WORD nor SPACE
DIGIT = 1 << 6  # category Nd
NUMERIC = 1 << 7  # str.isnumeric
UPPER = 1 << 8
LOWER = 1 << 9
TITLE = 1 << 10
ASCII_LETTER = 1 << 11
ASCII_PUNCTUATION = 1 << 12
PUNCTUATION = 1 << 13  # category P
SENTENCE_END = 1 << 14
UNSPACED = 1 << 15  # a letter or mark of a script that puts no spaces between words
IDEOGRAPH = 1 << 16
INVISIBLE = 1 << 17  # joiners, soft hyphens, direction marks and variation selectors
GARBLED = 1 << 18  # U+FFFD, private use, and controls that are not spaces
CASED = 1 << 19  # this and the next decide whether a sigma is final
CASE_IGNORABLE = 1 << 20
EXPANDS = 1 << 21  # not ASCII, and changed by lower-casing or NFD
ACCENT = 1 << 22  # U+0300 to U+036F, which `fold` removes from composed letters
NONSPACING = 1 << 23  # category Mn
COMBINING_SHIFT = 24  # the canonical combining class takes the top byte
COMBINING = 0xFF << COMBINING_SHIFT

BLOCK_BITS = 7
TABLES_FILE = "unicode14.npz"

_tables = np.load(io.BytesIO(resources.files(__package__).joinpath(TABLES_FILE).read_bytes()))
_BLOCKS = _tables["blocks"]
_PROPERTIES = _tables["properties"]
_LOWER_SHIFTS = _tables["lower_shifts"]
_FOLD_SHIFTS = _tables["fold_shifts"]
_EXPANSION_STARTS = _tables["expansion_starts"]
EXPANSIONS = _tables["expansions"]
SMALL_LETTER = int(_PROPERTIES[ord("a")])  # the same for a to z


def flag_table(groups: Sequence[int]) -> NDArray[np.uint8]:
    """Return a table in which bit i says that a code point has any property of `groups[i]`."""
    flags = [_PROPERTIES & np.uint32(group) != 0 for group in groups]
    return np.packbits(flags, axis=0, bitorder="little").ravel()


@helper
def table_entry(char: int) -> np.uint32:
    # Unsigned indexes spare Numba its check for negative ones.
    block = _BLOCKS[np.uint32(char >> BLOCK_BITS)]
    return np.uint32(block << BLOCK_BITS | char & (1 << BLOCK_BITS) - 1)


@helper
def properties(char: int) -> int:
    """Return the bits above that hold for a code point."""
    return np.int64(_PROPERTIES[table_entry(char)])  # type: ignore[return-value]


@helper
def ascii_properties(char: int) -> int:
    """Return `properties(char)` for a code point below 128, with one look-up fewer."""
    return np.int64(_PROPERTIES[np.uint8(char)])  # type: ignore[return-value]


@helper
def lower(char: int) -> int:
    """Return the first code point of the lower-case form."""
    shift: int = _LOWER_SHIFTS[table_entry(char)]
    return char + shift


@helper
def fold(char: int) -> int:
    """Return the lower-case form without accents, with full-width and final forms made plain."""
    shift: int = _FOLD_SHIFTS[table_entry(char)]
    return char + shift


@helper
def expansion_start(char: int) -> int:
    """Return where EXPANSIONS has the NFD of the lower-case form, which ends at a zero.

    Only for code points with EXPANDS. Hangul syllables are left to arithmetic.
    """
    return np.int64(_EXPANSION_STARTS[table_entry(char)])  # type: ignore[return-value]
