"""Stop words and block lists, as values small enough to send to executors."""

import json
import logging
from dataclasses import dataclass
from functools import cache
from pathlib import PurePosixPath

from redpajama_spark.decoding import decode_typed
from redpajama_spark.errors import UsageError
from redpajama_spark.models.catalog import LISTED_LANGUAGES
from redpajama_spark.models.store import ModelFile, ModelStore

_MAX_LIST_BYTES = 16 << 20


def _names(language: str) -> tuple[str, str]:
    return f"stopwords/{language}.json", f"ldnoobw/{language}.txt"


PUBLISHED_LISTS = tuple(name for code in LISTED_LANGUAGES for name in _names(code))


@dataclass(frozen=True)
class WordLists:
    """One language's lists. None means absent, which makes the list's signals null."""

    stopwords: tuple[str, ...] | None = None
    blocked: tuple[str, ...] | None = None


def word_lists(store: ModelStore, language: str) -> WordLists:
    """Return the lists of one language, with one warning if any is absent."""
    _warn_absent(_absent(store, _names(language)))
    return _read(store, language)


def all_word_lists(store: ModelStore) -> dict[str, WordLists]:
    """Return the lists of RedPajama-V2's five languages, and of any other in the model folders."""
    names = map(PurePosixPath, store.names_in("stopwords") + store.names_in("ldnoobw"))
    found = {name.stem for name in names if str(name) in _names(name.stem)}
    _warn_absent(_absent(store, PUBLISHED_LISTS))
    lists = {code: _read(store, code) for code in sorted(found.union(LISTED_LANGUAGES))}
    return {code: entry for code, entry in lists.items() if entry != WordLists()}


def _absent(store: ModelStore, names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name for name in names if store.find(name) is None)


@cache
def _warn_absent(names: tuple[str, ...]) -> None:
    if names:
        logging.getLogger(__name__).warning(
            "Signals that need these word lists are null, as the lists were not found: %s. "
            "Put them in a folder named in REDPAJAMA_SPARK_MODELS, or run "
            "`redpajama-spark models` with a network.",
            ", ".join(names),
        )


def _read(store: ModelStore, language: str) -> WordLists:
    stopwords, blocked = map(store.find, _names(language))
    return WordLists(
        _stopwords(stopwords) if stopwords else None, _blocked(blocked) if blocked else None
    )


def _text(file: ModelFile) -> str:
    path = file.local_path()
    if path.stat().st_size > _MAX_LIST_BYTES:
        raise UsageError(f"{file.name} is over 16 MiB, too large for a word list. Replace it.")
    if "\0" in (text := decode_typed(path.read_bytes())):
        raise UsageError(f"{file.name} is not text. Unpack it, or save it as UTF-8.")
    return text


def _stopwords(file: ModelFile) -> tuple[str, ...]:
    try:
        words = json.loads(_text(file))
    except (ValueError, RecursionError):
        words = None
    if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
        raise UsageError(f'{file.name} must be a JSON array of words, like ["a", "the"].')
    return tuple(sorted(set(words)))


def _blocked(file: ModelFile) -> tuple[str, ...]:
    # Entries are not normalised: RedPajama-V2's values depend on that.
    return tuple(sorted({line.strip() for line in _text(file).splitlines()} - {""}))
