"""A fastText classifier that gives the library's predictions, without the library."""

import mmap
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pyarrow as pa

from redpajama_spark.models.fasttext.embeddings import Embeddings, embeddings_of
from redpajama_spark.models.fasttext.features import embed, ngrams_of
from redpajama_spark.models.fasttext.layout import Float32s, damaged, read_layout
from redpajama_spark.models.fasttext.output import Output, output_of, predict
from redpajama_spark.models.fasttext.projection import MAX_PROJECTED_ROWS, projected
from redpajama_spark.models.fasttext.vocabulary import index_vocabulary
from redpajama_spark.text.buffers import Int64s

# Bounds the memory for embeddings and probabilities, which matters with thousands of labels.
_FLOATS_AT_ONCE = 1 << 20


class Classifier:
    """Texts are Arrow arrays of valid UTF-8, and a null is an empty text.

    Each text is one line, in which a newline is a space. With `unwrap`, so are all the line breaks
    of `str.splitlines`. As in fastText, the word `</s>` ends a text, and labels in it are skipped.
    """

    def __init__(self, contents: bytes | mmap.mmap, name: str) -> None:
        if isinstance(contents, mmap.mmap):
            _ask_for_huge_pages(contents)
        layout = read_layout(contents, name)
        self.labels, self._name = layout.labels, name
        self._vocabulary, self._ngrams = index_vocabulary(layout), ngrams_of(layout.header)
        self._weights = embeddings_of(layout), output_of(layout)
        self._projected = projected(layout, *self._weights)

    def likeliest(
        self, texts: pa.Array, unwrap: bool = False
    ) -> tuple[list[str | None], list[float]]:
        """Return each text's top label and its probability; None and 0 if it has no feature."""
        labels: list[str | None] = []
        scores: list[float] = []
        for tops, chances in self._predict(texts, unwrap, only_top=True):
            labels += [self.labels[top] if top >= 0 else None for top in tops.tolist()]
            scores += np.where(tops >= 0, chances[np.arange(len(tops)), tops], 0).tolist()
        return labels, scores

    def probabilities(self, texts: pa.Array, unwrap: bool = False) -> Iterator[Float32s | None]:
        """Yield each text's probabilities in the order of `labels`; None if it has no feature."""
        for tops, chances in self._predict(texts, unwrap, only_top=False):
            for top, row in zip(tops.tolist(), chances, strict=True):
                yield row if top >= 0 else None

    def _predict(
        self, texts: pa.Array, unwrap: bool, only_top: bool
    ) -> Iterator[tuple[Int64s, Float32s]]:
        step = _FLOATS_AT_ONCE // (len(self.labels) + self._weights[0].dim) + 1
        for first in range(0, len(texts), step):
            some = texts.slice(first, step)
            weights = self._projected or self._weights
            tops, chances, rows = self._predict_with(*weights, some, unwrap, only_top)
            if self._projected and (are_long := rows > MAX_PROJECTED_ROWS).any():
                tops[are_long], chances[are_long], _ = self._predict_with(
                    *self._weights, some.filter(pa.array(are_long)), unwrap, only_top
                )
            yield tops, chances

    def _predict_with(
        self, embeddings: Embeddings, output: Output, texts: pa.Array, unwrap: bool, only_top: bool
    ) -> tuple[Int64s, Float32s, Int64s]:
        with np.errstate(all="ignore"):
            means, rows = embed(texts, self._vocabulary, self._ngrams, embeddings, unwrap)
            tops, chances = predict(output, means, only_top)
        if not (np.isfinite(means).all() and np.isfinite(chances).all()):
            raise damaged(self._name, "some of its weights are not numbers")
        return np.where(rows > 0, tops, -1), chances, rows


def _ask_for_huge_pages(contents: mmap.mmap) -> None:
    """Rows are read at random. With this, Linux reads and maps the file 2 MB at a time."""
    with suppress(AttributeError, OSError):
        contents.madvise(mmap.MADV_HUGEPAGE)
