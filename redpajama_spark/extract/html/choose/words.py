"""The words of a page as integer keys: those of its text, and those in class, id and role."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from redpajama_spark.extract.html.lookup import Records, extend_key
from redpajama_spark.extract.html.parse.layout import Layout
from redpajama_spark.text.buffers import Bytes
from redpajama_spark.text.byte_masks import between
from redpajama_spark.text.bytewise import load_eight, trailing_zeros
from redpajama_spark.text.jit import helper, jitable, kernel
from redpajama_spark.text.utf8 import byte_at, read_char
from redpajama_spark.text.windows import FULL_MASK, WIDTH, first_bytes, load_window

Ints = NDArray[np.int32]

# The first words of a block, and the first names of an element, are enough to classify it.
_WORDS_PER_BLOCK = 40
_STEMS_PER_NODE = 24
_STEM_LETTERS = 6
# What an ASCII byte adds to a word's key, or 0 between words. The rest are read as characters.
_SIGN = 128
_WORD_BYTES = np.full(256, _SIGN, np.uint8)
_WORD_BYTES[:128] = [
    byte | 32 if chr(byte).isalpha() else 48 if chr(byte).isdigit() else 0 for byte in range(128)
]
_WORD_BYTES[list(b"$@|:?")] = _SIGN


class Words(NamedTuple):
    """Block or node i has keys[offsets[i]:offsets[i + 1]]."""

    keys: Ints
    offsets: Ints


@jitable
def text_words(layout: Layout) -> Words:
    """Return the first words of each block, then of the title, then of the description."""
    blocks = layout.blocks
    keys = np.empty((len(blocks) + 2) * _WORDS_PER_BLOCK, np.int32)
    offsets = np.zeros(len(blocks) + 3, np.int32)
    _text_words(layout.text, blocks, layout.title, layout.description, keys, offsets)
    return Words(keys, offsets)


@jitable
def name_stems(layout: Layout) -> Words:
    """Return the stems in the class, id and role of each node that holds a block."""
    # Two spare keys, for stems that are written but not counted.
    keys = np.empty(min(len(layout.nodes) * _STEMS_PER_NODE, len(layout.html)) + 2, np.int32)
    offsets = np.zeros(len(layout.nodes) + 1, np.int32)
    _name_stems(layout.html, layout.tokens, layout.nodes, layout.blocks, keys, offsets)
    return Words(keys, offsets)


def stem_key(word: str) -> int:
    """Return the key of a lower-case word's first six letters, five bits to a letter."""
    key = 0
    for letter in word[:_STEM_LETTERS].encode():
        key = key << 5 | letter & 31
    return key


@kernel
def _text_words(
    text: Bytes, blocks: Records, title: Bytes, description: Bytes, keys: Ints, offsets: Ints
) -> None:
    for index in range(len(blocks) + 2):
        if index < len(blocks):
            line = text[blocks[index]["start"] : blocks[index]["end"]]
        else:
            line = title if index == len(blocks) else description
        offsets[index + 1] = _add_words(line, keys, offsets[index])


@helper
def _add_words(line: Bytes, keys: Ints, count: int) -> int:
    """Append a line's words. Digits are not told apart, and an ideograph or a © is a word."""
    limit = count + _WORDS_PER_BLOCK
    key = at = 0
    while at < len(line) and count < limit - 1:
        byte = byte_at(_WORD_BYTES, byte_at(line, at))
        if byte != _SIGN:
            # Without a branch, which would be mispredicted at the end of most words.
            keys[np.uint64(count)] = key
            count += (byte == 0) & (key != 0)
            key = extend_key(key, byte) & -byte >> 8  # Zero between words.
            at += 1
            continue
        char, at = read_char(line, at)
        if 0xC0 <= char < 0x2000 or 0xAC00 <= char < 0xD800:
            key = extend_key(key, char)
            continue
        if key:
            keys[count] = key
            count += 1
            key = 0
        if not 0x80 <= char < 0xA0:
            keys[count] = extend_key(0, char)
            count += 1
    if key:
        keys[count] = key
        count += 1
    return count


@kernel
def _name_stems(
    html: Bytes, tokens: Records, nodes: Records, blocks: Records, keys: Ints, offsets: Ints
) -> None:
    # Until the real offsets are filled in, a node's end offset marks whether it holds a block.
    for index in range(len(blocks)):
        node = blocks[index]["node"]
        while node > 0 and offsets[node + 1] == 0:
            offsets[node + 1] = 1
            node = nodes[node]["parent"]
    count = 0
    for node in range(1, len(nodes)):
        if offsets[node + 1]:
            names = tokens[nodes[node]["token"]]["names"]
            limit = count + _STEMS_PER_NODE
            for slot in range(4, -1, -2):
                count = _add_stems(html, names[slot], names[slot + 1], keys, count, limit)
        offsets[node + 1] = count


@helper
def _add_stems(html: Bytes, at: int, end: int, keys: Ints, count: int, limit: int) -> int:
    """A long word gives its last six letters too, so that 'sitefooter' has 'footer'."""
    letters = small = start = 0
    stop = end + (at < end)  # The last word ends with the value.
    while at < stop:
        window = load_window(html, at)
        # A word may go on from the window before.
        after_letter, after_small = letters >> WIDTH - 1, small >> WIDTH - 1
        small = between(window, 97, 122) & first_bytes(end - at)
        capitals = between(window, 65, 90) & first_bytes(end - at)
        letters = small | capitals
        humps = capitals & (small << 1 | after_small)  # camelCase
        starts = letters & ~(letters << 1 | after_letter) | humps
        ends = ~letters & (letters << 1 | after_letter) & FULL_MASK | humps
        if not after_letter:
            start, starts = at + trailing_zeros(starts), starts & starts - 1
        while ends:
            if count >= limit - 1:
                return count
            length = at + trailing_zeros(ends) - start
            # Both stems are written, and the count decides which stay.
            keys[np.uint64(count)] = _stem(html, start, min(length, _STEM_LETTERS))
            keys[np.uint64(count + 1)] = _stem(html, start + length - _STEM_LETTERS, _STEM_LETTERS)
            count += (length > 1) + (length > _STEM_LETTERS + 2)
            start, starts = at + trailing_zeros(starts), starts & starts - 1
            ends &= ends - 1
        at += WIDTH
    return count


@helper
def _stem(html: Bytes, start: int, length: int) -> int:
    """Return `stem_key` of these letters of a name.

    It reads the eight bytes that end with them. Even `<a id=b>` has that many.
    """
    bits = load_eight(html, max(0, start + length - 8))
    bits = (bits & 0x001F001F001F001F) << 5 | bits >> 8 & 0x001F001F001F001F
    bits = (bits & 0x000003FF000003FF) << 10 | bits >> 16 & 0x000003FF000003FF
    return (bits << 20 | bits >> 32) & (1 << 5 * length) - 1  # type: ignore[no-any-return]
