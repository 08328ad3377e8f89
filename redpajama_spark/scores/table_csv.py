"""Read a CSV file of values by key, as people and spreadsheets save one."""

import csv
import gzip
import itertools
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any, NamedTuple, cast

from redpajama_spark.decoding import typed_lines
from redpajama_spark.errors import UsageError, did_you_mean
from redpajama_spark.scores.value_types import column_suffix

_DELIMITERS = ",;\t|"
_MAX_TITLE_LINES = 30
_MAX_LINE_CHARS = 1 << 20
_NULLS = {"", "-", "na", "n/a", "#n/a", "nan", "null", "none"}
_BOOLEANS = {"true": True, "false": False}
_ANY_BOOLEAN = _BOOLEANS | {"1": True, "0": False, "yes": True, "no": False}
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|[-+]?inf", re.IGNORECASE | re.ASCII)
# A code such as 00123 or a long id would be spoiled as a number.
_CODE = re.compile(r"0\d+|\d{16,}")
_LIKE_A_NUMBER = re.compile(r"""[-+−($€£'="\s]*[.,]?\d[\d.,'’\s]*[-%$€£)"\s]*""")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
# A column's type, or this for numbers such as 0,5.
DECIMAL_COMMA = "double with a decimal comma"


class CsvFile(NamedTuple):
    header: list[str]
    # Each row's line number, and a cell for each name of the header.
    rows: Iterator[tuple[int, list[str]]]


@contextmanager
def open_csv(stream: IO[bytes], name: str, key: str) -> Iterator[CsvFile]:
    """The header is the first line with a cell called `key`. Names come as `column_suffix`es."""
    is_gzip = stream.read(2) == b"\x1f\x8b"
    stream.seek(0)
    try:
        unpacked = cast(IO[bytes], gzip.GzipFile(fileobj=stream)) if is_gzip else stream
        lines = typed_lines(unpacked, _MAX_LINE_CHARS)
        start, delimiter, header = _find_header(lines, name, key)
        yield CsvFile(header, _rows(lines, name, start, delimiter, header, key))
    except (UnicodeError, EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise UsageError(f"{name} is not whole text ({error}). Save it again as CSV.") from error


def _find_header(lines: Iterator[str], name: str, key: str) -> tuple[int, str, list[str]]:
    seen: list[str] = []
    for number, line in enumerate(itertools.islice(lines, _MAX_TITLE_LINES), 1):
        if "\0" in line:
            raise UsageError(f"{name} is not text. Save it as CSV or Parquet.")
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True))
            names = list(map(column_suffix, cells))
            if key in names and sum(map(bool, names)) > 1:
                return number, delimiter, names
            seen += names if len(names) > 1 else []
    found = f" Its first cells are: {', '.join(seen[:10])[:300]}." if seen else ""
    raise UsageError(
        f"{name} has no header with the column '{key}' and another.{found} Add a header, or name "
        f"the key's column with `column`.{did_you_mean(key, seen)}"
    )


def _rows(
    lines: Iterator[str], name: str, start: int, delimiter: str, header: list[str], key: str
) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    width, place = len(header), header.index(key)
    try:
        for row in reader:
            cells, number = [cell.strip() for cell in row], start + reader.line_num
            is_comment = bool(cells) and cells[0].startswith("#") and not any(cells[1:])
            if not any(cells) or is_comment:
                continue
            if any(cells[width:]):
                raise UsageError(
                    f"{name}, line {number} has {len(cells)} cells, and the header {width}. Put "
                    f"quotes around a value that holds '{delimiter}'."
                )
            cells += [""] * (width - len(cells))
            # An open quote takes in all that follows, up to the file's last newline.
            if "\n" in cells[place] or (row[-1].endswith("\n") and delimiter in row[-1]):
                raise UsageError(f"{name} has an unclosed quote before line {number}. Close it.")
            # Files that were joined with `cat` repeat their header.
            if cells[place].lstrip("\ufeff").lower() != key:
                yield number, cells
    except csv.Error as error:
        raise UsageError(
            f"{name}, line {start + reader.line_num}: {error}. Look for an unclosed quote."
        ) from error


def inferred_type(values: Sequence[str], where: str) -> str:
    """Return the type of a column that begins with `values`. `where` names it in an error."""
    given = [value for value in values if value.lower() not in _NULLS]
    if given and all(value.lower() in _BOOLEANS for value in given):
        return "boolean"
    numberlike = [
        value for value in given if _NUMBER.fullmatch(value) or _LIKE_A_NUMBER.fullmatch(value)
    ]
    if 2 * len(numberlike) < len(given) or any(map(_CODE.fullmatch, given)):
        return "string"
    has_commas = any("," in value for value in given)
    spelled = [value.replace(",", ".") if has_commas else value for value in given]
    odd = [a for a, b in zip(given, spelled, strict=True) if not _NUMBER.fullmatch(b)]
    if has_commas:
        with_comma = [value for value in given if "," in value]
        is_ambiguous = all(map(_THOUSANDS.fullmatch, with_comma))
        odd += with_comma if is_ambiguous or any("." in value for value in given) else []
    if odd:
        raise UsageError(
            f"{where} holds numbers, but also '{odd[0][:50]}'. Write numbers plainly, as 1234.5, "
            "or give the column the type string in `types`."
        )
    return DECIMAL_COMMA if has_commas else "double"


def parser(kind: str) -> Callable[[str], Any]:
    """Return a function from a cell to its value, which raises ValueError for a misfit."""

    def number(cell: str) -> float:
        if kind == DECIMAL_COMMA and "." in cell:
            raise ValueError(cell)
        return float(cell.replace(",", ".") if kind == DECIMAL_COMMA else cell)

    def whole(cell: str) -> int:
        if not -(2**63) <= (value := int(cell.removesuffix(".0"))) < 2**63:
            raise ValueError(cell)
        return value

    def boolean(cell: str) -> bool:
        if cell.lower() not in _ANY_BOOLEAN:
            raise ValueError(cell)
        return _ANY_BOOLEAN[cell.lower()]

    if kind == "string":
        return lambda cell: cell or None
    convert = {"long": whole, "boolean": boolean}.get(kind, number)
    return lambda cell: None if cell.lower() in _NULLS else convert(cell)
