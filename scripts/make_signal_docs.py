"""Write the tables of docs/signals.md from the registries: `python -m scripts.make_signal_docs`."""

import functools
import json
import os
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from unittest import mock

import pyarrow as pa

from redpajama_spark import quality_signals
from redpajama_spark.scores.columns import SCORE_COLUMNS
from redpajama_spark.signals.registry import LINE_FLAGS, SIGNALS

PAGE = Path(__file__).parents[1] / "docs" / "signals.md"
MARKER = "<!-- The rest is written by `python -m scripts.make_signal_docs`. -->\n"
_SQL_TYPES = {"int32": "int", "double": "double", "binary": "binary"}


def _sql_type(kind: pa.DataType) -> str:
    if pa.types.is_list(kind):
        return f"array of {_sql_type(kind.value_type)}"
    return "struct" if pa.types.is_struct(kind) else _SQL_TYPES.get(str(kind), str(kind))


@functools.cache
def _signals_of_empty_text() -> dict[str, object]:
    """Use stand-in word lists, so that the page does not depend on what has been downloaded."""
    with tempfile.TemporaryDirectory() as folder:
        for name, content in (("stopwords/en.json", '["the"]'), ("ldnoobw/en.txt", "spam")):
            Path(folder, name).parent.mkdir()
            Path(folder, name).write_text(content, encoding="utf-8")
        with mock.patch.dict(os.environ, REDPAJAMA_SPARK_MODELS=folder):
            return quality_signals([""], language="en").to_pylist()[0]


def _on_empty_text(name: str) -> str:
    value = _signals_of_empty_text()[name]
    if isinstance(value, bytes):
        return "its hash"
    return f"`{json.dumps(0 if value == 0 else value)}`"


def _section(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = [header, ["---"] * len(header), *([f"`{name}`", *rest] for name, *rest in rows)]
    return f"\n### {title}\n\n" + "".join(f"| {' | '.join(map(str, row))} |\n" for row in cells)


def _signal_section(title: str, *, per_line: bool, redpajama: bool) -> str:
    rows = [
        (signal.name, _sql_type(signal.type), _on_empty_text(signal.name), signal.description)
        for signal in SIGNALS
        if (signal.per_line, signal.name.startswith("rps_")) == (per_line, redpajama)
    ]
    return _section(title, ("Column", "Type", "Empty text", "Meaning"), rows)


def tables() -> str:
    flags = [(flag.name, flag.bit, flag.description) for flag in LINE_FLAGS]
    scores = [
        (column.name, _sql_type(column.type), f"`{column.setting}`", column.description)
        for column in SCORE_COLUMNS
    ]
    return "".join(
        [
            _signal_section("RedPajama-V2, per document", per_line=False, redpajama=True),
            _signal_section("RedPajama-V2, per line", per_line=True, redpajama=True),
            _signal_section("Others, per document", per_line=False, redpajama=False),
            _signal_section("Others, per line", per_line=True, redpajama=False),
            _section("Line flags", ("Name", "Bit", "True if the trimmed line…"), flags),
            _section("Scores", ("Column", "Type", "Turned on by", "Meaning"), scores),
        ]
    )


if __name__ == "__main__":
    prose = PAGE.read_text(encoding="utf-8").partition(MARKER)[0]
    PAGE.write_text(prose + MARKER + tables(), encoding="utf-8")
