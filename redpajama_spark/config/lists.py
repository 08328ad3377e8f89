"""Settings for what documents are compared with: lists of sites, and evaluation sets."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from redpajama_spark.config.entries import Limitable, anchored


def _column_suffix(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,63}", name):
        raise ValueError(f"'{name}' becomes part of a column name: use letters, digits and _ only")
    return name.lower()


def _one_or_many(files: Any) -> Any:
    """Null gives no files, which turns an entry off."""
    return [] if files is None else [files] if isinstance(files, str) else files


def _anchored(files: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(map(anchored, files))


_Name = Annotated[str, AfterValidator(_column_suffix)]
_Files = Annotated[tuple[str, ...], BeforeValidator(_one_or_many), AfterValidator(_anchored)]

ListSettings = dict[_Name, _Files]
"""Files of domains and URLs, by name. `adult: ut1.txt` gives rules the column `listed_adult`."""


class DecontaminationSettings(Limitable):
    """Evaluation sets to look for in every document."""

    sets: dict[_Name, _Files] = Field(default_factory=dict)
    """Parquet, JSONL or text files, by name. `gsm8k: test.jsonl` gives rules `overlap_gsm8k`."""

    fields: Annotated[tuple[str, ...], BeforeValidator(_one_or_many)] = ()
    """The JSON fields that hold an item's text. Empty means every string in the item."""

    ngram: int = Field(default=13, ge=2, le=64)
    """How many consecutive words a document must share with an item."""

    min_words: int = Field(default=8, ge=1, le=64)
    """Items shorter than `ngram` are matched whole, unless they have fewer words than this."""
