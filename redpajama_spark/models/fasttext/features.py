"""Turns texts into fastText's features, and those into the mean of their embeddings.

A word's feature is its entry in the vocabulary. An n-gram's is its bucket plus the number of words.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from redpajama_spark.errors import UsageError
from redpajama_spark.models.fasttext.embeddings import SPARE_COLUMNS, Embeddings, add_features
from redpajama_spark.models.fasttext.layout import LABEL_PREFIX, MAX_NGRAM, Float32s, Header
from redpajama_spark.models.fasttext.vectors import prefetch
from redpajama_spark.models.fasttext.vocabulary import (
    EMPTY_HASH,
    Vocabulary,
    entry_in,
    find_slot,
    first_slot,
    hash_byte,
    hash_word,
    likely_slot,
)
from redpajama_spark.text.buffers import Bytes, Int64s, UInt32s, utf8_buffers
from redpajama_spark.text.byte_masks import between, equal, load_block
from redpajama_spark.text.bytewise import (
    EACH_BYTE,
    load_eight,
    load_prefix,
    packed,
    store_eight,
    trailing_zeros,
)
from redpajama_spark.text.jit import helper, indexes, kernel, routine
from redpajama_spark.text.utf8 import byte_at

_SPACE, _WORD_START, _WORD_END = b" <>"
_END_OF_LINE, _ENDING = packed("</s>"), packed(" </s>   ")
_LABEL_HEAD, _LABEL_TAIL = packed(LABEL_PREFIX), packed(LABEL_PREFIX[-8:])
_LABEL_BYTES = len(LABEL_PREFIX)
_LINE_PADDING = 128
_WORDS_AT_ONCE = 256
_FEATURES_AT_ONCE = 4096
_NGRAM_MULTIPLIER = 116049371


class Ngrams(NamedTuple):
    words: int
    buckets: int
    minn: int
    maxn: int
    word_ngrams: int
    inverse: int
    """Of `buckets`, as a fraction of 64 bits."""


def ngrams_of(header: Header) -> Ngrams:
    inverse = -(-(2**64) // max(header.buckets, 1))
    inverse = (inverse + 2**63) % 2**64 - 2**63  # Kernels take it as signed.
    return Ngrams(
        header.words, header.buckets, header.minn, header.maxn, header.word_ngrams, inverse
    )


class _Scratch(NamedTuple):
    line: Bytes
    """A space, the text, and the end-of-line word."""
    edges: UInt32s
    """Where each word starts in `line`, and where it ends."""
    hashes: UInt32s
    entries: Int64s
    """Those of the words in hand."""
    features: UInt32s
    """Those that wait to be added. One step may take it MAX_NGRAM past _FEATURES_AT_ONCE."""


def embed(
    texts: pa.Array, vocabulary: Vocabulary, ngrams: Ngrams, embeddings: Embeddings, unwrap: bool
) -> tuple[Float32s, Int64s]:
    """Return each text's mean embedding, and how many rows went into it.

    A newline is a space. With `unwrap`, so are the other line breaks of `str.splitlines`.
    """
    data, offsets = utf8_buffers(texts)
    size = int(np.diff(offsets).max(initial=0)) + _LINE_PADDING
    if size >= 2**31:
        raise UsageError("A text of 2 GiB or more cannot be classified. Split it first.")
    scratch = _Scratch(
        line=np.empty(size, np.uint8),
        edges=np.empty(size, np.uint32),
        hashes=np.empty(size // 2, np.uint32),
        entries=np.empty(_WORDS_AT_ONCE, np.int64),
        features=np.empty(_FEATURES_AT_ONCE + MAX_NGRAM + 1, np.uint32),
    )
    totals = np.zeros((len(texts), embeddings.dim + SPARE_COLUMNS), np.float32)
    counts = np.empty(len(texts), np.int64)
    _add_texts(data, offsets, unwrap, vocabulary, ngrams, embeddings, scratch, totals, counts)
    shares = (1 / np.maximum(counts, 1)).astype(np.float32)
    return totals[:, : embeddings.dim] * shares[:, None], counts


@helper
def _copy_line(data: Bytes, start: int, end: int, line: Bytes) -> int:
    """Return the length of the line, which spaces follow."""
    line[0] = _SPACE
    for at in indexes(0, end - start):
        line[at + 1] = data[np.uint64(start) + np.uint64(at)]
    length = end - start + 1
    store_eight(line, length, _ENDING)
    for at in range(length + 8, length + _LINE_PADDING - 8, 8):
        store_eight(line, at, _SPACE * EACH_BYTE)
    return length + 8


@helper
def _blank_line_breaks(line: Bytes, length: int) -> None:
    """Blank those that fastText would take for part of a word: FS, GS, RS, NEL, LS and PS."""
    for at in range(0, length, 64):
        first, second = load_block(line, at), load_block(line, at + 1)
        two = equal(first, 0xC2) & equal(second, 0x85)
        three = equal(first, 0xE2) & equal(second, 0x80)
        three &= between(load_block(line, at + 2), 0xA8, 0xA9)
        breaks = between(first, 0x1C, 0x1E) | two | three
        while breaks:
            bit = trailing_zeros(breaks)
            size = 1 + (two >> bit & 1) + 2 * (three >> bit & 1)
            for inside in indexes(at + bit, at + bit + size):
                line[inside] = _SPACE
            breaks &= breaks - 1


@helper
def _split(line: Bytes, length: int, edges: UInt32s) -> int:
    """Find the edges of the words, and return how many words there are."""
    count, last_gap = 0, 1
    for at in range(0, length, 64):
        block = load_block(line, at)
        gaps = equal(block, 0) | between(block, 0x09, 0x0D) | equal(block, _SPACE)
        changes, last_gap = gaps ^ (gaps << 1 | last_gap), gaps >> 63 & 1
        while changes:
            edges[np.uint64(count)] = at + trailing_zeros(changes)
            count, changes = count + 1, changes & changes - 1
    return count // 2


@helper
def _span(edges: UInt32s, word: int) -> tuple[int, int]:
    return edges[np.uint64(2 * word)] & 0x7FFFFFFF, edges[np.uint64(2 * word + 1)] & 0x7FFFFFFF


@helper
def _looks_like_label(line: Bytes, start: int) -> bool:
    has_head: bool = load_eight(line, start) == _LABEL_HEAD
    return has_head and load_eight(line, start + _LABEL_BYTES - 8) == _LABEL_TAIL


@helper
def _character_ngrams(
    line: Bytes, first: int, start: int, end: int, ngrams: Ngrams, features: UInt32s, count: int
) -> tuple[int, int]:
    """List n-grams of the bracketed word `line[start - 1:end + 1]`, until `features` is full.

    They begin at `first` or later. Return where to go on from, and the new count of features.
    """
    buckets, inverse = ngrams.buckets, ngrams.inverse
    while first <= end and count < _FEATURES_AT_ONCE:
        hashed, at, following = EMPTY_HASH, first, end + 1
        # A bracket alone is no n-gram.
        minn = ngrams.minn if start <= first < end else max(ngrams.minn, 2)
        for size in range(1, ngrams.maxn + 1):
            hashed, at = hash_byte(hashed, byte_at(line, at)), at + 1
            while byte_at(line, at) & 0xC0 == 0x80:
                hashed, at = hash_byte(hashed, byte_at(line, at)), at + 1
            following = min(following, at)
            if size >= minn:
                # The remainder, from the fraction that a division would leave.
                bucket = ((hashed * inverse >> 32 & 0xFFFFFFFF) + 1) * buckets >> 32
                features[np.uint64(count)], count = ngrams.words + bucket, count + 1
            if at > end:
                break
        first = following
    return first, count


@routine
def _look_up(vocabulary: Vocabulary, scratch: _Scratch, first: int, stop: int) -> None:
    """Find the hashes and entries of some words.

    A look-up reads three places in turn. Each pass fetches the next for all the words at once.
    """
    data, starts, slots = vocabulary
    line, edges, hashes, found, _ = scratch
    for word in indexes(first, stop):
        start, end = _span(edges, word)
        hashes[word] = hashed = hash_word(line, start, end)
        found[word % _WORDS_AT_ONCE] = slot = first_slot(slots, hashed)
        prefetch(slots, 4 * slot)
    for word in indexes(first, stop):
        slot = likely_slot(slots, hashes[word] & 0xFFFFFFFF, found[word % _WORDS_AT_ONCE])
        found[word % _WORDS_AT_ONCE] = slot
        prefetch(starts, 4 * entry_in(slots, slot))
    for index in indexes(0, stop - first):
        prefetch(data, starts[max(entry_in(slots, found[index]), 0)])
    for word in indexes(first, stop):
        start, end = _span(edges, word)
        hashed, slot = hashes[word] & 0xFFFFFFFF, found[word % _WORDS_AT_ONCE]
        slot = find_slot(vocabulary, hashed, slot, line, start, end - start)
        found[word % _WORDS_AT_ONCE] = entry_in(slots, slot)


@routine
def _add_words(
    words: int,
    vocabulary: Vocabulary,
    ngrams: Ngrams,
    embeddings: Embeddings,
    scratch: _Scratch,
    total: Float32s,
) -> tuple[int, int]:
    """Add the words up to the first end-of-line word, and their character n-grams.

    Return the number of rows, and of words that are not labels. Their hashes are left in `scratch`.
    """
    line, edges, hashes, entries, features = scratch
    rows = count = kept = 0
    for word in indexes(0, words):
        if word % _WORDS_AT_ONCE == 0:
            _look_up(vocabulary, scratch, word, min(word + _WORDS_AT_ONCE, words))
        (start, end), entry = _span(edges, word), entries[word % _WORDS_AT_ONCE]
        is_last = load_prefix(line, start, end - start) == _END_OF_LINE
        if entry < ngrams.words and not (_looks_like_label(line, start) and entry < 0):
            hashes[np.uint64(kept)], features[np.uint64(count)] = hashes[word], entry
            kept, count = kept + 1, count + (entry >= 0)
            at = end + 1
            if ngrams.maxn and not is_last:
                at, line[start - 1], line[end] = start - 1, _WORD_START, _WORD_END
            while True:
                if count >= _FEATURES_AT_ONCE:
                    rows, count = rows + add_features(embeddings, features, count, total), 0
                if at > end:
                    break
                at, count = _character_ngrams(line, at, start, end, ngrams, features, count)
        if is_last:
            break
    return rows + add_features(embeddings, features, count, total), kept


@helper
def _add_word_ngrams(
    words: int, ngrams: Ngrams, embeddings: Embeddings, scratch: _Scratch, total: Float32s
) -> int:
    hashes, features = scratch.hashes, scratch.features
    rows = count = 0
    for word in indexes(0, words):
        # fastText extends the sign of each hash to 64 bits.
        hashed = np.int64(np.int32(hashes[word]))
        for later in indexes(word + 1, min(word + ngrams.word_ngrams, words)):
            hashed = hashed * _NGRAM_MULTIPLIER + np.int32(hashes[later])
            bucket = np.int64(np.uint64(hashed) % np.uint64(ngrams.buckets))
            features[np.uint64(count)], count = ngrams.words + bucket, count + 1
        if count >= _FEATURES_AT_ONCE or word == words - 1:
            rows, count = rows + add_features(embeddings, features, count, total), 0
    return rows


@kernel
def _add_texts(
    data: Bytes,
    offsets: Int64s,
    unwrap: bool,
    vocabulary: Vocabulary,
    ngrams: Ngrams,
    embeddings: Embeddings,
    scratch: _Scratch,
    totals: Float32s,
    counts: Int64s,
) -> None:
    for text in range(len(totals)):
        length = _copy_line(data, offsets[text], offsets[text + 1], scratch.line)
        if unwrap:
            _blank_line_breaks(scratch.line, length)
        words, total = _split(scratch.line, length, scratch.edges), totals[text]
        counts[text], words = _add_words(words, vocabulary, ngrams, embeddings, scratch, total)
        if ngrams.word_ngrams > 1:
            counts[text] += _add_word_ngrams(words, ngrams, embeddings, scratch, total)
