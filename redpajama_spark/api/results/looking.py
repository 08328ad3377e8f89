"""The results of `sample`, and of `sql` as the command line prints them."""

import math
from collections.abc import Iterator
from datetime import date, time
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from redpajama_spark.api.results.base import Fields, Result
from redpajama_spark.text.terminal import clipped, plural, table

if TYPE_CHECKING:
    import pyarrow as pa

_CELL_CHARS = 300
_PAGE_LINES, _LINE_CHARS = 12, 300


class Sample(Result):
    corpus: Fields | None
    """The version or release that the verdicts are about."""
    matching: int
    """How many pages meet the conditions."""
    pages: list[Fields]
    """Each has `id`, `url`, `title`, `snapshot`, `language`, `kept`, `dropped_by` and `text`."""

    def lines(self) -> Iterator[str]:
        where = f", in {self.corpus['label']}" if self.corpus else ""
        if not self.pages:
            yield f"No page meets the conditions{where}."
            return
        yield f"{len(self.pages):,} of {plural(self.matching, 'page')}{where}"
        for page in self.pages:
            reason = f"dropped by {page['dropped_by']}" if page["dropped_by"] else "not built"
            yield ""
            yield clipped(page["url"] or "(no URL)", 2000)
            yield f"{page['id']}, {page['language']}, {'kept' if page['kept'] else reason}"
            lines = [line for line in page["text"].splitlines() if line.strip()]
            # The bar keeps a page's text from passing for ours.
            yield from (f"  | {clipped(line, _LINE_CHARS)}" for line in lines[:_PAGE_LINES])
            if len(lines) > _PAGE_LINES:
                yield f"  ({plural(len(lines) - _PAGE_LINES, 'more line')}; --json has all)"


class QueryRows(Result):
    rows: list[Fields]

    def __init__(self, rows: "pa.Table") -> None:
        names: list[str] = []
        for name in rows.schema.names:
            while name in names:
                name += "_"
            names.append(name)
        super().__init__({"rows": _plain(rows.rename_columns(names).to_pylist())})

    def lines(self) -> Iterator[str]:
        if self.rows:
            first = self.rows[0]
            numeric = [_is_number(first[name]) for name in first]
            left = max(
                (place + 1 for place, is_number in enumerate(numeric) if not is_number), default=0
            )
            cells = ([_cell(value) for value in row.values()] for row in self.rows)
            yield from table([list(map(_cell, first)), *cells], left)
        yield f"({plural(len(self.rows), 'row')})"


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _cell(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return f"{value:.10g}" if isinstance(value, float) else clipped(str(value), _CELL_CHARS)


def _plain(value: Any) -> Any:
    """Return `value` in the types that JSON has."""
    if isinstance(value, dict):
        return {key: _plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, date | time):
        return value.isoformat()
    return (
        float(value)
        if isinstance(value, Decimal)
        else value.hex()
        if isinstance(value, bytes)
        else value
    )
