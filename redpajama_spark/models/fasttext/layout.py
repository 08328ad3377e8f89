"""Reads and checks a `.bin` or `.ftz` file. Kernels trust the sizes and indexes that pass here.

It needs no kernel, and of a large file it reads little but the vocabulary. So the driver can check
a model without holding gigabytes of weights.
"""

import math
import mmap
import re
import struct
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from redpajama_spark.errors import UsageError
from redpajama_spark.models.cache import LARGE_BYTES

Float32s = NDArray[np.float32]

LABEL_PREFIX = "__label__"
MAGIC = 793712314
SUPERVISED = 3
# After each word come a zero byte, its count, and whether it is a label.
ENTRY_TAIL = 10
CENTROIDS = 256
# fastText itself stops at 30 million entries.
ENTRY_BITS = 25
# Anything longer is taken for damage. It would make the time for a text quadratic.
MAX_NGRAM = 1000
# fastText takes this count to mean infinity.
_MAX_COUNT = 10**15
_WORDS_AT_ONCE = 4096


class Loss(IntEnum):
    HIERARCHICAL_SOFTMAX = 1
    NEGATIVE_SAMPLING = 2
    SOFTMAX = 3
    ONE_VS_ALL = 4


class Header(NamedTuple):
    magic: int
    version: int
    dim: int
    word_ngrams: int
    loss: int
    model: int
    buckets: int
    minn: int
    maxn: int
    entries: int
    words: int
    labels: int
    kept_buckets: int
    """Negative unless the model is pruned."""


# It skips the settings that only training uses.
HEADER = struct.Struct("<3i16x6i12x3i8xq")


@dataclass(frozen=True)
class QuantizedMatrix:
    """Part `p` of row `r` is `centroids[p][codes[r, p]]`, times `norms[norm_codes[r]]` if any."""

    codes: NDArray[np.uint8]
    centroids: list[Float32s]
    norm_codes: NDArray[np.uint8]
    norms: Float32s

    def directions(self) -> Float32s:
        return np.hstack([part[self.codes[:, at]] for at, part in enumerate(self.centroids)])

    def scales(self) -> Float32s:
        if len(self.norm_codes):
            return self.norms[self.norm_codes]
        return np.ones(len(self.codes), np.float32)


@dataclass(frozen=True)
class Layout:
    """The parts of a file. The arrays are views of it."""

    header: Header
    vocabulary: NDArray[np.uint8]
    labels: tuple[str, ...]
    label_counts: tuple[int, ...]
    kept_buckets: NDArray[np.int32]
    """Pairs of a bucket and its row, counted from the end of the words' rows."""
    input: Float32s | QuantizedMatrix
    output: Float32s | QuantizedMatrix


def contents_of(path: Path) -> bytes | mmap.mmap:
    if path.stat().st_size < LARGE_BYTES:
        return path.read_bytes()
    with path.open("rb") as stream:
        return mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)


def damaged(name: str, reason: object) -> UsageError:
    return UsageError(
        f"'{name}' is not a whole fastText classifier: {reason}. Fetch or train it again."
    )


def read_layout(contents: bytes | mmap.mmap, name: str) -> Layout:
    try:
        return _Reader(contents).layout()
    except ValueError as error:
        raise damaged(name, error) from error


def _check(holds: Any, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)


def _checked(header: Header) -> Header:
    _check(header.magic == MAGIC, "it is another kind of file")
    _check(header.version in (11, 12), f"its format has version {header.version}, not 11 or 12")
    _check(header.model == SUPERVISED, "it holds word vectors, and was not trained on labels")
    if header.version == 11:  # Its classifiers have no character n-grams, whatever they say.
        header = header._replace(maxn=0)
    has_ngrams = header.maxn > 0 or header.word_ngrams > 1
    _check(
        header.dim > 0
        and header.loss in tuple(Loss)
        and min(header.minn, header.maxn, header.words) >= 0
        and max(header.maxn, header.word_ngrams) <= MAX_NGRAM
        and has_ngrams <= header.buckets < 2**31 - header.words
        and header.words < header.words + header.labels == header.entries < 2**ENTRY_BITS,
        "its settings are impossible",
    )
    return header


