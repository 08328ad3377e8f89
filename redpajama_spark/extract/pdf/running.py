"""Removing running headers, running footers and page numbers.

A line goes only if it is at the top or the bottom of its page, is set apart from the body, and
either is a page number or has a place where other pages repeat themselves.
"""

import re
import statistics
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from redpajama_spark.extract.pdf.lines import Line, body_size

_MOST_ROWS, _MOST_LINES = 4, 12
# As shares of the page's height: how far in a header may be, and where the body hardly ever is.
_REACH, _MARGIN = 0.22, 0.075
_SAME_PLACE_POINTS = 2.0

_ROMAN = r"(?=[clxvi])c{0,3}(?:xc|xl|l?x{0,3})(?:ix|iv|v?i{0,3})(?<=[clxvi])"
_PAGE = r"page|p\.|pp?ag\.|pg\.?|seite|s\.|p[aá]gina|pág\.|sida|side|sivu|strona|strana|стр\.?|第"
_OF = r"of|/|von|de|sur|di|van|av|af|z|из|页\s*[,，/]?\s*共"
_PAGE_NUMBER = re.compile(
    rf"(?P<dash>[-–—|\[(] ?)?(?P<word>(?:{_PAGE})(?::? | ?(?=\d)))?(?P<number>\d{{1,4}}|{_ROMAN})"
    rf"(?: ?(?P<of>{_OF}) ?\d{{1,4}})?(?: ?[页頁쪽])?(?: ?[-–—|\]).])?",
    re.IGNORECASE,
)
_DIGITS = re.compile(r"\d{1,9}")
_OUTER_NUMBER = re.compile(rf"^(?:\d{{1,4}}|{_ROMAN})\b|\b(?:\d{{1,4}}|{_ROMAN})$")
_ROMAN_VALUES = {"i": 1, "v": 5, "x": 10, "l": 50, "c": 100}


@dataclass(slots=True)
class _Candidate:
    """A line near the top or the bottom of a page."""

    line: Line
    page: int
    at_top: bool
    inset: float  # From that edge of the page.
    is_large: bool
    # What it would have in common with the same header on another page.
    traits: set[Hashable] = field(default_factory=set)
    repeats: bool = False
    is_page_number: bool = False

    @property
    def in_margin(self) -> bool:
        return self.inset < _MARGIN * self.line.page_height

    @property
    def is_clearly_running(self) -> bool:
        """For pages whose body repeats too, such as copies of a form."""
        return self.in_margin or self.is_page_number


def without_running_lines(pages: Sequence[list[Line]]) -> list[list[Line]]:
    size = body_size(pages)
    pitch = _usual_pitch(pages, size)
    edges = [
        _rows_from_edge(lines, page, at_top, size)
        for page, lines in enumerate(pages)
        for at_top in (True, False)
        if lines
    ]
    candidates = [one for rows in edges for row in rows for one in row]
    for place in _places(candidates):
        _mark_repeats(place, len(pages))
    _mark_page_numbers(candidates)
    running = {id(one.line): one for rows in edges for one in _running(rows, size, pitch)}
    if len(running) == sum(map(len, pages)):
        running = {key: one for key, one in running.items() if one.is_clearly_running}
    return [[line for line in lines if id(line) not in running] for lines in pages]


def _usual_pitch(pages: Sequence[list[Line]], size: float) -> float:
    """The pitch is the distance from one baseline to the next."""
    pairs = (pair for lines in pages for pair in pairwise(lines))
    pitches = (below.baseline - line.baseline for line, below in pairs if line.is_above(below))
    return statistics.median([pitch for pitch in pitches if pitch < 2.6 * size] or [1.2 * size])


def _rows_from_edge(
    lines: list[Line], page: int, at_top: bool, body_size: float
) -> list[list[_Candidate]]:
    """Return the outermost rows, and one more to measure the gap to. A row's lines are level."""
    turns = statistics.mode(line.turns for line in lines)

    def inset(line: Line) -> float:
        return line.baseline if at_top else line.page_height - line.baseline

    rows: list[list[_Candidate]] = []
    # The header of a page that holds a turned table stays upright.
    upright = (one for one in lines if one.turns in (0, turns))
    for line in sorted(upright, key=inset)[: _MOST_LINES + 1]:
        one = _Candidate(line, page, at_top, inset(line), line.size > 1.15 * body_size)
        if rows and one.inset - rows[-1][0].inset < 0.5 * line.size:
            rows[-1].append(one)
        elif len(rows) > _MOST_ROWS:
            break
        else:
            rows.append([one])
    return rows


