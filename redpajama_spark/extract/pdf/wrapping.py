"""Measuring how a document sets its text: the spacing of lines, and where they wrap."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from redpajama_spark.extract.pdf.lines import UNSPACED, Line

# In ems. Double spacing is about 2.3.
_WIDEST_PITCH = 2.7
_CASELESS_LETTER = re.compile(f"[{UNSPACED}\u0590-\u0dff\u10a0-\u139f\uac00-\ud7af]")
_COLUMNS_TRIED = 8

Columns = Counter[tuple[int, int]]  # How many lines of prose have each left and right edge.


class SetLine(NamedTuple):
    """A line, with what its neighbours show."""

    line: Line
    page: int
    starts_block: bool  # Whether a gap, a change of size or a new column comes before it.
    column_left: float
    column_right: float
    justified: bool

    @property
    def room(self) -> float:
        return self.column_right - self.line.right


def runs_on(line: Line, following: Line) -> bool:
    """Whether the wording alone suggests that a sentence goes on in the next line."""
    if line.ends_sentence or line.width < 9 * line.size or following.monospaced:
        return False
    if following.text.startswith(("http", "www.")):
        return False
    start = following.text[0]
    return start.islower() or bool(line.width > 14 * line.size and _CASELESS_LETTER.match(start))


def set_lines(pages: Sequence[list[Line]]) -> Iterator[SetLine]:
    pitches = [_pitches(lines) for lines in pages]
    of_document: dict[int, list[float]] = defaultdict(list)
    for of_page in pitches:
        for size, found in of_page.items():
            of_document[size] += found
    usual = {size: _lower_quartile(found) for size, found in of_document.items()}
    blocks = [
        _blocks(lines, usual | {s: _lower_quartile(f) for s, f in own.items() if len(f) > 7})
        for lines, own in zip(pages, pitches, strict=True)
    ]
    edges = [[_edges_if_prose(block) for block in of_page] for of_page in blocks]
    columns: list[Columns] = [Counter() for _ in pages]
    everywhere: Columns = Counter()
    for page, counted in enumerate(columns):
        for block, found_edges in zip(blocks[page], edges[page], strict=True):
            if found_edges:
                counted[round(found_edges[0]), round(found_edges[1])] += len(block)
        everywhere.update(counted)
    common = [column for column, _ in everywhere.most_common(_COLUMNS_TRIED)]
    for page, lines in enumerate(pages):
        known = [*(column for column, _ in columns[page].most_common(_COLUMNS_TRIED)), *common]
        page_margin = min((line.left for line in lines), default=0.0)
        for block, own_edges in zip(blocks[page], edges[page], strict=True):
            left, right = own_edges or _column_of(block, known, page_margin)
            flush = sum(abs(line.right - right) < 0.15 * line.size for line in block)
            justified = flush >= max(3, 0.6 * len(block))
            for line in block:
                yield SetLine(line, page, line is block[0], left, right, justified)


def _pitches(lines: list[Line]) -> dict[int, list[float]]:
    """For each size of type, return the distances between baselines within sentences."""
    found = defaultdict(list)
    for line, below in pairwise(lines):
        if line.is_above(below) and line.is_sized_like(below) and runs_on(line, below):
            found[round(line.size)].append(below.baseline - line.baseline)
    return found


def _lower_quartile(pitches: list[float]) -> float:
    """Lower than the median, since a list's items can pass for one sentence."""
    return sorted(pitches)[len(pitches) // 4]


def _blocks(lines: list[Line], pitches: dict[int, float]) -> list[list[Line]]:
    """Split a page at each gap, change of size and new column."""
    blocks = [[line] for line in lines[:1]]
    for line, below in pairwise(lines):
        pitch = pitches.get(round(line.size), 1.4 * line.size)
        widest = min(pitch + 0.17 * line.size, _WIDEST_PITCH * line.size)
        if runs_on(line, below) and not line.monospaced:
            widest += 0.4 * line.size  # A formula or a second font can push lines apart.
        is_near = line.is_above(below) and below.baseline - line.baseline <= widest
        if is_near and line.is_sized_like(below):
            blocks[-1].append(below)
        else:
            blocks.append([below])
    return blocks


def _edges_if_prose(block: list[Line]) -> tuple[float, float] | None:
    """Return a block's left and right edges, if its sentences wrap at the right one."""
    wrapped = sorted(line.right for line, below in pairwise(block) if runs_on(line, below))
    if not wrapped:
        return None
    # A long address may stick out past the margin.
    right = wrapped[-1 - len(wrapped) // 8]
    left = min(line.left for line in block)
    longest = sorted(line.right for line in block)[-1 - len(block) // 8]
    return (left, max(right, longest)) if longest - right < 0.25 * (longest - left) else None


def _column_of(
    block: list[Line], known: list[tuple[int, int]], page_margin: float
) -> tuple[float, float]:
    """A list or a table does not show where it would wrap, so the prose around it has to."""
    left, right = min(line.left for line in block), max(line.right for line in block)
    slack = 3 * block[0].size
    for column in known:
        if column[0] - slack <= left and right <= column[1] + slack:
            return min(left, column[0]), max(right, column[1])
    return left, max(right, block[0].page_width - page_margin)
