"""What the writers of plain text and Markdown share: a buffer, and the marks that they leave in it.

Page text has no control characters, so a few of them can tell the last step what is code.
"""

from collections.abc import Callable

import numpy as np

from redpajama_spark.text.buffers import Bytes
from redpajama_spark.text.jit import helper, indexes

ESCAPE = 1  # A backslash that Markdown needs, except in a formula.
VERBATIM, END_VERBATIM = 2, 3  # Around code, and formulas that are done.
SOFT_BREAK = 4  # The line break of a <br>, which a formula may span.
CELL_EDGE = 5  # A bar of a Markdown table, which no formula may span.
_UNMARKED = [
    (bytes([mark]), shown)
    for mark, shown in (
        (ESCAPE, b"\\"),
        (VERBATIM, b""),
        (END_VERBATIM, b""),
        (SOFT_BREAK, b"\n"),
        (CELL_EDGE, b"|"),
    )
]


def written(write: Callable[[Bytes], int], expected_size: int) -> bytes:
    """Call a kernel that returns the size of its output, once more if that did not fit."""
    out = np.empty(expected_size, np.uint8)
    size = write(out)
    if size > len(out):
        out = np.empty(size, np.uint8)
        write(out)
    return out[:size].tobytes()


def without_marks(marked: bytes) -> str:
    # Marks are few, so searching for each is quicker than translating every byte.
    for mark, shown in _UNMARKED:
        marked = marked.replace(mark, shown)
    return marked.decode()


@helper
def put(out: Bytes, size: int, byte: int) -> int:
    if size < len(out):
        out[size] = byte
    return size + 1


@helper
def put_many(out: Bytes, size: int, byte: int, count: int) -> int:
    for _ in range(count):
        size = put(out, size, byte)
    return size


@helper
def put_text(out: Bytes, size: int, text: Bytes, start: int, end: int) -> int:
    if size + end - start <= len(out):
        for offset in indexes(0, end - start):
            out[np.uint64(size + offset)] = text[np.uint64(start + offset)]
    return size + end - start
