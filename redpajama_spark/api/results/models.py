"""The result of `models`."""

from collections.abc import Iterator, Mapping
from typing import Any

from redpajama_spark.api.results.base import Fields, Result
from redpajama_spark.text.terminal import byte_size, table


class Models(Result):
    models: list[Fields]
    """For each model or list: its name, path, size, checksum, URL and licence."""
    folders: list[str]
    """Where models are looked for, in order."""

    def lines(self) -> Iterator[str]:
        return _render(vars(self))


def _render(result: Mapping[str, Any]) -> Iterator[str]:
    rows = [("Name", "Size", "Licence", "Where")]
    for row in result["models"]:
        absent = "missing" if row["required"] else "absent"
        size = byte_size(row["bytes"]) if row["path"] else absent
        where = row["path"] or row["url"] or "not published"
        rows.append((row["name"], size, row["licence"] or "", where))
    yield from table(rows, left=4)
    yield f"\nFolders searched, in order: {', '.join(result['folders'])}"
    if any(not row["path"] and not row["required"] for row in result["models"]):
        yield "A run goes on without an absent file, and without the signals that need it."
