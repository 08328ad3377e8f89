"""What the settings of all scores share: names, and limits to some documents."""

import glob
import math
import os
import re
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import BeforeValidator, model_validator

from redpajama_spark import storage
from redpajama_spark.config.section import Section

# An entry's name becomes part of a table's name and of a column's.
_ENTRY_NAME = re.compile(r"[a-z][a-z0-9_]{0,39}")
_TAKEN_NAMES = ("ccnet", "perplexity", "ut1", "published", "language")
# Holds an entry's short form, as in `edu: edu.bin`, once a later setting has added a key to it.
SHORT_FORM = ""


def as_share(given: Any) -> float | None:
    """Read `0.01` or `1%`. None means everything."""
    if given is None:
        return None
    text = str(given).strip()
    try:
        share = float(text.removesuffix("%")) / (100 if "%" in text else 1)
    except ValueError:
        share = math.nan
    if not 0 < share <= 1:
        raise ValueError(f"'{given}' is no share. Give one such as 0.01 or 1%")
    return share if share < 1 else None


def anchored(path: str) -> str:
    """Make a path absolute: a lake stores its settings, and may be used from another folder."""
    return storage.absolute(path) if os.path.exists(os.path.expanduser(path)) else path


def anchored_or_glob(path: str) -> str:
    """Like `anchored`, and for a pattern too that matches a local file."""
    is_glob = storage.is_local(path) and next(glob.iglob(os.path.expanduser(path)), None)
    return storage.absolute(path) if is_glob else anchored(path)


def _named_entries(entries: Any) -> Any:
    if not isinstance(entries, dict):
        return {} if entries is None else entries
    for name in entries:
        if not _ENTRY_NAME.fullmatch(str(name)):
            raise ValueError(f"'{name}' must be up to 40 lower-case letters, digits and _")
        if name in _TAKEN_NAMES or name.startswith("dsir_"):
            raise ValueError(f"the name '{name}' is taken by a built-in score")
    # Null turns off an entry that a preset or the lake brought.
    return {name: entry for name, entry in entries.items() if entry is not None}


_Value = TypeVar("_Value")
# The setting of a kind of score whose entries the user names.
Named = Annotated[dict[str, _Value], BeforeValidator(_named_entries)]


class Limitable(Section):
    """A score that can be computed for only some documents. The others get null."""

    where: str | None = None
    """Score only the documents that meet this condition, which is written like a rule."""
    sample: Annotated[float | None, BeforeValidator(as_share)] = None
    """Score only this share of the documents, such as 0.01 or 1%."""


class ScoreEntry(Limitable):
    """An entry that may be given as the value of its `main_key` alone."""

    main_key: ClassVar[str]

    @model_validator(mode="before")
    @classmethod
    def _from_short_form(cls, entry: Any) -> Any:
        if isinstance(entry, str):
            return {cls.main_key: entry}
        if isinstance(entry, dict) and SHORT_FORM in entry:
            others = {key: value for key, value in entry.items() if key != SHORT_FORM}
            return {cls.main_key: entry[SHORT_FORM], **others}
        return entry
