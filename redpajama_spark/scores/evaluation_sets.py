"""Read the items of an evaluation set: Parquet, JSON, or a text file with one on each line."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa

from redpajama_spark.errors import UsageError
from redpajama_spark.models.store import ModelFile
from redpajama_spark.parquet import MAGIC, open_parquet
from redpajama_spark.scores.user_files import lines_of

_ROWS_AT_A_TIME = 256


def items_in(file: ModelFile, fields: Sequence[str]) -> Iterator[list[str]]:
    """Yield the texts of each item: a row, a line of text or of JSON, or an array's element."""
    wanted = {field.lower() for field in fields}
    return (list(_strings(item, wanted)) for item in _items(file))


def _items(file: ModelFile) -> Iterator[Any]:
    with file.local_path().open("rb") as stream:
        if stream.read(len(MAGIC)) == MAGIC:
            return _parquet_rows(file)
    first = next((line for _, line in lines_of(file)), "")
    name = file.name.lower().removesuffix(".gz")
    is_json = name.endswith((".json", ".jsonl", ".ndjson")) or first == "[" or _is_json(first)
    return _json_values(file, first) if is_json else (line for _, line in lines_of(file))


def _parquet_rows(file: ModelFile) -> Iterator[Any]:
    try:
        with file.local_path().open("rb") as stream:
            table = open_parquet(stream)
            # Other columns hold no text, and some, such as images, are large.
            columns = [field.name for field in table.schema_arrow if "string" in str(field.type)]
            for batch in table.iter_batches(_ROWS_AT_A_TIME, columns=columns):
                yield from batch.to_pylist()
    except (OSError, ValueError, pa.ArrowException) as error:
        raise UsageError(f"{file.name} is damaged Parquet ({error}). Fetch it again.") from error


def _is_json(line: str) -> bool:
    with suppress(ValueError, RecursionError):
        return isinstance(json.loads(line), dict | list)
    return False


def _json_values(file: ModelFile, first: str) -> Iterator[Any]:
    if first.startswith("[") or not _is_json(first):
        with suppress(ValueError, RecursionError):
            whole = json.loads("\n".join(line for _, line in lines_of(file)))
            yield from whole if isinstance(whole, list) else [whole]
            return
    for number, line in lines_of(file):
        try:
            yield json.loads(line, strict=False)
        except (ValueError, RecursionError) as error:
            # Skipping it would let its item into the corpus unnoticed.
            raise UsageError(
                f"{file.name}, line {number} is not JSON ({error}). Mend or remove the line."
            ) from error


def _strings(item: Any, fields: set[str]) -> Iterator[str]:
    """Yield the strings at any depth under one of `fields`, or all if there are none."""
    pending = [(item, not fields or not isinstance(item, dict))]
    while pending:
        value, chosen = pending.pop()
        if isinstance(value, dict):
            pending += [(inner, chosen or key.lower() in fields) for key, inner in value.items()]
        elif isinstance(value, list | tuple):
            pending += [(inner, chosen) for inner in value]
        elif chosen and isinstance(value, str):
            yield value
