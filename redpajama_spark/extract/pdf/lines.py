"""A printed line of text, and what its wording says about the lines around it."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

SOFT_HYPHEN = "\xad"
# Scripts that put no spaces between words: Thai, Lao, Burmese, Khmer, Chinese and Japanese.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\u312f\u3190-\u9fff\uf900-\ufaff"
    "\uff00-\uff9f\U00020000-\U0003ffff"
)
_SENTENCE_END = re.compile(r"[.!?:…。！？：؟।][\"'”’»“)\]」』）]{0,2}(?:(?<!\d\.)\d{1,2})?$")


@dataclass(slots=True)
class Line:
    """Lengths are in points, on a page that is turned so that the line reads from left to right."""

    text: str
    left: float
    right: float
    baseline: float  # From the top of the page.
    size: float
    page_width: float = 612.0
    page_height: float = 792.0
    bold: bool = False
    monospaced: bool = False
    turns: int = 0  # How many quarter turns that took.

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def ends_sentence(self) -> bool:
        """Closing quotes and the number of a footnote may follow the stop."""
        return bool(_SENTENCE_END.search(self.text[-6:]))

    def is_sized_like(self, other: "Line") -> bool:
        return self.turns == other.turns and abs(self.size - other.size) <= 0.07 * self.size

    def is_above(self, other: "Line") -> bool:
        """Whether `other` is further down in the same column."""
        overlap = min(self.right, other.right) - max(self.left, other.left)
        return other.baseline - self.baseline > 0.5 * self.size and overlap > -2 * self.size


def body_size(pages: Iterable[list[Line]]) -> float:
    """Return the size of type that most of the text has."""
    sizes: Counter[float] = Counter()
    for lines in pages:
        for line in lines:
            sizes[round(line.size, 1)] += len(line.text)
    return max(sizes, key=sizes.__getitem__, default=10.0)
