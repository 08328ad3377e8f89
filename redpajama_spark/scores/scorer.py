"""What annotate needs from anything that fills a `scores_<name>` table."""

from typing import Protocol

import pyarrow as pa


class Scorer(Protocol):
    """It is sent to executors, so it holds only references to models, and loads them when used."""

    @property
    def name(self) -> str:
        """Its table is `scores_<name>`."""

    @property
    def schema(self) -> pa.Schema:
        """Its own columns, without `id`."""

    @property
    def inputs(self) -> tuple[str, ...]:
        """The columns of `documents` that it reads."""

    @property
    def fingerprint(self) -> str:
        """Changes whenever its values could."""

    def __call__(self, documents: pa.RecordBatch, language: str) -> pa.RecordBatch:
        """Return a row of `schema` for each of the documents, which are all in `language`."""
