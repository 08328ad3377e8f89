"""The words of a page as integer keys: those of its text, and those in class, id and role."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from redpajama_spark.extract.html.lookup import Records, extend_key
from redpajama_spark.extract.html.parse.layout import Layout
from redpajama_spark.text.buffers import Bytes
from redpajama_spark.text.jit import helper, kernel
from redpajama_spark.text.scanning import is_digit, is_letter
from redpajama_spark.text.utf8 import read_char

Ints = NDArray[np.int32]

# The first words of a block, and the first names of an element, are enough to classify it.
_WORDS_PER_BLOCK = 40
_STEMS_PER_NODE = 24
_STEM_LETTERS = 6


class Words(NamedTuple):
    """Block or node i has keys[offsets[i]:offsets[i + 1]]."""

    keys: Ints
    offsets: Ints


def text_words(layout: Layout) -> Words:
    """Return the first words of each block, then of the title, then of the description."""
    blocks = layout.blocks
    keys = np.empty((len(blocks) + 2) * _WORDS_PER_BLOCK, np.int32)
    offsets = np.zeros(len(blocks) + 3, np.int32)
    _text_words(layout.text, blocks, layout.title, layout.description, keys, offsets)
    return Words(keys, offsets)


def name_stems(layout: Layout) -> Words:
    """Return the stems in the class, id and role of each node that holds a block."""
    keys = np.empty(min(len(layout.nodes) * _STEMS_PER_NODE, len(layout.html)), np.int32)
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
        char, at = read_char(line, at)
        if char < 128 and is_letter(char):
            key = extend_key(key, char | 32)
        elif is_digit(char):
            key = extend_key(key, 48)
        elif 0xC0 <= char < 0x2000 or 0xAC00 <= char < 0xD800:
            key = extend_key(key, char)
        else:
            if key:
                keys[count] = key
                count += 1
                key = 0
            if char >= 0xA0 or char in (36, 64, 124, 58, 63):  # $ @ | : ?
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
    while at < end and count < limit - 1:
        first = last = letters = 0
        while at < end and is_letter(html[at]):
            if letters and html[at] < 97 <= html[at - 1]:
                break  # camelCase
            last = (last << 5 | html[at] & 31) & (1 << 5 * _STEM_LETTERS) - 1
            letters += 1
            first = last if letters <= _STEM_LETTERS else first
            at += 1
        if letters == 0:
            at += 1
        elif letters > 1:
            keys[count] = first
            count += 1
            if letters > _STEM_LETTERS + 2:
                keys[count] = last
                count += 1
    return count
