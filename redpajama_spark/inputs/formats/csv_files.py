"""CSV and TSV, as spreadsheets and programs save them, and as people type them."""

import csv
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from redpajama_spark.decoding import decode_typed
from redpajama_spark.fetch.download import Readable
from redpajama_spark.inputs.compression import Fault, Piece
from redpajama_spark.inputs.field_names import field_paths
from redpajama_spark.inputs.fields import from_fields, most_values, too_large
from redpajama_spark.inputs.files import Broken
from redpajama_spark.inputs.formats import jsonl
from redpajama_spark.inputs.formats.base import (
    FileStart,
    InputFormat,
    Precedence,
    ReadOptions,
    start_of,
)
from redpajama_spark.inputs.formats.csv_header import (
    NO_DELIMITER,
    Header,
    header_of,
    may_have_header,
)
from redpajama_spark.inputs.lines import encoding_warnings, fault_reject, lines_of
from redpajama_spark.inputs.records import Content, Item, PageWarning, Reject, Skipped

_INVALID = "invalid_csv"
# The module has one limit for the whole process. Ours is `limits.max_record_bytes`.
_NO_FIELD_LIMIT = 2**31 - 1


class _TooLarge(Exception):
    pass


class _Rows:
    """Yields the cells of each row below the header, or its `Reject`.

    Files mix their ways of quoting, so a row that does not parse is tried in the other ways.
    """

    def __init__(self, header: Header, pieces: Iterator[Piece], options: ReadOptions) -> None:
        self.line = 1  # Where the present row begins.
        self.raw = b""
        self._header, self._limits = header, options.limits
        self._most = options.limits.max_record_bytes, most_values(options.limits)
        self._source = lines_of(pieces, options.limits.max_record_bytes)
        self._held: deque[bytes] = deque()  # From `line` on.
        self._used = 0
        self._ran_out = self._has_multiline_cells = False
        usual = {"delimiter": header.delimiter, "skipinitialspace": header.is_spaced}
        # Spark and MySQL escape a quote with a backslash.
        self._dialects: list[dict[str, Any]] = [usual, usual | {"escapechar": "\\"}]

    def __iter__(self) -> Iterator[list[str] | Reject]:
        csv.field_size_limit(_NO_FIELD_LIMIT)
        try:
            while self._held or self._load():
                self._used = 1
                if self.line > self._header.last_line:
                    yield self._next_row()
                for _ in range(self._used):
                    self._held.popleft()
                self.line += self._used
        except Broken as error:
            yield fault_reject(self.line, f"line {self.line}", error.fault)

    def _load(self) -> bool:
        line = next(self._source, None)
        if isinstance(line, Fault):
            raise Broken(line)
        if line is not None:
            self._held.append(line)
        return line is not None

    def _lines(self) -> Iterator[str]:
        """Yield the lines from the row's first on, and count them as used."""
        self._used, self._ran_out, self.raw = 0, False, b""
        size = delimiters = 0
        delimiter, held = self._header.delimiter.encode(), iter(list(self._held))
        most_bytes, most_cells = self._most
        while line := next(held, None) or (self._held[-1] if self._load() else None):
            self._used, size = self._used + 1, size + len(line)
            if size > most_cells:
                delimiters += line.count(delimiter)
            if size > most_bytes or delimiters > most_cells:
                raise _TooLarge
            try:
                text = line.decode()
            except UnicodeDecodeError:
                text, self.raw = decode_typed(line), line
            # Files joined with `cat` have a byte order mark on any line.
            text = text.lstrip("\ufeff")
            yield text.rstrip("\r\n") + "\n" if "\r" in text else text
        self._ran_out = True

    def _next_row(self) -> list[str] | Reject:
        width, too_wide, is_too_large = len(self._header.cells), None, False
        for dialect in self._dialects:
            try:
                cells = next(csv.reader(self._lines(), strict=True, **dialect))
            except csv.Error:
                continue
            except _TooLarge:
                is_too_large = True
                break
            if not any(map(str.strip, cells[width:])):
                self._has_multiline_cells |= self._used > 1
                return cells[:width]
            too_wide = too_wide or (len(cells), self._used)
        is_cut = self._ran_out and not self._held[-1].endswith((b"\n", b"\r"))
        may_be_unquoted = not is_cut or not self._has_multiline_cells
        if may_be_unquoted and (unquoted := self._unquoted()):
            return unquoted
        if is_too_large:
            return self._pass_large_row()
        if too_wide:
            count, self._used = too_wide
            detail = f"{count} cells, not {width}; put a cell that holds the delimiter in quotes"
            return Reject(self.line, None, _INVALID, f"line {self.line}: {detail}")
        if is_cut:
            self._used = len(self._held)
            return fault_reject(self.line, f"line {self.line}", Fault.CUT)
        detail = f"line {self.line}: a quote is not closed, or one inside a cell is not doubled"
        return Reject(self.line, None, _INVALID, detail, damage=True)

    def _unquoted(self) -> list[str] | None:
        """Return the first line's cells if its quotes can only be text, as in most TSV files."""
        header = self._header
        with suppress(_TooLarge):
            line = next(self._lines()).rstrip("\n")
            cells = line.split(header.delimiter)
            closes = all(cell.count('"') % 2 == 0 for cell in cells)
            if len(cells) == len(header.cells) and (
                closes or header.delimiter in ("\t", NO_DELIMITER)
            ):
                return cells
        return None

    def _pass_large_row(self) -> Reject:
        """Drop lines until every quote is closed."""
        reject, quotes = too_large(self.line, "line", self._limits), 0
        while (quotes := quotes + self._held[0].count(b'"')) % 2 and (
            len(self._held) > 1 or self._load()
        ):
            self._held.popleft()
            self.line += 1
        self._used = 1
        return reject


