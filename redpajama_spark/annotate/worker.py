"""The executors' half of annotate: documents in, rows for each wanted table out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from redpajama_spark.config.dedup import MinHashSettings
from redpajama_spark.engine.tasks import Batches
from redpajama_spark.job.progress import Meter
from redpajama_spark.lake.data_files import runs_of
from redpajama_spark.lake.schemas import (
    DOCUMENTS,
    MEASURED_COLUMNS,
    SCORES_PREFIX,
    SIGNALS,
    SIGNATURES,
    Table,
)
from redpajama_spark.models.wordlists import WordLists
from redpajama_spark.scores.scorer import Scorer
from redpajama_spark.text.buffers import pieces

_PART_BYTES = 8 << 20


@dataclass(frozen=True)
class Annotator:
    lists: Mapping[str, WordLists]
    minhash: MinHashSettings
    scorers: Sequence[Scorer]
    meter: Meter

    def inputs(self, tables: Sequence[Table]) -> list[str]:
        """Return the columns of `documents` that filling `tables` reads."""
        needed = {column for table in tables for column in table.schema.names}
        for table in tables:
            needed.update(self._scorer(table).inputs if _holds_scores(table) else MEASURED_COLUMNS)
        return [column for column in DOCUMENTS.schema.names if column in needed]

    def __call__(
        self, batches: Batches, tables: Sequence[Table]
    ) -> Iterator[tuple[Table, pa.RecordBatch]]:
        with self.meter.counting() as count:
            for batch in batches:
                for documents in _parts(batch):
                    yield from self._annotate(documents, tables)
                count(done=len(batch), pages=len(batch))

    def fill(self, batches: Batches, table: Table) -> Batches:
        """Given rows of `table` with `text` and `format`, compute the columns that they lack."""
        with self.meter.counting() as count:
            for batch in batches:
                for stored in _parts(batch):
                    computed = self._measure(stored, stored["language"][0].as_py(), [table])
                    yield _rows_of(table, stored, computed)
                count(done=len(batch), pages=len(batch))

    def _annotate(
        self, documents: pa.RecordBatch, tables: Sequence[Table]
    ) -> Iterator[tuple[Table, pa.RecordBatch]]:
        language = documents["language"][0].as_py()
        measured = None
        for table in tables:
            if _holds_scores(table):
                computed = self._scorer(table)(documents, language)
            else:
                computed = measured = measured or self._measure(documents, language, tables)
            yield table, _rows_of(table, computed, documents)

    def _measure(
        self, documents: pa.RecordBatch, language: str, tables: Sequence[Table]
    ) -> pa.RecordBatch:
        # Imported here so that the driver never loads Numba.
        from redpajama_spark.signals.measure import measure, sign

        is_markdown = np.asarray(documents["format"].is_valid())
        if SIGNALS not in tables:
            return sign(documents["text"], self.minhash, is_markdown)
        lists = self.lists.get(language, WordLists())
        minhash = self.minhash if SIGNATURES in tables else None
        return measure(documents["text"], lists, minhash, language, is_markdown)

    def _scorer(self, table: Table) -> Scorer:
        return next(s for s in self.scorers if SCORES_PREFIX + s.name == table.name)


def _parts(batch: pa.RecordBatch) -> Batches:
    """Yield documents of one language, and so few lines that their signals fit in memory."""
    for run in runs_of(batch, ["language"]):
        has_text, start = "text" in run.schema.names, 0
        for rows in map(len, pieces(run["text"], _PART_BYTES) if has_text else [run]):
            yield run.slice(start, rows)
            start += rows


def _rows_of(table: Table, first: pa.RecordBatch, second: pa.RecordBatch) -> pa.RecordBatch:
    """Take each column of `table` from `first` if that has it, and otherwise from `second`."""
    held = set(first.schema.names)
    columns = [(first if name in held else second)[name] for name in table.schema.names]
    return pa.RecordBatch.from_arrays(columns, schema=table.schema)


def _holds_scores(table: Table) -> bool:
    return table not in (SIGNALS, SIGNATURES)
