"""Masks of bytes, and the flags that let them test characters."""

import re

import numpy as np

from redpajama_spark.text import byte_classes as classes
from redpajama_spark.text import byte_masks as masks
from redpajama_spark.text import unicode as u
from redpajama_spark.text.jit import kernel
from tests.text.random_texts import layout_of, random_texts, strings


@kernel
def _masks_at(data, at, first, last):
    block = masks.load_block(data, at)
    return (
        masks.between(block, first, last),
        masks.equal(block, first),
        masks.having(block, first),
        masks.equal(masks.lowered(block), last),
    )


@kernel
def _count_runs_with(data, wanted):
    count = carry = 0
    for at in range(0, len(data) + 1, masks.STEP):
        block = masks.load_block(data, at)
        solid = masks.between(block, 0x21, 0xFF) & masks.WHOLE_STEP
        found, carry = masks.runs_with(solid, masks.equal(block, wanted), carry)
        count += masks.count_bits(found)
    return count


@kernel
def _all_properties(chars):
    return np.array([u.properties(char) for char in chars])


def test_masks_match_tests_of_single_bytes_and_see_zeros_past_the_end():
    rng = np.random.default_rng(1)
    for _ in range(500):
        # The array is part of a longer one, whose bytes must not show.
        data = rng.integers(1, 256, 200, np.uint8)[: rng.integers(100)]
        at, (first, last) = int(rng.integers(100)), sorted(rng.integers(256, size=2).tolist())
        block = data[at : at + 64].tobytes().ljust(64, b"\0")
        expected = [
            [first <= byte <= last for byte in block],
            [byte == first for byte in block],
            [byte & first != 0 for byte in block],
            [byte == last for byte in block.lower()],
        ]
        found = _masks_at(data, at, first, last)
        assert [[bool(mask >> bit & 1) for bit in range(64)] for mask in found] == expected


def test_a_run_is_counted_once_however_many_steps_it_crosses():
    rng = np.random.default_rng(2)
    for size in range(260):
        odds = rng.dirichlet([0.3, 3, 0.3])
        data = rng.choice(np.frombuffer(b" ab", np.uint8), size, p=odds)
        assert _count_runs_with(data, ord("b")) == sum(b"b" in run for run in bytes(data).split())


def test_every_byte_of_every_character_has_the_flags_of_its_properties():
    chars = np.r_[0:0xD800, 0xE000:0x110000]
    data = np.frombuffer("".join(map(chr, chars)).encode(), np.uint8).copy()
    widths = 1 + np.searchsorted([0x80, 0x800, 0x10000], chars, "right")
    properties = np.repeat(_all_properties(chars), widths)

    flags, newlines = classes.classify(data)

    assert newlines == 1
    assert np.array_equal(
        flags & (classes.IN_WORD | classes.SYMBOL) == 0, properties & u.SPACE != 0
    )
    for flag, wanted in (
        (classes.IN_WORD, u.WORD),
        (classes.SYMBOL, u.NOT_WORD),
        (classes.CAPITAL, u.UPPER),
        (classes.NOT_CAPITAL, u.LOWER | u.TITLE),
        (classes.ALPHABETIC, u.LETTER | u.MARK),
        (classes.IS_UNSPACED, u.UNSPACED),
        (classes.IS_GARBLED, u.GARBLED),
        (classes.NOT_PLAIN, u.ASCII_PUNCTUATION | u.EXPANDS | u.NUMERIC | u.COMBINING),
    ):
        assert np.array_equal(flags & flag != 0, properties & wanted != 0)


def test_chunks_and_lines_are_found_wherever_a_step_ends():
    texts = ["x" * size + tail for size in range(130) for tail in ("", "\n", " a b", "é　ß\n\nü")]
    texts += ["a " * 200, *random_texts(seed=8, count=200)]

    layout = layout_of(*texts)

    chunks = [match for text in texts for match in re.finditer(r"\S+", text)]
    assert strings(layout.chunks) == [match[0] for match in chunks]
    assert layout.chunks.sizes.tolist() == [len(match[0]) for match in chunks]
    assert layout.chunk_positions[: len(chunks)].tolist() == [match.start() for match in chunks]
    lines = [match for text in texts for match in re.finditer(r"[^\n]*\n|[^\n]+", text)]
    assert layout.line_ends.tolist() == [match.end() for match in lines]
    assert np.diff(layout.line_chunks).tolist() == [len(match[0].split()) for match in lines]
