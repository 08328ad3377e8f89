"""The funnel: how many records were read, and how many documents each step kept."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from redpajama_spark.api.results.base import Result
from redpajama_spark.config.files import CONF, preset_names
from redpajama_spark.text.terminal import plural, share, table

_LISTED_LANGUAGES, _LISTED_PRESET_RULES = 12, 5
_COLUMNS = ("documents", "dropped", "duplicates", "kept")


class Funnel(Result):
    lake: str
    snapshots: list[str]
    sources: dict[str, int]
    """How many files are `done`, `damaged` and `failed`."""
    read_in_part: int
    """Of how many files only the records that an index chose have been read."""
    records: int
    skipped: int
    rejected: int
    reject_reasons: dict[str, int]
    documents: int
    taken_down: int
    version: int | None
    """The latest version of the corpus. The attributes from here on describe it."""
    recipe: str | None
    built_from: int
    dropped: dict[str, int]
    """How many documents each rule dropped."""
    duplicates: int
    hits: dict[str, int]
    """How many documents each list, set, pattern, table, field or limited score matched."""
    unmatched_rules: list[str]
    """The rules and edits that dropped or changed no document."""
    kept: int
    words: int
    copies: int
    """How many documents an export writes: each kept one, as often as the recipe says."""
    words_with_copies: int
    cut_paragraphs: int
    languages: dict[str, dict[str, int]]
    corpus: str | None
    """Where other tools find the table."""


def render_funnel(funnel: Mapping[str, Any]) -> Iterator[str]:
    files = funnel["sources"]
    trouble = [f"{files[status]:,} {status}" for status in ("damaged", "failed") if files[status]]
    if funnel["read_in_part"]:
        trouble.insert(0, f"{funnel['read_in_part']:,} read in part")
    snapshots = funnel["snapshots"]
    names = ", ".join(snapshots) if len(snapshots) < 4 else plural(len(snapshots), "snapshot")
    names = names or "No snapshot yet"
    yield f"{names}: " + ", ".join([plural(sum(files.values()), "file"), *trouble])
    yield ""
    yield from table(list(_steps(funnel)))
    if funnel["languages"]:
        yield ""
        yield from table([("Language", *map(str.title, _COLUMNS), ""), *_languages(funnel)])
    if funnel["hits"]:
        yield ""
        hits, documents = funnel["hits"].items(), funnel["documents"]
        rows = [(name, n, share(n, documents) if n else "matches nothing") for name, n in hits]
        yield from table([("Matched by", "Documents", ""), *rows])
    if funnel["unmatched_rules"]:
        yield ""
        yield _unmatched(funnel["recipe"], funnel["unmatched_rules"])
    if funnel["corpus"]:
        yield ""
        if funnel["cut_paragraphs"]:
            yield f"Repeated paragraphs cut: {funnel['cut_paragraphs']:,}"
        if funnel["copies"] > funnel["kept"]:
            words = plural(funnel["words_with_copies"], "word")
            yield f"With their copies: {funnel['copies']:,} documents, {words}"
        words = plural(funnel["words"], "word")
        yield f"Corpus version {funnel['version']}, {words}: {funnel['corpus']}"


def _unmatched(recipe: str, rules: Sequence[str]) -> str:
    # On a small crawl most rules of a preset match nothing, and that is no mistake.
    if recipe in preset_names(CONF / "recipes") and len(rules) > _LISTED_PRESET_RULES:
        return f"{len(rules)} of the preset's rules dropped or changed nothing; --json names them."
    return f"Rules and edits that dropped or changed nothing: {', '.join(rules)}"


def _steps(funnel: Mapping[str, Any]) -> Iterator[tuple[str, int, str]]:
    yield "Records", funnel["records"], ""
    yield "  not content", funnel["skipped"], ""
    yield "  rejected", funnel["rejected"], ""
    for reason, count in funnel["reject_reasons"].items():
        yield f"    {reason}", count, ""
    documents = funnel["documents"]
    yield "Documents", documents, ""
    if not funnel["built_from"]:
        return
    steps = [
        (f"  dropped by recipe '{funnel['recipe']}'", sum(funnel["dropped"].values())),
        *((f"    {rule}", count) for rule, count in funnel["dropped"].items()),
        ("  duplicates", funnel["duplicates"]),
        ("Kept", funnel["kept"]),
    ]
    unbuilt = documents - funnel["taken_down"] - funnel["built_from"]
    for label, count in ("  not built yet", unbuilt), ("  taken down", funnel["taken_down"]):
        if count > 0:
            steps.insert(0, (label, count))
    for label, count in steps:
        yield label, count, share(count, documents)


def _languages(funnel: Mapping[str, Any]) -> Iterator[tuple[Any, ...]]:
    rows = list(funnel["languages"].items())
    if len(rows) > _LISTED_LANGUAGES + 1:
        rest = [Counter(counts) for _, counts in rows[_LISTED_LANGUAGES:]]
        rows[_LISTED_LANGUAGES:] = [(f"{len(rest)} others", sum(rest, Counter()))]
    for name, counts in rows:
        yield (
            name,
            *(counts[column] for column in _COLUMNS),
            share(counts["kept"], counts["documents"]),
        )
