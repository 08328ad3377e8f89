"""Drop the second copy of a paragraph that a page holds twice, as for two sizes of screen.

An author's own repeat, such as a refrain, has the same markup around it each time, and stays.
"""

from typing import Any

import numpy as np

from redpajama_spark.extract.html.choose.outline import is_code_or_maths
from redpajama_spark.extract.html.lookup import Records, extend_key
from redpajama_spark.extract.html.parse.characters import SPACE
from redpajama_spark.extract.html.parse.tokens import START
from redpajama_spark.extract.html.parse.tree import IN_CODE_BLOCK, IN_QUOTE
from redpajama_spark.text.buffers import Bytes, Flags, Int32s, Int64s
from redpajama_spark.text.bytewise import load_prefix, scramble
from redpajama_spark.text.jit import helper, kernel
from redpajama_spark.text.scanning import is_letter

# A shorter line goes only beside its first copy, or with the longer lines around it.
_MIN_BYTES = 30
_SHINGLE_BYTES, _MIN_SHINGLES, _QUOTED_SHARE = 24, 4, 0.8
_ANCESTORS = 12
_TAG_BYTES = 200
_GT = ord(">")
# No author writes this much twice in a row.
_PARAGRAPH_BYTES = 80


@kernel
def drop_repeats(
    html: Bytes, tokens: Records, nodes: Records, blocks: Records, text: Bytes, keep: Flags
) -> None:
    hashes = np.zeros(len(blocks), np.int64)
    slots = np.full(2 * len(blocks) + 1, -1, np.int32)
    for index in range(len(blocks)):
        block = blocks[index]
        if keep[index] and not (block["row"] or nodes[block["node"]]["state"] & IN_CODE_BLOCK):
            hashes[index] = _hash(text, block["start"], block["end"])
    for index in range(len(blocks)):
        block = blocks[index]
        if not hashes[index] or not keep[index]:
            continue
        first = _first_copy(hashes, slots, index)
        is_long = block["end"] - block["start"] >= _MIN_BYTES and not block["has_maths"]
        if first == index or not (is_long or first == index - 1):
            continue
        is_doubled = first == index - 1 and block["end"] - block["start"] >= _PARAGRAPH_BYTES
        if not is_doubled and not _differs_in_markup(
            html, tokens, nodes, blocks[first]["node"], block["node"]
        ):
            continue
        keep[index] = False
        for step in (-1, 1):
            copy, original = index + step, first + step
            while (
                0 <= original < index
                and first < copy < len(blocks)
                and keep[copy]
                and keep[original]
                and hashes[copy]
                and hashes[copy] == hashes[original]
            ):
                keep[copy] = False
                copy, original = copy + step, original + step


@kernel
def drop_quoted(nodes: Records, blocks: Records, text: Bytes, keep: Flags) -> None:
    """Drop a quotation of the text above it, such as a reply's excerpt of an earlier post."""
    end = size = 0
    for index in range(len(blocks)):
        if keep[index] and _is_quoted_prose(nodes, blocks[index]):
            end, size = index + 1, blocks[index]["end"]
    # A flag for each hash of the bytes that follow a space. Few are set, so few match by chance.
    seen = np.zeros(2 * size + 1, np.bool_)
    for index in range(end):
        block = blocks[index]
        starts = range(block["start"], block["end"] - _SHINGLE_BYTES if keep[index] else 0)
        if _is_quoted_prose(nodes, block):
            shingles = known = 0
            for at in starts:
                if text[at] == SPACE:
                    shingles += 1
                    known += seen[(_hash(text, at, at + _SHINGLE_BYTES) >> 8) % len(seen)]
            keep[index] &= shingles < _MIN_SHINGLES or known < _QUOTED_SHARE * shingles
        for at in starts:
            if text[at] == SPACE:
                seen[(_hash(text, at, at + _SHINGLE_BYTES) >> 8) % len(seen)] = True


@helper
def _is_quoted_prose(nodes: Records, block: Any) -> bool:
    state = nodes[block["node"]]["state"]
    return bool(state & IN_QUOTE and not block["row"] and not is_code_or_maths(nodes, block))


@helper
def _hash(text: Bytes, start: int, end: int) -> int:
    value = 0
    for at in range(start, end, 8):
        value = scramble(value ^ load_prefix(text, at, end - at))
    return value | 1


@helper
def _first_copy(hashes: Int64s, slots: Int32s, index: int) -> int:
    slot = (hashes[index] >> 8) % len(slots)
    while slots[slot] >= 0 and hashes[slots[slot]] != hashes[index]:
        slot = (slot + 1) % len(slots)
    if slots[slot] < 0:
        slots[slot] = index
    return slots[slot]  # type: ignore[no-any-return]


@helper
def _differs_in_markup(html: Bytes, tokens: Records, nodes: Records, one: int, other: int) -> bool:
    for level in range(_ANCESTORS):
        if one == other:
            break
        ours, theirs = tokens[nodes[one]["token"]], tokens[nodes[other]["token"]]
        if _markup_key(html, ours, level > 0) != _markup_key(html, theirs, level > 0):
            return True
        one, other = nodes[one]["parent"], nodes[other]["parent"]
    return False


@helper
def _markup_key(html: Bytes, token: Any, whole_tag: bool) -> int:
    """Editors give each paragraph an id of its own, so only a wrapper's attributes all count."""
    if token["kind"] != START:
        return 0
    start, end = token["names"][0], token["names"][1]
    if whole_tag:
        start, end = token["name"], len(html)
    key = token["tag"] + 1
    for at in range(start, min(end, start + _TAG_BYTES)):
        if html[at] == _GT:
            break
        key = extend_key(key, html[at]) if is_letter(html[at]) else key  # Digits number the copies.
    return key  # type: ignore[no-any-return]
