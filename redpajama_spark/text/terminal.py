"""Format tables, numbers and page text for a terminal."""

import re
from collections.abc import Sequence
from typing import Any

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def inert(text: str) -> str:
    """Neutralise control characters, so that page text cannot send commands to a terminal."""
    return _CONTROL.sub("?", text)


def clipped(text: str, width: int = 100) -> str:
    """One line, so that a page's text cannot pass for ours."""
    line = " ".join(text[: 2 * width].split())
    return line if len(line) <= width else f"{line[: width - 1]}…"


def table(rows: Sequence[Sequence[Any]], left: int = 1, indent: str = "") -> list[str]:
    """Align rows: the first `left` columns to the left, and the rest to the right."""
    cells = [[f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    formats = [f"{'<' if index < left else '>'}{width}" for index, width in enumerate(widths)]
    return [(indent + "  ".join(map(format, row, formats))).rstrip() for row in cells]


def share(part: float, whole: float) -> str:
    return f"{part / whole:.1%}" if whole else ""


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def byte_size(size: float) -> str:
    for unit in ("B", "kB", "MB", "GB", "TB"):
        if size < 1000:
            return f"{size:.0f} {unit}" if unit == "B" else f"{size:.1f} {unit}"
        size /= 1000
    return f"{size:.1f} PB"


def duration(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours} h {minutes} min"
    return f"{minutes} min {seconds} s" if minutes else f"{seconds} s"
