"""Turn a labelled page into examples for the line score: one for each way of rendering it."""

import itertools
import string
import textwrap
import zlib
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from benchmarks.block_labels import coverage
from benchmarks.labels import LabelledPage, collapse, tokens
from benchmarks.splits import fold_of
from redpajama_spark.signals.duplicate_blocks import duplicate_block_signals
from redpajama_spark.signals.line_score.features import (
    Lines,
    begin_document,
    describe,
    gather_page,
    room_for_page,
)
from redpajama_spark.signals.line_score.words import PLACE_BITS
from redpajama_spark.signals.lines import line_signals
from redpajama_spark.text.blocks import lines_and_paragraphs
from redpajama_spark.text.buffers import utf8_buffers
from redpajama_spark.text.jit import kernel
from redpajama_spark.text.layout import lay_out
from redpajama_spark.text.tokens import tokenise

# `clean` cuts a repeated line of this many words whatever its score.
REPEAT_WORDS = 8
# Few pages are in other scripts, so more are made by swapping letters: with case, and without.
_OTHER_SCRIPTS = [
    str.maketrans(string.ascii_letters, letters + letters.upper())
    for letters in ("".join(map(chr, range(ord(first), ord(first) + 26))) for first in "аאա")
]
# And as in Thai: no spaces between words, and a space where other scripts have punctuation.
_OTHER_SCRIPTS.append(
    str.maketrans(string.ascii_letters, 2 * "".join(map(chr, range(ord("ก"), ord("ก") + 26))))
    | str.maketrans(".,?!;", "     ", " aeiAEI")
)
_NO_VECTORS = np.zeros(1 << PLACE_BITS, np.int64)


@dataclass(frozen=True)
class Example:
    """The first page of a text. Arrays other than `keys` have an entry for each non-blank line."""

    rendering: str
    site: int
    fold: int
    is_weak: bool
    features: np.ndarray  # without the words' vectors, which are still to be learnt
    keys: np.ndarray
    key_counts: np.ndarray
    labels: np.ndarray
    words: np.ndarray


def lines_of(texts: list[str]) -> Lines:
    layout = lay_out(utf8_buffers(pa.array(texts, pa.large_string())))
    spans, paragraphs = lines_and_paragraphs(layout)
    found, _, words, sentences = tokenise(layout)
    flags = line_signals(layout, spans)["line_flags"]
    equal = duplicate_block_signals(spans, paragraphs, layout.doc_chars)["line_first_equal"]
    return Lines(spans, found, words, sentences, flags, equal, layout.line_uppers)


def is_cut_as_repeat(lines: Lines) -> np.ndarray:
    """`lines` are those of one text."""
    return (lines.first_equal < np.arange(len(lines.words))) & (lines.words >= REPEAT_WORDS)


@kernel
def _describe_first_page(lines, vectors, page):
    rows = gather_page(lines, 0, len(lines.words), begin_document(lines, 0, page), page)
    describe(lines, 0, 0, rows, vectors, page)
    return rows


def examples_of(page: LabelledPage, texts: dict[str, str], truth: str) -> list[Example]:
    """`texts` holds the page's renderings, and `truth` its correct text or a stand-in."""
    labelled = {name: _labelled(page, text, truth) for name, text in texts.items()}
    plain = [line for line in truth.split("\n") if line.strip()]
    rng = np.random.default_rng(zlib.crc32(page.url.encode()))
    if plain and rng.random() < 0.2:  # A passage that is there twice is still main text.
        start, stop = sorted(rng.choice(len(plain) + 1, 2, replace=False))
        plain[stop:stop] = plain[start:stop]
    labelled["plain"] = plain, np.ones(len(plain))
    labelled["small"] = _shortened(*labelled["cc"], rng)
    # A crawl has many pages with no main text at all, and the benchmarks have none.
    rest = [line for line, label in zip(*labelled["cc"], strict=True) if label == 0]
    if len(rest) >= 15 and sum(len(tokens(line)) >= 30 for line in rest) <= 2:
        labelled["empty"] = rest, np.zeros(len(rest))
    labelled["joined"] = _joined(*labelled["cc"], rng)
    labelled["wrapped"] = _wrapped(*labelled[rng.choice(["cc", "plain"])], rng)
    lines, labels = labelled[rng.choice(["cc", "cc", "small", "main", "plain"])]
    script = _OTHER_SCRIPTS[rng.integers(len(_OTHER_SCRIPTS))]
    labelled["foreign"] = [line.translate(script).strip() or line for line in lines], labels
    return [_example(page, name, *pair) for name, pair in labelled.items() if pair[0]]


