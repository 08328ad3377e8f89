"""The records of one WARC file that an index chose, and the requests that fetch them."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from redpajama_spark.text.terminal import byte_size, plural

# Reading through a longer gap takes more time than another request.
_LONGEST_GAP = 256 << 10
_REQUEST_BYTES = 2 << 20


@dataclass(frozen=True, eq=False)
class Selection:
    # A row for each record, with its offset and length, in the order of the file.
    records: NDArray[np.int64]

    @classmethod
    def of(cls, offsets: ArrayLike, lengths: ArrayLike) -> "Selection":
        """An index may list a record twice."""
        unique, first = np.unique(np.asarray(offsets, np.int64), return_index=True)
        return cls(np.column_stack([unique, np.asarray(lengths, np.int64)[first]]))

    def __len__(self) -> int:
        return len(self.records)

    @property
    def bytes(self) -> int:
        return int(self.records[:, 1].sum())

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.records[:, 0].astype("<i8").tobytes()).hexdigest()[:16]

    def without(self, offsets: ArrayLike) -> "Selection":
        return Selection(self.records[~np.isin(self.records[:, 0], offsets)])

    def requests(self) -> Iterator[NDArray[np.int64]]:
        """Yield the records of each request."""
        return iter(np.split(self.records, self._later_requests()) if len(self) else [])

    @property
    def request_count(self) -> int:
        return len(self._later_requests()) + bool(len(self))

    def _later_requests(self) -> NDArray[np.intp]:
        """A gap is fetched only before a record as long as itself, so at most half is waste."""
        offsets, lengths = self.records.T
        gaps = offsets[1:] - (offsets + lengths)[:-1]
        is_far = (gaps < 0) | (gaps > np.minimum(lengths[1:], _LONGEST_GAP))
        is_large = lengths > _REQUEST_BYTES
        is_full = np.diff(offsets // _REQUEST_BYTES) > 0
        return np.flatnonzero(is_far | is_full | is_large[1:] | is_large[:-1]) + 1


def totals(selections: Iterable[Selection | None]) -> dict[str, int] | None:
    """Return what is to be fetched; None if whole files are."""
    chosen = [one for one in selections if one is not None]
    if not chosen:
        return None
    return {
        "files": len(chosen),
        "records": sum(map(len, chosen)),
        "bytes": sum(one.bytes for one in chosen),
        "requests": sum(one.request_count for one in chosen),
    }


def describe_totals(chosen: Mapping[str, int]) -> str:
    records, requests = plural(chosen["records"], "record"), plural(chosen["requests"], "request")
    return f"{records} of {byte_size(chosen['bytes'])} to fetch, in {requests}"
