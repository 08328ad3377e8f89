"""Joining a paragraph's lines into one, and undoing the hyphenation between them."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

from redpajama_spark.extract.pdf.lines import SOFT_HYPHEN, UNSPACED

_UNSPACED = re.compile(f"[{UNSPACED}]")
_WORD = re.compile(r"\w+(?:-\w+)*")
_BROKEN_WORD = re.compile(r"(?<![\w-])\w[\w-]*+(?:(?<=-)|‐)$")
_LONGEST_WORD = 80
# As in "pre- and post-war".
_CONJUNCTIONS = frozenset(("and", "or", "und", "oder", "bzw", "sowie", "och", "eller"))
_OPEN_ADDRESS = re.compile(r"(?:https?:|ftp:|www\.)\S*$")


def joined(paragraphs: Sequence[list[str]]) -> str:
    """Return the text, with a paragraph on each line."""
    spelling = _Spelling(paragraphs)
    return "\n".join(
        "".join([*(_ended(line, after, spelling) for line, after in pairwise(lines)), lines[-1]])
        for lines in paragraphs
    ).replace(SOFT_HYPHEN, "")


def _ended(line: str, following: str, spelling: "_Spelling") -> str:
    """Return `line` as it should stand before `following`."""
    if line[-1] == SOFT_HYPHEN or _UNSPACED.match(line[-1]) or _UNSPACED.match(following):
        return line
    if line[-1] in "/-_=:" and _OPEN_ADDRESS.search(line[-200:]):
        return line
    if halves := _halves(line, following):
        if halves[1] in _CONJUNCTIONS and not spelling.uses("".join(halves)):
            return f"{line} "
        return line if spelling.has_hyphen(*halves) else line[:-1]
    is_closed_dash = line[-1] in "-–—" and line[-2:-1] != " "
    return line if is_closed_dash else f"{line} "


def _halves(line: str, following: str) -> tuple[str, str] | None:
    if line[-1] not in "-‐":
        return None
    head, tail = _BROKEN_WORD.search(line[-_LONGEST_WORD:]), _WORD.match(following)
    return (head[0][:-1], tail[0]) if head and tail else None


class _Spelling:
    """Tells "infor-mation" from "well-known" by the rest of the document, in any language."""

    def __init__(self, paragraphs: Sequence[list[str]]) -> None:
        self._paragraphs = paragraphs

    def uses(self, word: str) -> bool:
        return self._words[word.lower()] > 0

    def has_hyphen(self, head: str, tail: str) -> bool:
        whole, hyphenated = (self._words[f"{head}{h}{tail}".lower()] for h in ("", "-"))
        if whole or hyphenated:
            return hyphenated > whole
        if not (head[-1].isalpha() and tail[0].isalpha()) or head.isupper() != tail.isupper():
            return True
        if len(head) == 1 or (tail[0].isupper() and not head.isupper()):
            return True
        are_words = self.uses(head.rpartition("-")[2]) and self.uses(tail.partition("-")[0])
        return are_words and ("-" in head + tail or not self._is_hyphenated)

    @cached_property
    def _breaks(self) -> list[tuple[str, str]]:
        pairs = (pair for lines in self._paragraphs for pair in pairwise(lines))
        return [halves for pair in pairs if (halves := _halves(*pair))]

    @cached_property
    def _words(self) -> Counter[str]:
        words = Counter(_WORD.findall("\n".join(map(" ".join, self._paragraphs)).lower()))
        words.subtract(half.lower() for halves in self._breaks for half in halves)
        return words

    @cached_property
    def _is_hyphenated(self) -> bool:
        """Whether the document breaks words at all. If not, its hyphens are part of them."""
        return 5 * sum(self.uses("".join(halves)) for halves in self._breaks) > len(self._breaks)