def _shortened(
    lines: list[str], labels: np.ndarray, rng: np.random.Generator
) -> tuple[list[str], np.ndarray]:
    """Make a small page of a large one: its first and last lines, and a part of its main text."""
    main = np.flatnonzero((labels > 0.5) & [len(line) > 100 for line in lines])
    if not len(main):
        return [], labels[:0]
    rows, (head, body, foot) = np.arange(len(lines)), rng.integers(1, 16, 3)
    in_body = (rows >= main[0] - 1) & (rows <= main[min(body // 2, len(main) - 1)])
    taken = np.flatnonzero((rows < head) | in_body | (rows >= len(lines) - foot))
    return [lines[row] for row in taken], labels[taken]


def _joined(
    lines: list[str], labels: np.ndarray, rng: np.random.Generator
) -> tuple[list[str], np.ndarray]:
    """Run neighbouring lines together, as Common Crawl's older WET files do."""
    if not lines:
        return lines, labels
    chance = np.where(np.abs(np.diff(labels)) > 0.5, 0.8, rng.uniform(0.15, 0.6))
    starts = np.flatnonzero(np.append(True, rng.random(len(chance)) < chance))
    sizes = np.array([len(line) for line in lines])
    joined = [" ".join(lines[a:b]) for a, b in itertools.pairwise([*starts, len(lines)])]
    return joined, np.add.reduceat(labels * sizes, starts) / np.add.reduceat(sizes, starts)


def _wrapped(
    lines: list[str], labels: np.ndarray, rng: np.random.Generator
) -> tuple[list[str], np.ndarray]:
    """Break the main text at a fixed width, as mail and plain text files do."""
    width = int(rng.integers(55, 100))
    parts = [
        textwrap.wrap(line, width) if label > 0.5 else [line]
        for line, label in zip(lines, labels, strict=True)
    ]
    return list(itertools.chain(*parts)), np.repeat(labels, [len(part) for part in parts])


def _labelled(page: LabelledPage, text: str, truth: str) -> tuple[list[str], np.ndarray]:
    lines = [line for line in text.split("\n") if line.strip()]
    words = [tokens(line) for line in lines]
    labels = coverage(words, truth)
    flat = [collapse(line) for line in lines]
    for label, snippets in ((0, page.must_not_contain), (1, page.must_contain)):
        for snippet in () if page.text else map(collapse, snippets):
            found = [index for index, line in enumerate(flat) if snippet in line]
            if len(found) == 1 or label == 0:
                labels[found] = label
    # A line without words, such as a brace in code, goes with the lines around it.
    worded = np.flatnonzero(list(map(len, words)))
    if len(worded):
        labels = np.interp(np.arange(len(lines)), worded, labels[worded])
    return lines, labels


def _example(page: LabelledPage, rendering: str, texts: list[str], labels: np.ndarray) -> Example:
    lines = lines_of(["\n".join(texts)])
    room = room_for_page(lines)
    rows = _describe_first_page(lines, _NO_VECTORS, room)
    ends = room.words.lines["keys_end"][:rows]
    return Example(
        rendering,
        zlib.crc32(page.site.encode()),
        fold_of(page),
        not page.text,
        room.features[:rows].copy(),
        room.words.keys[: ends[-1]].copy(),
        np.diff(ends, prepend=0),
        labels[:rows].astype(np.float32),
        np.where(is_cut_as_repeat(lines), 0, lines.words)[:rows].astype(np.float32),
    )