def _places(candidates: list[_Candidate]) -> Iterator[list[_Candidate]]:
    """Group the lines of all pages that have the same size and distance from the same edge."""
    by_style = defaultdict(list)
    for one in sorted(candidates, key=lambda one: one.inset):
        by_style[one.at_top, round(one.line.size)].append(one)
    for similar in by_style.values():
        place: list[_Candidate] = []
        for one in similar:
            if place and one.inset - place[0].inset > _SAME_PLACE_POINTS:
                yield place
                place = []
            place.append(one)
        yield place


def _mark_repeats(place: list[_Candidate], pages: int) -> None:
    pages_with = defaultdict(set)
    for one in place:
        one.traits = _traits(one)
        for trait in one.traits:
            pages_with[trait].add(one.page)
    # Large type is a heading, unless it is on most pages.
    least = max(2, pages // 2 + 1) if place[0].is_large else 2
    repeated = [one for one in place if any(len(pages_with[t]) >= least for t in one.traits)]
    # Lines that merely happen to repeat are a minority in their place, or on very few pages.
    if 2 * len(repeated) > len(place) and len(repeated) >= min(pages / 8, 5):
        # The rest are headers too, such as that of a chapter of one page.
        for one in repeated if place[0].is_large else place:
            one.repeats = True


def _traits(one: _Candidate) -> set[Hashable]:
    text = one.line.text
    traits: set[Hashable] = {text}
    if one.is_large or len(text) > 200:
        return traits
    wording = _DIGITS.sub("#", text)
    if one.in_margin and wording.lower() != wording.upper() and not one.line.ends_sentence:
        traits.add((wording,))
    # A page number keeps its distance from the page's place in the file.
    if one.in_margin or not one.line.ends_sentence:
        traits.update((wording, int(number) - one.page) for number in _DIGITS.findall(text)[-6:])
        traits.update(_value(number) - one.page for number in _OUTER_NUMBER.findall(text))
    return traits


def _mark_page_numbers(candidates: list[_Candidate]) -> None:
    """Find the page numbers that have a place of their own, as on a chapter's first page."""
    pages_with = defaultdict(set)
    numbered = []
    for one in candidates:
        if len(one.line.text) < 40 and (found := _PAGE_NUMBER.fullmatch(one.line.text)):
            numbered.append((one, found, _value(found["number"])))
            pages_with[numbered[-1][2] - one.page].add(one.page)
        for trait in one.traits if one.repeats else ():
            if isinstance(trait, int):
                pages_with[trait].add(one.page)
    for one, found, value in numbered:
        in_sequence = value == one.page + 1 or len(pages_with[value - one.page]) > 1
        is_labelled = bool(found["word"] or (found["dash"] and found["dash"][0] in "-–—"))
        is_likely = in_sequence or is_labelled or (one.in_margin and value < 1000)
        one.is_page_number = is_likely and (one.in_margin or not one.is_large)


def _value(number: str) -> int:
    if number.isdecimal():
        return int(number)
    # Ignoring case also lets a dotless i through.
    values = [_ROMAN_VALUES.get(numeral, 1) for numeral in number.lower()]
    return sum(-value if value < after else value for value, after in pairwise([*values, 0]))


def _running(rows: list[list[_Candidate]], size: float, pitch: float) -> list[_Candidate]:
    """Return the lines to remove, working inwards from the edge."""
    found: list[_Candidate] = []
    outer: list[_Candidate] = []
    for depth, row in enumerate(rows):
        first = row[0]
        marked = [one for one in row if one.repeats or one.is_page_number]
        if not marked and first.in_margin and depth == 0:
            continue  # A stamp, outside the footer.
        if not marked:
            return found
        if depth == _MOST_ROWS or first.inset > _REACH * first.line.page_height:
            break
        outer += marked
        gap = rows[depth + 1][0].inset - first.inset if rows[depth + 1 :] else float("inf")
        is_small = first.line.size < 0.93 * size
        if gap > 1.3 * pitch or (first.in_margin and is_small):
            found = list(outer)
    else:
        return found
    return [one for one in found if one.is_clearly_running]
