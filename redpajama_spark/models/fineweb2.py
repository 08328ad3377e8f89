"""FineWeb-2's settings for each of its 1,929 languages.

They come from huggingface/fineweb-2 and huggingface/datatrove, both under Apache-2.0.
scripts/make_fineweb2_table.py writes the file.
"""

import gzip
import json
from functools import cache
from importlib import resources
from typing import NamedTuple

from redpajama_spark.config.language_codes import base_code

FILE = "fineweb2.json.gz"
# Rules can use these as columns.
PREFIX = "fineweb2_"
_MINIMA = ("min_word_length", "tokens_with_letter", "stop_words", "end_mark_lines")
_MAXIMA = (
    *("max_word_length", "newlines", "dup_lines"),
    *(f"top_{size}gram" for size in (2, 3, 4)),
    *(f"dup_{size}gram" for size in range(5, 11)),
)
# Their values in a language that FineWeb-2 lacks: no language score, and limits that all meet.
THRESHOLDS: dict[str, float | None] = {
    PREFIX + "language_score": None,
    **{PREFIX + name: 0.0 for name in _MINIMA},
    **{PREFIX + name: 1e9 for name in _MAXIMA},
}
COPIES = PREFIX + "copies"
COLUMNS = (*THRESHOLDS, COPIES)


class LanguageSettings(NamedTuple):
    # GlotLID's label, and lid.176's if it has one.
    labels: list[str]
    thresholds: list[float]
    # The stop words that are whole tokens of ours, and those that are looked for anywhere.
    stop_words: list[str]
    stop_strings: list[str]
    # Ascending pairs of the least size of a cluster, and the copies of its kept page.
    rehydration: list[list[int]]


@cache
def languages() -> dict[str, LanguageSettings]:
    content = gzip.decompress(resources.files(__package__).joinpath(FILE).read_bytes())
    rows = (LanguageSettings(**row) for row in json.loads(content))
    return {label: row for row in rows for label in row.labels}


def as_label(code: str) -> str:
    """Return `de` for `DE`, `deu` and `de-AT`. A label such as `deu_Latn` stays."""
    return code if code in languages() else base_code(code)


def thresholds(language: str) -> dict[str, float | None]:
    settings = languages().get(language)
    if settings is None:
        return dict(THRESHOLDS)
    return dict(zip(THRESHOLDS, map(float, settings.thresholds), strict=True))


def copies(language: str, cluster_size: int) -> int:
    steps = settings.rehydration if (settings := languages().get(language)) else [[1, 1]]
    return [count for least, count in steps if least <= cluster_size][-1]
