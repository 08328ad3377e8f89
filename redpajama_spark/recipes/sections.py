"""The parts of a recipe that take settings: `dedup_paragraphs`, and `copies` by quality."""

import math
import re
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PositiveInt, field_validator

from redpajama_spark.config.section import Section
from redpajama_spark.recipes.grammar import MAX_BINS, RuleError, checked_value
from redpajama_spark.recipes.vocabulary import MAX_COPIES

_UNITS = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9, "t": 10**12}


class ParagraphDedup(Section):
    min_words: int = Field(default=13, ge=1)
    """A paragraph with fewer tokens always stays."""
    ngram: int = Field(default=13, ge=4, le=64)
    """How many tokens in a row are compared. A shorter paragraph is compared as a whole."""
    threshold: float = Field(default=0.8, ge=0, lt=1)
    """A paragraph or page goes if more than this share of its n-grams came before."""


class TopicRates(Section):
    """What a build worked out for one topic."""

    cuts: list[float]
    # The copies of a page in each bin.
    rates: list[float]
    tokens_per_char: float


class UpsamplingPlan(Section):
    topics: dict[str, TopicRates]
    # Added to each fraction of a copy, so that the luck of the hash does not miss the budget.
    offset: float = 0.0
    # What the corpus comes to.
    tokens: int = 0


def _token_count(given: Any) -> Any:
    if not isinstance(given, str):
        return given
    found = re.fullmatch(r"(\d+\.?\d*(?:e\+?\d\d?)?) ?([kmbt]?)", re.sub("[,_]", "", given.lower()))
    if not found:
        raise ValueError(f"'{given}' is no number of tokens such as 500M, 20B or 1.5T")
    return round(float(found[1]) * _UNITS[found[2]])


class Upsampling(Section):
    """Repeat the best pages of each topic until the corpus has a number of tokens."""

    by: str
    """The quality score."""
    within: str = "'all'"
    """The topic."""
    tokens: Annotated[PositiveInt | None, BeforeValidator(_token_count)] = None
    """The budget. Unset: as many as the pages that are kept have."""
    page_tokens: str = "doc_words * 1.3"
    """A page's tokens. A null is estimated from the pages of its topic that have a count."""
    shares: dict[str, float] = Field(default_factory=dict)
    """Each topic's share of the budget, in any unit. Unset: the share that it has already."""
    bins: int = Field(default=20, ge=2, le=MAX_BINS)
    drop: float = Field(default=0.4, ge=0, lt=1)
    """The share of each topic's tokens, from the worst, that gets no copy."""
    max_copies: float = Field(default=7, ge=1, lt=MAX_COPIES)
    plan: UpsamplingPlan | None = None

    @field_validator("by", "within", "page_tokens")
    @classmethod
    def _is_sql(cls, expression: str) -> str:
        try:
            return checked_value(expression)
        except RuleError as error:
            raise ValueError(f"it {str(error).removesuffix('.')}") from error

    @field_validator("shares")
    @classmethod
    def _are_shares(cls, shares: dict[str, float]) -> dict[str, float]:
        if shares and not (min(shares.values()) >= 0 and 0 < sum(shares.values()) < math.inf):
            raise ValueError("each must be 0 or more, and one above 0")
        return shares
