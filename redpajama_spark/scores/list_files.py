"""Read a list of domains and URLs as editors and spreadsheets save it: plain text, or a table.

Takedowns and block lists share this reader. It passes over no line in silence, except for blank
rows, comments, a header and the title above it.
"""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice

from redpajama_spark.errors import UsageError
from redpajama_spark.models.store import ModelFile
from redpajama_spark.scores.list_addresses import has_path, is_address, is_hosts_line, words_in
from redpajama_spark.scores.list_layout import (
    Layout,
    cells_of,
    is_reason,
    layout_of,
    names_columns,
    parts_of_url,
    starts_with_address,
)
from redpajama_spark.scores.user_files import raw_lines
from redpajama_spark.urls import domain_target, page_names, site_names

_SAMPLED_LINES, _MAX_ROW_LINES = 1000, 200
_HOST = r"(?:[a-z0-9_-]++\.)++[a-z][a-z0-9-]++"
_BARE_ENTRY = rf"(?:https?://)?+{_HOST}(?:/[^\s,;|\"]*+)?+"

_NO_ENTRY = "no domain or URL. Correct or remove it"
_SEVERAL = (
    "more than one domain or URL, and some may be only notes. Put each entry on a line of its "
    "own, or add a header that calls just one column `url` or `domain`"
)
_MISPLACED = "its domain or URL in another column than the other rows. Move or remove it"
_AFTER_TEXT = "text before its domain or URL. Remove the text, or start the line with #"
_TITLE = "text after its domain, and may be a title. Remove the text, or start the line with #"
# These never stop a takedown.
_HEADING = "no entry at its start, and was taken for a heading"
_EMPTY_CELL = "nothing in the column of entries"
_MENTION = "a domain or URL in another column, which was taken for a note"
_ALL_TAKEN = "several domains, and all of them were taken"
_OWN_DOMAIN = "both a URL and its domain, and only the URL was taken"
_BOTH = (
    "a delimiter or a space that may be part of the URL, so both readings were taken. To choose "
    "one, add a header, or write that character as an escape such as %2C"
)
_JOINED = "a delimiter that was taken for part of the URL. If it is not, put the URL in quotes"


