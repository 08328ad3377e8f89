"""Thirty-two bytes at a time, which suits scanners that stop at the first match, as in HTML.

A window is a block of `byte_masks`, and its tests apply.
"""

from redpajama_spark.text.byte_masks import block_loader
from redpajama_spark.text.bytewise import trailing_zeros
from redpajama_spark.text.jit import helper

WIDTH = 32
FULL_MASK = (1 << WIDTH) - 1
load_window = block_loader(WIDTH)


@helper
def first_bytes(count: int) -> int:
    """Return the mask of a window's first `count` bytes. `count` is not negative."""
    return (1 << (count if count < WIDTH else WIDTH)) - 1


@helper
def run_length(mask: int) -> int:
    """Return how many of a window's first bytes, in a row, are in the mask."""
    length: int = trailing_zeros(~(mask & FULL_MASK))
    return length
