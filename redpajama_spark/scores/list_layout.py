"""Work out from its first lines whether a list is a table, and which column holds the entries."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from redpajama_spark.scores.list_addresses import (
    has_path,
    is_address,
    is_hosts_line,
    without_comment,
    words_in,
)

Lines = Sequence[tuple[int, str]]
# A URL holds a comma more often than a semicolon, so of equals the earlier one is chosen.
_DELIMITERS = "\t;,|"
_MAX_TITLE_LINES = 30
_COLUMN_NAME = re.compile(
    r"\b(?:ur[li]|(?:hyper)?link|(?:sub)?domain|host(?:name)?|(?:web)?(?:site|page)|fqdn"
    r"|address)e?s?\b"
)
_ABOUT_AN_ENTRY = re.compile(
    r"\b(?:reason|note|comment|title|name of|count|rank|id|type|status|category|date|e ?mail|ip"
    r"|contact|by|refer\w*|report\w*|request\w*|complain\w*|notice|evidence|owner)s?\b"
)
_REASON = re.compile(
    r"spam|scam|abuse|adult|porn|malware|phishing|copyright|dmca|gdpr|privacy|pii|legal|opt.?out",
    re.IGNORECASE,
)
# What follows a delimiter can only be the rest of a URL if it looks like this.
_REST_OF_URL = re.compile(r"^_|[?&]\w+=|jsessionid=|/$|\.(?:s?html?|php|aspx?|jsp)$")


@dataclass(frozen=True)
class Layout:
    delimiter: str = ","
    # How many cells a row has at least. A plain list has one.
    width: int = 1
    # The columns that hold entries. Only a header can name several.
    columns: tuple[int, ...] = (0,)
    header: tuple[str, ...] = ()
    # The line of the header, or else that of the first entry.
    start: int = 0
    # Values that come after the entry in several rows, such as `spam`.
    notes: frozenset[str] = frozenset()
    # Columns in which most cells are text.
    text_columns: frozenset[int] = frozenset()
    # Whether more than the delimiter itself shows that this is a table.
    is_sure: bool = False
    # Whether every cell is an entry, and whether all of several rows have equally many.
    is_all_entries: bool = False
    is_grid: bool = False
    # Whether only the first entry has text after it, as a title that starts with a domain does.
    may_start_with_title: bool = False

    def is_comment(self, line: str) -> bool:
        text = line.strip()
        if text.startswith(";"):
            # In a table, this is a row whose first cell is empty.
            return self.delimiter != ";" or self.width == 1 or _is_comment(text)
        return _is_comment(text)


def layout_of(name: str, lines: Lines) -> Layout:
    """`lines` are the first lines of the file that are not blank."""
    stated = re.fullmatch(r'"?sep=(.)"?[,;]*\r?\n?', lines[0][1], re.I) if lines else None
    lines = lines[1:] if stated else lines
    if with_header := _by_header(lines, stated[1] if stated else _DELIMITERS):
        return with_header
    rows = [row for row in lines if not _is_comment(row[1].strip()) and not is_hosts_line(row[1])]
    delimiter = stated[1] if stated else _delimiter([without_comment(line) for _, line in rows])
    rows = [row for row in rows if delimiter == ";" or not row[1].lstrip().startswith(";")]
    return _by_content(rows, delimiter, bool(stated) or is_table_name(name))


def is_table_name(name: str) -> bool:
    return name.lower().removesuffix(".gz").endswith((".csv", ".tsv"))


def cells_of(line: str, delimiter: str) -> list[str]:
    text = line.rstrip("\r\n")
    if '"' not in text or len(text) > csv.field_size_limit():
        return text.split(delimiter)
    return next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))


def starts_with_address(cell: str) -> bool:
    return any(map(is_address, words_in(cell)[:1]))


def names_columns(cells: Sequence[str]) -> bool:
    return bool(_named_columns(cells))


def is_reason(cell: str) -> bool:
    return bool(_REASON.fullmatch(cell.strip()))


def parts_of_url(cells: Sequence[str], column: int, line: str) -> tuple[int, int]:
    """Return how many cells after `column` surely continue its URL, and how many could."""
    url = cells[column].lstrip()
    surely = possibly = 0
    if has_path(url) and len(url.split()) == 1 and f'"{url}"' not in line:
        for cell in cells[column + 1 :]:
            words = cell.split()
            if not words or cell[0].isspace() or f'"{cell}"' in line or cell.startswith("http"):
                break
            if len(words) > 1 and not _REST_OF_URL.search(words[0]):
                break
            possibly += 1
            surely = possibly if _REST_OF_URL.search(words[0]) else surely
    return surely, possibly


def _is_comment(text: str) -> bool:
    if text.startswith(("#", "!", "//")):
        # `#12,example.org` is a numbered row.
        return not without_comment(text) and not re.match(r"#\d+[,;\t]", text)
    if text.startswith("; "):
        return ";" not in text[1:]
    return text in ("[", "]") or text.lower().startswith(("[adblock", "@@", "```"))


def _by_header(lines: Lines, delimiters: str) -> Layout | None:
    """Take the last line that names a column of entries, above the first entry."""
    found = None
    for place, (number, line) in enumerate(lines[:_MAX_TITLE_LINES]):
        below = [row for _, row in lines[place + 1 :] if not _is_comment(row.strip())]
        delimiter = max(delimiters, key=lambda one: (len(cells_of(line, one)), one == ","))
        cells, is_comment = cells_of(line, delimiter), _is_comment(line.strip())
        if any(map(starts_with_address, cells)):
            if not is_comment:
                break
            continue
        columns = _named_columns(cells)
        rows = [cells_of(row, delimiter) for row in below[:1]] if columns else []
        fits = all(len(row) == len(cells) > 1 for row in rows)
        # Some tools write the header as a comment. A title fits no rows.
        if columns and (fits or not is_comment):
            is_title = len(cells) == 1 and len(cells[0].split()) > 2
            has_entry = any(starts_with_address(c) for row in rows for c in row)
            if not is_title and (has_entry or not below or len(cells[columns[0]].split()) <= 2):
                layout = Layout(delimiter, len(cells), columns, tuple(cells), number, is_sure=True)
                found = _fitted(layout, below)
    return found


def _named_columns(cells: Sequence[str]) -> tuple[int, ...]:
    spaced = (re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", cell).lower() for cell in cells)
    named = {column: name for column, name in enumerate(spaced) if _COLUMN_NAME.search(name)}
    return tuple(c for c, name in named.items() if not _ABOUT_AN_ENTRY.search(name)) or (*named,)


def _fitted(layout: Layout, lines: Sequence[str]) -> Layout | None:
    """Keep the named columns that do hold entries: `Site` may hold names, and `Page` numbers."""
    rows = [cells_of(line, layout.delimiter) for line in lines]
    held = {n for row in rows for n, cell in enumerate(row) if starts_with_address(cell)}
    columns = tuple(column for column in layout.columns if column in held)
    if held and not columns:
        return None
    # A single cell above a table is its title.
    if layout.width == 1 and _by_content(list(enumerate(lines)), _delimiter(lines), False).is_sure:
        return None
    columns = columns or layout.columns
    return replace(layout, columns=columns, notes=_repeated_notes(rows, columns[0], layout.width))


def _delimiter(lines: Sequence[str]) -> str:
    def evidence(delimiter: str) -> tuple[int, int]:
        split = [line for line in lines if len(cells_of(line.rstrip(" "), delimiter)) > 1]
        # Lines that start with a semicolon are comments, unless the others have one too.
        if delimiter == ";" and any(starts_with_address(one) for one in lines if ";" not in one):
            split = [line for line in split if not line.lstrip().startswith(";")]
        # A bar is also Adblock's syntax, and common in URLs.
        if delimiter == "|" and (len(split) < max(len(lines), 2) or "||" in lines[0][:2]):
            split = []
        return len(split), sum(f"{delimiter} " not in line for line in split)

    best = max(_DELIMITERS, key=evidence)
    return best if evidence(best)[0] else ","


def _by_content(lines: Lines, delimiter: str, is_named_table: bool) -> Layout:
    split = [(n, line, cells_of(without_comment(line), delimiter)) for n, line in lines]
    split = [(n, line, row) for n, line, row in split if any(map(starts_with_address, row))]
    if not split:
        return Layout(delimiter)
    entries, texts, widths = Counter[int](), Counter[int](), Counter[int]()
    has_clear_break = False
    for _, line, row in split:
        first = next(n for n, cell in enumerate(row) if starts_with_address(cell))
        surely, possibly = parts_of_url(row, first, line)
        row[first : first + surely + 1] = [delimiter.join(row[first : first + surely + 1])]
        widths[len(row)] += 1
        has_clear_break |= len(row) > 1 + possibly - surely
        for column, cell in enumerate(row):
            (entries if starts_with_address(cell) else texts)[column] += bool(cell.strip())
    column, rows = max(sorted(entries), key=entries.__getitem__), [row for _, _, row in split]
    width = max(sorted(widths), key=widths.__getitem__)
    notes = _repeated_notes(rows, column, max(width, 2))
    is_sure = width > 1 and (has_clear_break or bool(notes) or is_named_table)
    # Rows of a table that people type may lack their last cells.
    width = max(width, column + 1, min(max(widths), 1 + is_named_table))
    has_text = [not all(map(is_address, words_in("".join(row[column:][:1])))) for row in rows]
    return Layout(
        delimiter,
        width,
        (column,),
        start=split[0][0],
        notes=notes,
        text_columns=frozenset(n for n in texts if texts[n] > entries[n]),
        is_sure=is_sure,
        is_all_entries=not texts.total(),
        is_grid=len(widths) == 1 and len(split) > 1,
        may_start_with_title=len(rows) > 1 and has_text[0] and not any(has_text[1:]),
    )


def _repeated_notes(rows: Sequence[Sequence[str]], column: int, width: int) -> frozenset[str]:
    after = Counter(row[column + 1] for row in rows if len(row) == width > column + 1)
    return frozenset(note for note, count in after.items() if count > 1 and not note.isdigit())
