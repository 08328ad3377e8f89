"""Finding the header and the delimiter of a CSV file, which may begin with a title."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from redpajama_spark.decoding import decode_typed, to_utf8_converter
from redpajama_spark.inputs.field_names import FieldNames
from redpajama_spark.inputs.formats.base import FileStart

_DELIMITERS = "\t,;|"
# For a file of one column, in which a comma is text whether or not it is quoted.
NO_DELIMITER = "\x1f"
_MOST_TITLE_ROWS = 30
_QUICK_LOOK = 8 << 10
_USUAL_COLUMNS = {"id", "url", "date", "title", "metadata", "meta"}


@dataclass(frozen=True)
class Header:
    cells: list[str]
    delimiter: str
    last_line: int
    # How many of its cells name fields that we know, if one of them is the text.
    known: int

    @property
    def is_spaced(self) -> bool:
        return len(self.cells) > 1 and all(cell.startswith(" ") for cell in self.cells[1:])

    @cached_property
    def names(self) -> list[str]:
        """The columns' names. Those that are blank or repeated get their column's number."""
        names: dict[str, None] = {}
        for number, cell in enumerate(map(_name_in, self.cells), start=1):
            names[cell if cell and cell not in names else f"{cell or 'column'}_{number}"] = None
        return list(names)


def _name_in(cell: str) -> str:
    # NumPy writes the header as a comment.
    return re.sub(r'^# +|^"|"$', "", cell.strip())


def _body_columns(names: FieldNames) -> set[str]:
    """A dotted name may lead into a cell that holds JSON."""
    return {part for name in names.body for part in (name.lower(), name.lower().split(".")[0])}


def may_have_header(start: FileStart) -> bool:
    """A quick test, which spares nearly every text file the search for a header."""
    head = to_utf8_converter(start.head)(start.head[:_QUICK_LOOK]).decode(errors="replace").lower()
    columns = "|".join(map(re.escape, _body_columns(start.options.names)))
    return bool(re.search(rf'(?:{columns})[ "]*(?:[{_DELIMITERS}]|\r|$)', head, re.MULTILINE))


def header_of(start: FileStart) -> Header | None:
    """Return the row that names the text field, or else the row that looks most like a header."""
    text = decode_typed(to_utf8_converter(start.head)(start.head))
    found = [row for one in _DELIMITERS for row in _candidates(text, one, start.options.names)]
    if not found:
        return None
    best = max(
        found, key=lambda row: (row.known, len(row.cells) > 1, -row.last_line, len(row.cells))
    )
    return best if len(best.cells) > 1 else replace(best, delimiter=NO_DELIMITER)


def _candidates(text: str, delimiter: str, names: FieldNames) -> Iterator[Header]:
    reader, rows = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter), []
    with suppress(csv.Error):
        for cells in itertools.islice(filter(_filled, reader), 2 * _MOST_TITLE_ROWS):
            rows.append((cells, reader.line_num))
    widths = Counter(_filled(cells) for cells, _ in rows)
    usual = max(widths, key=lambda width: (widths[width], width), default=0)
    body = _body_columns(names)
    others = _USUAL_COLUMNS | {name.lower() for name in names if name}
    widest_above, is_guessed = 0, False
    for cells, line in rows[:_MOST_TITLE_ROWS]:
        given, filled = {_name_in(cell).lower() for cell in cells}, _filled(cells)
        known = len(given & (body | others)) if given & body else 0
        # A title has fewer cells than the header. A row of data may have the value `text` too.
        if known > 1 or (known and (filled > widest_above or filled == widest_above == usual == 1)):
            yield Header(cells, delimiter, line, known)
            if filled >= usual:
                return
        elif not is_guessed and filled >= usual:
            is_guessed = True
            yield Header(cells, delimiter, line, 0)
        widest_above = max(widest_above, filled)


def _filled(cells: list[str]) -> int:
    return sum(map(bool, map(str.strip, cells)))