class ListReader:
    """Yields each entry with its line number. With `is_strict`, an unclear line is an error."""

    def __init__(self, file: ModelFile, is_strict: bool) -> None:
        self._file, self._is_strict = file, is_strict
        self._layout, self._number, self._line = Layout(), 0, ""
        # By what they have: how many lines, and the first of them.
        self._counts = Counter[str]()
        self._examples: dict[str, str] = {}

    @property
    def left_out(self) -> int:
        return self._counts[_NO_ENTRY]

    @property
    def first_left_out(self) -> str:
        return self._examples[_NO_ENTRY]

    def warnings(self) -> list[str]:
        return [
            f"{self._file.name}, {self._examples[what]} has {what}."
            + f" {count:,} lines are like that." * (count > 1)
            for what, count in self._counts.items()
        ]

    def __iter__(self) -> Iterator[tuple[int, str]]:
        filled = (numbered for numbered in raw_lines(self._file) if numbered[1].strip())
        sample = list(islice(filled, _SAMPLED_LINES))
        self._layout = layout_of(self._file.name, sample)
        lines, put_back = chain(sample, filled), list[tuple[int, str]]()
        simple_line = _simple_line(self._layout)
        for numbered in lines:
            if (simple := simple_line.fullmatch(numbered[1])) and numbered[0] > self._layout.start:
                yield numbered[0], simple[simple.lastindex or 0]
                continue
            put_back.append(numbered)
            while put_back:
                self._number, self._line = put_back.pop(0)
                for address in self._entries(lines, put_back):
                    yield self._number, address

    def _entries(
        self, lines: Iterator[tuple[int, str]], put_back: list[tuple[int, str]]
    ) -> list[str]:
        layout, text = self._layout, self._line.strip()
        is_header = layout.header and self._number == layout.start
        if is_header or layout.is_comment(text) or text.lower().startswith(("sep=", '"sep=')):
            return []
        if is_hosts_line(text):
            return self._in_cell(text)
        if text.startswith('["'):
            with suppress(ValueError, RecursionError):
                return [entry for item in json.loads(text) for entry in self._in_cell(str(item))]
        cells = self._cells(lines, put_back)
        if not "".join(cells).strip() or tuple(cells) == layout.header:
            return []
        if self._number < layout.start:
            if not layout.header and (_mentions_entry(text) or not names_columns(cells)):
                self._remark(_HEADING)
            return []
        return self._in_row(cells)

    def _cells(
        self, lines: Iterator[tuple[int, str]], put_back: list[tuple[int, str]]
    ) -> list[str]:
        """Return the row that starts on this line. A quoted cell may go on over the next lines."""
        taken: list[tuple[int, str]] = []

        def row_lines() -> Iterator[str]:
            yield self._line
            while len(taken) < _MAX_ROW_LINES and (
                numbered := put_back.pop(0) if put_back else next(lines, None)
            ):
                taken.append(numbered)
                yield numbered[1]

        delimiter = self._layout.delimiter
        if self._line.count('"') % 2:
            with suppress(csv.Error):
                return next(
                    csv.reader(row_lines(), delimiter=delimiter, skipinitialspace=True, strict=True)
                )
            # A stray quote must not swallow the rows after it.
            put_back[:0] = taken
        return cells_of(self._line, delimiter)

    def _in_row(self, cells: list[str]) -> list[str]:
        layout = self._layout
        filled = [n for n in layout.columns if n < len(cells) and cells[n].strip()]
        holding = [n for n, cell in enumerate(cells) if starts_with_address(cell)]
        chosen = [n for n in filled if n in holding]
        if not chosen and len(holding) == 1 and self._is_shifted(cells, holding[0], bool(filled)):
            chosen = holding
        if not chosen:
            if filled:
                return self._in_cell(cells[filled[0]])
            is_misplaced = _mentions_entry(" ".join(cells))
            return self._refuse(_MISPLACED) if is_misplaced else self._remark(_EMPTY_CELL)
        # From the right, since joining cells moves those after them.
        found = [self._in_column(cells, column) for column in reversed(chosen)]
        entries = list(chain.from_iterable(reversed(found)))
        if len(chosen) > 1:
            return self._one_of(entries)
        unexplained = range(layout.width if layout.header else 0, len(cells))
        others = [n for n in unexplained if n != chosen[0] and _is_entries(cells[n])]
        return entries + self._beside(cells, others) if others else entries

    def _is_shifted(self, cells: Sequence[str], column: int, is_filled: bool) -> bool:
        """Whether the entry is in `column` because earlier cells are missing, or lack quotes."""
        layout = self._layout
        if is_filled and len(cells) > layout.width and column > layout.columns[0]:
            return True
        is_note = column in layout.text_columns and column > layout.columns[0]
        return not layout.header and not is_note and len(cells) != layout.width

    def _in_column(self, cells: list[str], column: int) -> list[str]:
        """A URL may hold the delimiter and have no quotes. Its parts are joined, in `cells` too."""
        layout = self._layout
        surely, possibly = parts_of_url(cells, column, self._line)
        parts = min(possibly, max(len(cells) - layout.width, 0))
        parts = parts if layout.header else max(parts, surely)
        after = [*cells[column + 1 :], ""]
        if is_reason(after[0]) or after[0] in layout.notes:
            parts = 0
        elif parts > surely and after[parts] not in layout.notes and len(layout.header) != 1:
            self._remark(_JOINED)
        longest = layout.delimiter.join(cells[column : column + possibly + 1])
        cells[column : column + parts + 1] = [layout.delimiter.join(cells[column:][: parts + 1])]
        entries = self._in_cell(cells[column])
        if parts < possibly and not layout.is_sure and not is_reason(after[parts]):
            return self._both(entries, self._in_cell(longest))
        # A spreadsheet that expects another delimiter puts a whole row into one cell.
        if (row := re.fullmatch(r"(.+)[,;|](\w+)", "".join(entries[:1]))) and is_reason(row[2]):
            return self._both(entries, [row[1]])
        return entries

    def _both(self, entries: list[str], other_reading: list[str]) -> list[str]:
        self._remark(_BOTH)
        return entries + other_reading

    def _in_cell(self, cell: str) -> list[str]:
        words = words_in(cell)
        entries = list(filter(is_address, words))
        if not entries:
            # A hosts file also names the machine itself.
            return self._refuse(_NO_ENTRY) if words else []
        is_page = has_path(entries[0])
        if len(entries) == len(words) and all(has_path(entry) == is_page for entry in entries):
            return entries
        if self._layout.header and is_page and "//" not in "".join(words[1:]):
            return self._both(entries[:1], [cell.strip()])
        if self._layout.may_start_with_title and self._number == self._layout.start and not is_page:
            self._refuse(_TITLE)
        if len(entries) > 1 or words[0] != entries[0]:
            self._refuse(_SEVERAL if len(entries) > 1 else _AFTER_TEXT)
        return entries if len(entries) == len(words) else entries[:1]

    def _one_of(self, entries: list[str]) -> list[str]:
        """Choose among the entries of several named columns, such as `url` and `domain`."""
        pages = [entry for entry in entries if "/" in entry]
        sites = {site for url in pages for name in page_names(url) for site in site_names(name)}
        if len(pages) == 1 and all(domain_target(e) in sites for e in entries if e not in pages):
            self._remark(_OWN_DOMAIN)
            return pages
        self._refuse(_SEVERAL)
        return entries

    def _beside(self, cells: Sequence[str], others: Sequence[int]) -> list[str]:
        """Return the entries of columns that no header explains, if they are not notes."""
        layout = self._layout
        if layout.text_columns.issuperset(others):
            return self._remark(_MENTION)
        words = [word for cell in cells for word in words_in(cell)]
        are_alike = all(map(is_address, words)) and len(set(map(has_path, words))) == 1
        if are_alike and layout.is_all_entries and len(words) > 2 and not layout.is_grid:
            self._remark(_ALL_TAKEN)
        else:
            self._refuse(_SEVERAL)
        return [word for n in others for word in words_in(cells[n])] if are_alike else []

    def _refuse(self, what: str) -> list[str]:
        self._remark(what)
        if self._is_strict:
            raise UsageError(f"{self._file.name}, {self._examples[what]} has {what}.")
        return []

    def _remark(self, what: str) -> list[str]:
        self._counts[what] += 1
        self._examples.setdefault(what, f"line {self._number}: {self._line.strip()[:80]!r}")
        return []


def _simple_line(layout: Layout) -> re.Pattern[str]:
    """Match the lines that need no closer look, which in a long list are nearly all."""
    forms = [rf"(?:0\.0\.0\.0|127\.0\.0\.1)[ \t]++({_HOST})", rf"\|\|({_HOST})\^"]
    if layout.columns == (0,):
        forms.insert(0, f"({_BARE_ENTRY})")
    if layout.is_sure and len(layout.columns) == 1:
        mark, before = re.escape(layout.delimiter), layout.columns[0]
        # Without a header, a dot may be that of a domain, and `=` or a first `_` part of the URL.
        cell = rf'[^{mark}"#!\n]*+' if layout.header else r"(?!_)[\w :-]*+"
        after = max(layout.width - before - 1, 0)
        forms.append(f"(?:{cell}{mark}){{{before}}}({_BARE_ENTRY})(?:{mark}{cell}){{{after}}}")
    return re.compile(rf"(?:{'|'.join(forms)})\n?")


def _mentions_entry(text: str) -> bool:
    return any(map(is_address, words_in(text)))


def _is_entries(cell: str) -> bool:
    words = words_in(cell)
    return bool(words) and all(map(is_address, words))