class _Reader:
    def __init__(self, contents: bytes | mmap.mmap) -> None:
        self._contents, self._at = contents, 0

    def layout(self) -> Layout:
        header = _checked(Header(*self._numbers(HEADER.format)))
        self._skip_words(header.words)
        labels, counts = zip(*(self._label() for _ in range(header.labels)), strict=True)
        _check(min(counts) >= 0 and sum(counts) < _MAX_COUNT, "its labels' counts are impossible")
        _check(self._at < 2**32, "its vocabulary takes over 4 GB")
        vocabulary = np.frombuffer(self._contents, np.uint8, self._at - HEADER.size, HEADER.size)
        is_pruned = header.kept_buckets >= 0
        kept = self._array(np.int32, max(header.kept_buckets, 0), 2)
        (is_quantized,) = self._numbers("<?")
        _check(
            (is_quantized or not is_pruned)
            and ((kept >= 0) & (kept < (header.buckets, len(kept)))).all()
            and len(np.unique(kept[:, 0])) == len(kept),
            "its list of n-grams is damaged",
        )
        rows = header.words + (len(kept) if is_pruned else header.buckets)
        input_ = (self._quantized if is_quantized else self._dense)(rows, header.dim)
        is_quantized &= self._numbers("<?")[0]
        output = (self._quantized if is_quantized else self._dense)(header.labels, header.dim)
        return Layout(header, vocabulary, labels, counts, kept, input_, output)

    def _skip_words(self, count: int) -> None:
        # One match of millions of repeats would keep a place to backtrack to for each.
        for done in range(0, count, _WORDS_AT_ONCE):
            self._entries(rb"(?:[^\0]*\0.{8}\0){%d}" % min(count - done, _WORDS_AT_ONCE))

    def _label(self) -> tuple[str, int]:
        name, count = self._entries(rb"([^\0]*)\0(.{8})\x01").groups()
        return name.decode(), int.from_bytes(count, "little", signed=True)

    def _entries(self, pattern: bytes) -> re.Match[bytes]:
        found = re.compile(pattern, re.DOTALL).match(self._contents, self._at)
        if found is None:
            raise ValueError("its vocabulary is cut short or damaged")
        self._at = found.end()
        return found

    def _dense(self, rows: int, dim: int) -> Float32s:
        _check(self._numbers("<2q") == (rows, dim), "its weights have the wrong shape")
        return self._array(np.float32, rows, dim)

    def _quantized(self, rows: int, dim: int) -> QuantizedMatrix:
        has_norms, *shape, code_bytes = self._numbers("<?2qi")
        _check(shape == [rows, dim] and code_bytes >= 0, "its weights have the wrong shape")
        codes, centroids = self._array(np.uint8, code_bytes), self._centroids(dim)
        _check(code_bytes == rows * len(centroids), "its weights have the wrong shape")
        norm_codes = self._array(np.uint8, rows if has_norms else 0)
        norms = self._centroids(1)[0].ravel() if has_norms else np.ones(0, np.float32)
        return QuantizedMatrix(codes.reshape(rows, len(centroids)), centroids, norm_codes, norms)

    def _centroids(self, dim: int) -> list[Float32s]:
        stated_dim, parts, width, last_width = self._numbers("<4i")
        _check(
            0 < last_width <= width and parts > 0 and (parts - 1) * width + last_width == dim,
            "its quantizer is damaged",
        )
        _check(stated_dim == dim, "its quantizer is damaged")
        all_but_last = self._array(np.float32, parts - 1, CENTROIDS, width)
        return [*all_but_last, self._array(np.float32, CENTROIDS, last_width)]

    def _numbers(self, form: str) -> tuple[Any, ...]:
        return struct.unpack_from(form, self._contents, self._advance(struct.calcsize(form)))

    def _array(self, dtype: Any, *shape: int) -> NDArray[Any]:
        size = math.prod(shape)
        start = self._advance(size * np.dtype(dtype).itemsize)
        return np.frombuffer(self._contents, dtype, size, start).reshape(shape)

    def _advance(self, size: int) -> int:
        _check(self._at + size <= len(self._contents), "it is cut short")
        self._at += size
        return self._at - size
