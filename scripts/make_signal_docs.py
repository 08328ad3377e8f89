"""Write the tables of docs/signals.md from the registries: `python -m scripts.make_signal_docs`."""

import functools
import os
import tempfile
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import pyarrow as pa

from redpajama_spark import quality_signals
from redpajama_spark.scores.columns import SCORE_COLUMNS
from redpajama_spark.signals.registry import LINE_FLAGS, SIGNALS, Signal

PAGE = Path(__file__).parents[1] / "docs" / "signals.md"
MARKER = "<!-- The rest is written by `python -m scripts.make_signal_docs`. -->\n"
_SQL_TYPES = {"int32": "int", "double": "double", "binary": "binary"}


def _sql_type(kind: pa.DataType) -> str:
    if pa.types.is_list(kind):
        return f"array of {_sql_type(kind.value_type)}"
    return "struct" if pa.types.is_struct(kind) else _SQL_TYPES.get(str(kind), str(kind))


@functools.cache
def _signals_of(text: str) -> dict[str, Any]:
    """Measure `text` with stand-in word lists, so that the page does not depend on downloads."""
    with tempfile.TemporaryDirectory() as folder:
        for name, content in (("stopwords/en.json", '["the"]'), ("ldnoobw/en.txt", "spam")):
            Path(folder, name).parent.mkdir()
            Path(folder, name).write_text(content, encoding="utf-8")
        with mock.patch.dict(os.environ, REDPAJAMA_SPARK_MODELS=folder):
            return quality_signals([text], language="en").to_pylist()[0]


def _with_nothing_to_divide_by(signal: Signal) -> str:
    """Return a ratio's value for an empty text or a blank line. Other signals get no entry."""
    if "double" not in _sql_type(signal.type):
        return ""
    value = _signals_of("\n")[signal.name][0] if signal.per_line else _signals_of("")[signal.name]
    return "null" if value is None else f"{value:g}"


def _section(title: str, intro: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    cells = [header, ["---"] * len(header), *([f"`{name}`", *rest] for name, *rest in rows)]
    table = "".join(f"| {' | '.join(map(str, row))} |\n" for row in cells)
    return f"\n### {title}\n\n{textwrap.fill(intro, 100)}\n\n{table}"


def _signal_section(title: str, intro: str, *, per_line: bool, redpajama: bool) -> str:
    rows = [
        (one.name, _sql_type(one.type), one.description, _with_nothing_to_divide_by(one))
        for one in SIGNALS
        if (one.per_line, one.name.startswith("rps_")) == (per_line, redpajama)
    ]
    return _section(title, intro, ("Column", "Type", "Meaning", "With nothing to divide by"), rows)


def tables() -> str:
    flags = [(flag.name, flag.bit, flag.description) for flag in LINE_FLAGS]
    scores = [
        (column.name, _sql_type(column.type), f"`{column.setting}`", column.description)
        for column in SCORE_COLUMNS
    ]
    return "".join(
        [
            _signal_section(
                "RedPajama-V2, per document",
                "An n-gram here is a sequence of n normalised words.",
                per_line=False,
                redpajama=True,
            ),
            _signal_section(
                "RedPajama-V2, per line",
                "Each of these is an array with an entry for each line.",
                per_line=True,
                redpajama=True,
            ),
            _signal_section(
                "Others, per document",
                "`doc_frac_dup_*` counts only the second and later copies of what repeats, and "
                "`doc_frac_repeated_*` counts the first copy too. Each entry of `edit_spans` has a "
                "`kind` (1 e-mail address, 2 IP address, 3 phone number, 4 citation), the offsets "
                "`start` and `end`, and the index of its `line`.",
                per_line=False,
                redpajama=False,
            ),
            _signal_section(
                "Others, per line",
                "Each of these is an array with an entry for each line.",
                per_line=True,
                redpajama=False,
            ),
            _section(
                "Line flags",
                "Each flag is one bit of `line_flags`. A rule can use its name as if it were a "
                'line column, as in `NOT line_has_javascript`. "Citations aside" means that a '
                "citation such as `[1]` at the end of the line is ignored.",
                ("Name", "Bit", "True if the trimmed line…"),
                flags,
            ),
            _section(
                "Scores",
                "These columns need a [model or list](models.md), and exist only once they are "
                "turned on. They are stored in the tables `scores_<name>`. A DSIR importance "
                'compares the reference texts with "here", the sample of the crawl that its model '
                "was trained on. In `rps_doc_ut1_blacklist`, 0 is the id of a category like any "
                "other, so test for `IS NULL` to find the hosts that are not listed.",
                ("Column", "Type", "Turned on by", "Meaning"),
                scores,
            ),
        ]
    )


if __name__ == "__main__":
    prose = PAGE.read_text(encoding="utf-8").partition(MARKER)[0]
    PAGE.write_text(prose + MARKER + tables(), encoding="utf-8")