def _items(header: Header, pieces: Iterator[Piece], options: ReadOptions) -> Iterator[Item]:
    rows = _Rows(header, pieces, options)
    for cells in rows:
        if isinstance(cells, Reject):
            yield cells
        elif cells == header.cells or cells == header.names:
            yield Skipped(rows.line)
        elif any(cell.strip(" \t\n\x1a") for cell in cells):
            item = from_fields(rows.line, _fields_in(header, cells), "line", options.names)
            if isinstance(item, Content):
                item.warnings += encoding_warnings(rows.raw, f"line {rows.line}")
                if any(map(str.strip, header.cells[len(cells) :])):
                    item.warnings += ((PageWarning.CELLS, f"line {rows.line}"),)
            yield item


def _fields_in(header: Header, cells: list[str]) -> dict[str, Any]:
    """A spreadsheet saves columns that have neither a name nor a value."""
    named = zip(header.names, header.cells, cells, strict=False)
    return {name: cell for name, title, cell in named if cell or title.strip()}


def _read(file: Readable, options: ReadOptions) -> Iterator[Item]:
    """Yield an item for each row that is not blank, with its first line's number as position."""
    header = header_of(start_of(file, file.uri, options)) or Header([], ",", 0, 0)
    return _items(header, options.pieces(file), options)


def _fields(start: FileStart) -> list[str] | None:
    if (header := header_of(start)) is None:
        return None
    rows = _Rows(header, iter([Piece(start.head)]), start.options)
    samples = [_fields_in(header, cells) for cells in rows if isinstance(cells, list)]
    return field_paths([_fields_in(header, [""] * len(header.cells)), *samples])


def _problem(start: FileStart) -> str | None:
    header = header_of(start)
    has_rows = header and any(_items(header, iter([Piece(start.head)]), start.options))
    return "has a header, but no rows" if start.is_whole and not has_rows else None


def _matches(start: FileStart) -> bool:
    """Spreadsheets save tab-separated files as `.txt`, so a clear header is enough."""
    if start.suffix not in (*CSV.suffixes, "txt", ""):
        return False
    if start.suffix not in CSV.suffixes and not may_have_header(start):
        return False
    if jsonl.is_mostly_jsonl(start) or not (header := header_of(start)):
        return False
    if "\0" in "".join(header.cells):
        return False
    is_clear = header.known > 1 or (header.known and header.delimiter == "\t")
    return start.suffix in CSV.suffixes or bool(is_clear)


CSV = InputFormat(
    kind="csv",
    label="CSV",
    suffixes=("csv", "tsv", "tab", "psv"),
    matches=_matches,
    read=_read,
    fields=_fields,
    problem=_problem,
    precedence=Precedence.DATA,
)
