"""The `ccnet_*` signals that describe what line dedup did to a document."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import pyarrow as pa
import pyarrow.compute as pc

from redpajama_spark.scores.column_scorer import ColumnScorer
from redpajama_spark.scores.columns import CCNET_COLUMNS
from redpajama_spark.scores.kind import Kind


@dataclass(frozen=True)
class CCNetScorer(ColumnScorer):
    inputs: ClassVar[tuple[str, ...]] = ("text", "metadata", "language_score")

    def depends_on(self) -> Any:
        return None

    def score(self, documents: pa.RecordBatch, language: str) -> Sequence[Any]:
        text, metadata = documents["text"], documents["metadata"]
        return [
            pc.utf8_length(text),
            _count(metadata, "original_length"),
            pc.add(pc.count_substring(text, "\n"), 1),
            _count(metadata, "original_nlines"),
            documents["language_score"],
        ]


def _count(metadata: pa.Array, key: str) -> pa.Array:
    """Read one number from the JSON `metadata`, without parsing its long list of line ids."""
    # Inside a JSON string the quotes would be escaped, so only a key can match.
    found = pc.extract_regex(metadata, rf'[{{,]\s*"{key}":\s*(?P<count>\d{{1,9}})\s*[,}}]')
    return pc.struct_field(found, [0])


KIND = Kind(lambda entry, store: CCNetScorer(CCNET_COLUMNS))
