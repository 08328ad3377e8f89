"""DSIR importance weights (Xie et al. 2023): how much a text resembles reference texts."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from redpajama_spark.config.models import ModelEntry
from redpajama_spark.errors import UsageError
from redpajama_spark.models.store import ModelFile, ModelStore
from redpajama_spark.scores.column_scorer import ColumnScorer, ModelsByLanguage
from redpajama_spark.scores.columns import dsir_columns
from redpajama_spark.scores.kind import Entry, Kind

BUCKETS = 10_000
# The counts depend on the hash function, so a model file records which one made it.
_FORMAT = "redpajama-spark-dsir-1"
_FLOOR = 1e-8


@dataclass(frozen=True)
class Counts:
    """A histogram of the hashes of a corpus's runs, and of pairs of runs.

    A run is a word or a stretch of punctuation, as in `signals.raw_words`.
    """

    buckets: NDArray[np.int64]
    mean_runs: float

    def log_shares(self) -> NDArray[np.float64]:
        # Adding one keeps a small corpus's empty buckets from deciding every score.
        smoothed = self.buckets + 1.0
        return np.asarray(np.log(smoothed / smoothed.sum()))

    def log_length_chance(self, runs: NDArray[np.int64]) -> NDArray[np.float64]:
        from scipy.special import gammaln, xlogy

        poisson = np.exp(xlogy(runs, self.mean_runs) - self.mean_runs - gammaln(runs + 1))
        return np.asarray(np.log(poisson + _FLOOR))


@dataclass(frozen=True)
class DsirModel:
    reference: Counts
    crawl: Counts

    def importance(self, texts: pa.Array) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return each text's log importance weight, without and with the length correction."""
        weights = self.reference.log_shares() - self.crawl.log_shares()
        sums, lengths = [], []
        for buckets, runs in _features(texts):
            rows = np.repeat(np.arange(len(runs)), np.maximum(2 * runs - 1, 0))
            sums.append(np.bincount(rows, weights[buckets], len(runs)))
            lengths.append(runs)
        plain, runs = np.concatenate(sums).astype(np.float64), np.concatenate(lengths)
        correction = self.reference.log_length_chance(runs) - self.crawl.log_length_chance(runs)
        return plain.round(8), (plain + correction).round(8)

    def to_json(self) -> bytes:
        corpora = {
            name: {"mean_runs": counts.mean_runs, "buckets": counts.buckets.tolist()}
            for name, counts in (("reference", self.reference), ("crawl", self.crawl))
        }
        return json.dumps({"format": _FORMAT, **corpora}).encode()


@dataclass(frozen=True)
class DsirScorer(ColumnScorer):
    models: ModelsByLanguage

    def __post_init__(self) -> None:
        for file in self.models.values():
            _load(file)

    def depends_on(self) -> Any:
        return self.models.checksums()

    def score(self, documents: pa.RecordBatch, language: str) -> Sequence[Any] | None:
        file = self.models.for_language(language)
        if file is None:
            return None
        texts = documents["text"]
        empty = pc.binary_length(texts).fill_null(0).to_numpy() == 0
        return [pa.array(weights, mask=empty) for weights in _load(file).importance(texts)]


def count_features(batches: Iterable[pa.Array]) -> Counts:
    totals, texts, total_runs = np.zeros(BUCKETS, np.int64), 0, 0
    for batch in batches:
        for buckets, runs in _features(batch):
            totals += np.bincount(buckets, minlength=BUCKETS)
            texts, total_runs = texts + len(runs), total_runs + int(runs.sum())
    return Counts(totals, total_runs / max(texts, 1))


def _features(texts: pa.Array) -> Iterator[tuple[NDArray[np.int32], NDArray[np.int64]]]:
    # Imported here, so that the driver of a lake with nothing new never loads Numba.
    from redpajama_spark.text.buffers import pieces, utf8_buffers
    from redpajama_spark.text.run_features import run_features

    return (run_features(*utf8_buffers(piece), BUCKETS) for piece in pieces(texts))


@cache
def _load(file: ModelFile) -> DsirModel:
    try:
        with file.local_path().open("rb") as stream:
            stored = json.loads(stream.read(1 << 20))
        if stored["format"] != _FORMAT:
            raise ValueError(stored["format"])
        corpora = [
            Counts(np.array(part["buckets"], np.int64).reshape(BUCKETS), float(part["mean_runs"]))
            for part in (stored["reference"], stored["crawl"])
        ]
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise UsageError(
            f"'{file.name}' is not a DSIR model of ours. Make one with `redpajama-spark train "
            "dsir`; counts from other tools use another hash."
        ) from error
    return DsirModel(*corpora)


def _scorer(entry: Entry, store: ModelStore) -> DsirScorer | None:
    models = ModelsByLanguage.find(entry.value, store)
    return DsirScorer(dsir_columns(entry.name), models) if models else None


KIND = Kind(_scorer, dsir_columns, ModelEntry.required_files)
