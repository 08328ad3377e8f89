"""Share a batch's staged pieces among the tasks that write its files. Nothing is shuffled."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence

from redpajama_spark.lake.schemas import DOCUMENTS, REJECTS
from redpajama_spark.lake.staging import Located, StagedSource

# Before compression, which makes a file about a third of this.
_FILE_BYTES = 256 << 20
# Languages that share a task are held in memory together.
_SHARED_BYTES = 64 << 20
# Fetching and opening a piece takes about as long as writing this many bytes.
_PIECE_BYTES = 48 << 10


def plan_writes(sources: Sequence[StagedSource]) -> dict[str, list[list[Located]]]:
    """Return each table's tasks, the costliest first. A task writes whole files, in order of id.

    Rare languages that follow each other in the alphabet go to one task. They are neighbours in
    the staged files too, so one request fetches them all.
    """
    tables: dict[str, dict[str | None, list[Located]]] = defaultdict(lambda: defaultdict(list))
    for source in sorted(sources, key=lambda source: source.id_prefix):
        for piece in source.pieces:
            table = piece.table or (DOCUMENTS.name if piece.language else REJECTS.name)
            tables[table][piece.language].append((piece.file or source.file, piece))
    return {
        table: sorted(_tasks([languages[c] for c in sorted(languages, key=str)]), key=cost)[::-1]
        for table, languages in tables.items()
    }


def cost(pieces: Sequence[Located]) -> int:
    return _raw_bytes(pieces) + _PIECE_BYTES * len(pieces)


def _tasks(languages: Sequence[list[Located]]) -> Iterator[list[Located]]:
    shared: list[Located] = []
    size = 0
    for pieces in languages:
        raw = _raw_bytes(pieces)
        if raw > _SHARED_BYTES:
            yield from _cut_into_files(pieces, raw)
            continue
        if shared and (size + raw > _SHARED_BYTES or len(shared) * _PIECE_BYTES > _FILE_BYTES):
            yield shared
            shared, size = [], 0
        shared += pieces
        size += raw
    if shared:
        yield shared


def _raw_bytes(pieces: Sequence[Located]) -> int:
    return sum(piece.raw_bytes for _, piece in pieces)


def _cut_into_files(pieces: Sequence[Located], raw: int) -> Iterator[list[Located]]:
    count = raw // _FILE_BYTES + 1
    ends = itertools.accumulate(piece.raw_bytes for _, piece in pieces)
    for _, file in itertools.groupby(pieces, lambda _: next(ends) * count // (raw + 1)):
        yield list(file)
