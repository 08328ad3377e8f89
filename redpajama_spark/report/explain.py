"""What became of a page, and why."""

import itertools
import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, nullcontext, suppress
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from redpajama_spark.errors import UsageError
from redpajama_spark.job.job import Job
from redpajama_spark.lake.duck import Duck, open_duck
from redpajama_spark.lake.path_tables import PathTables
from redpajama_spark.lake.schemas import DOCUMENTS, REJECTS, RELEASES, SOURCES
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.lake.tables import one_of
from redpajama_spark.lake.views import shown_scores
from redpajama_spark.recipes.one_document import Unsupported
from redpajama_spark.report.corpora import NOT_BUILT, ComparedCorpus, StoredCorpus, chosen_corpus
from redpajama_spark.report.pages import as_id, ids_named, takedowns_of
from redpajama_spark.report.selection import among, rows_by_id
from redpajama_spark.report.stored_verdicts import stored_choices, stored_rule_verdicts
from redpajama_spark.report.texts import excerpt
from redpajama_spark.report.verdicts import Documents, Verdicts, choices, rule_verdicts

Explanation = dict[str, Any]

_MAX_QUERY_CHARACTERS = 65_536
# When a URL has several captures, they are listed in this order of their status.
_STATUSES = ("kept", "dropped", "not_built", "rejected")
_UNDECIDED = {"kept": False, "dropped_by": None}
_ORIGIN = (
    *("source", "record_id", "refers_to", "imported_id", "digest"),
    *("http_status", "content_type", "charset", "format", "truncated", "batch"),
)
_HEADLINE = ("id", "url", "title", "snapshot", "language", "language_score", "date")
_RIGHTS = ("license", "opted_out")


def explain_page(job: Job, query: str, release: str | None) -> Explanation:
    """Explain one page under `release`, the job's recipe, or else the latest version."""
    job.lake.require_existing()
    needs_verdict = release or job.overrides.names_recipe or job.lake.state.builds
    with ExitStack() as stack:
        corpus = None
        # A lake that is not yet annotated has no verdicts, but its pages have an origin.
        with suppress(*([] if needs_verdict else [UsageError])):
            corpus = stack.enter_context(chosen_corpus(job, release))
        return explain(job, corpus, [query])[0]


def explain(job: Job, corpus: ComparedCorpus | None, queries: Sequence[str]) -> list[Explanation]:
    """Explain each id, imported id or URL, in the same few queries however many there are.

    Each result is about a kept capture if there is one, and lists the rest in `other_captures`.
    With no corpus, a result says only where the page came from.
    """
    queries, tables = [_checked(query) for query in queries], job.lake.tables
    with open_duck(tables) if isinstance(tables, PathTables) else nullcontext() as duck:
        return _explain(job, corpus, queries, duck)


def _explain(
    job: Job, corpus: ComparedCorpus | None, queries: Sequence[str], duck: Duck | None
) -> list[Explanation]:
    lake = job.lake
    own_ids = {query: [one] for query in queries if (one := as_id(query))}
    documents, rejects = _stored(job, [one for ids in own_ids.values() for one in ids])
    ids = {query: some for query, some in own_ids.items() if some[0] in {*documents, *rejects}}
    takedowns = takedowns_of(lake, [query for query in queries if query not in ids])
    named = ids_named(lake, job.snapshots, sorted(set(queries).difference(ids)), duck)
    more_documents, more_rejects = _stored(job, [one for some in named.values() for one in some])
    documents, rejects, ids = documents | more_documents, rejects | more_rejects, ids | named
    origin = _origins(lake, [*documents, *rejects])
    pages = {one: _rejected(reject, origin) for one, reject in rejects.items()}
    pages |= _decided(lake, corpus, documents, origin, duck)
    results = []
    for query in queries:
        captures = _best_first(query, [pages[one] for one in ids.get(query, []) if one in pages])
        if query in takedowns and all(page["status"] == "rejected" for page in captures):
            captures.insert(0, {"status": "taken_down", **_UNDECIDED, **takedowns[query]})
        first, *others = captures or [{"status": "unknown", **_UNDECIDED}]
        described = corpus.describe() if corpus else None
        results.append({"query": query, "corpus": described, **first, "other_captures": others})
    return results


def _checked(query: str) -> str:
    # Pasting brings quotes, brackets and stray marks along.
    query = query.encode(errors="replace").decode().strip().strip("\ufeff\"'<>").strip()
    if not 0 < len(query) <= _MAX_QUERY_CHARACTERS:
        raise UsageError("Give a document's id or a URL, of up to 65,536 characters.")
    return query


def _stored(job: Job, ids: Collection[str]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the documents and the rejects that have these ids."""
    documents, rejects = (
        {
            one: row
            for one, row in rows_by_id(job.lake, ids, table.schema.names, table).items()
            if row["snapshot"] in job.snapshots
        }
        for table in (DOCUMENTS, REJECTS)
    )
    return documents, rejects


def _origins(lake: LakeStore, ids: Collection[str]) -> Callable[[str], dict[str, Any]]:
    """Return a function that gives the file and the position which an id stands for."""
    uris = {}
    if ids:
        where = one_of("id_prefix", {one[:16] for one in ids})
        rows = lake.tables.rows(SOURCES, ["id_prefix", "uri"], where).to_pylist()
        uris = {row["id_prefix"]: row["uri"] for row in rows}
    return lambda one: {"uri": uris.get(one[:16]), "position": int(one[16:], 16)}


def _rejected(reject: Mapping[str, Any], origin: Callable[[str], Explanation]) -> Explanation:
    return {
        "status": "rejected",
        **_UNDECIDED,
        **{key: reject[key] for key in ("id", "url", "snapshot", "reason", "detail")},
        "origin": origin(reject["id"]) | {key: reject[key] for key in ("source", "position")},
    }


def _verdicts(
    lake: LakeStore, corpus: ComparedCorpus, documents: Documents, duck: Duck | None
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return each document's choice and its rules. Spark is the last resort."""
    chosen = None
    rules: dict[str, Any] = {}
    waiting = [inputs for inputs in corpus.decision_inputs if not inputs.lost_columns()]
    snapshots = {document["snapshot"] for document in documents.values()}
    if duck and isinstance(corpus, StoredCorpus):
        across = any(inputs.across_snapshots for inputs in corpus.decision_inputs)
        if corpus.version.has_decisions(None if across else snapshots):
            chosen = stored_choices(duck, corpus.version, corpus.decision_inputs, documents)
            with suppress(Unsupported):
                while waiting:
                    rules |= stored_rule_verdicts(duck, waiting[-1], documents)
                    waiting.pop()
    if chosen is None or waiting:
        from redpajama_spark.recipes.decide import recipe_semantics

        with recipe_semantics(lake.spark):
            chosen = choices(corpus, documents) if chosen is None else chosen
            for inputs in waiting:
                rules |= rule_verdicts(inputs, documents)
    return chosen, rules


def _scores(lake: LakeStore, documents: Documents, duck: Duck | None) -> dict[str, Explanation]:
    """Return each document's scores as they are now, whether a rule uses them or not."""
    found: dict[str, Explanation] = {one: {} for one in documents}
    snapshots = {document["snapshot"] for document in documents.values()}
    for name, columns in shown_scores(lake).items() if documents else ():
        if duck:
            rows = {
                row["id"]: row
                for row in duck.rows(f"FROM {duck.scan(name, snapshots, ids=documents)}")
            }
        else:
            stored = lake.tables.read(name, snapshots=snapshots).where(among(documents))
            rows = {row.id: row.asDict() for row in stored.collect()}
        for one, values in found.items():
            values |= {column: rows.get(one, {}).get(column) for column in columns}
    return found


def _decided(
    lake: LakeStore,
    corpus: ComparedCorpus | None,
    documents: Documents,
    origin: Callable[[str], Explanation],
    duck: Duck | None,
) -> Iterator[tuple[str, Explanation]]:
    chosen, rules = _verdicts(lake, corpus, documents, duck) if corpus and documents else ({}, {})
    releases, scores = _releases(lake, documents), _scores(lake, documents, duck)
    cut = {one: choice.get("cut_paragraphs") or [] for one, choice in chosen.items()}
    holders = rows_by_id(lake, {p["kept_in"] for some in cut.values() for p in some}, ["url"])
    for one, document in documents.items():
        choice, (verdicts, columns) = chosen.get(one, {}), rules.get(one, Verdicts([], {}))
        reason = choice.get("dropped_by", NOT_BUILT)
        text, marks = document["text"], choice.get("kept_lines")
        # A takedown may have erased the page that had the paragraph.
        repeats = {p["line"]: holders.get(p["kept_in"]) for p in cut.get(one, [])}
        explanation = {
            "status": "kept" if reason is None else "dropped" if choice else "not_built",
            "kept": reason is None,
            "dropped_by": reason,
            **{key: document[key] for key in (*_HEADLINE, *_RIGHTS)},
            "excerpt": excerpt(text),
            "origin": origin(one) | {key: document[key] for key in _ORIGIN},
            "rules": [rule | {"values": _for_json(rule["values"])} for rule in verdicts],
            "columns": _for_json(columns),
            "copies": choice.get("copies") or 0,
            "scores": _for_json(scores[one]),
            "cluster": choice.get("cluster"),
            "preferred_capture": choice.get("preferred_capture"),
            "lines_cut": _lines_cut(text, marks, verdicts, repeats),
            "edits": _edits(text, choice.get("splices") or [], repeats),
            "releases": sorted(releases[one]),
        }
        yield one, explanation


def _for_json(values: Mapping[str, Any]) -> dict[str, Any]:
    """JSON has no NaN, no infinity and no decimals."""
    numbers = {
        n: float(value) if isinstance(value, Decimal) else value for n, value in values.items()
    }
    return {
        name: str(value) if isinstance(value, float) and not math.isfinite(value) else value
        for name, value in numbers.items()
    }


def _lines_cut(
    text: str,
    kept_lines: str | None,
    rules: Sequence[Mapping[str, Any]],
    repeats: Mapping[int, Any],
) -> list[dict[str, Any]]:
    """Return the lines that the corpus lacks, numbered from 1, with the first rule each fails.

    `repeats` has the page that kept each line that `dedup_paragraphs` cut.
    """
    reasons = {n: rule["name"] for rule in reversed(rules) for n in rule.get("failing_lines", [])}
    cut = []
    for number, line in enumerate(text.split("\n"), start=1):
        about = {"line": number, "rule": reasons.get(number), "text": line}
        if number in repeats:
            cut.append(about | {"rule": "dedup_paragraphs", "kept_in": repeats[number]})
        elif kept_lines and kept_lines[number - 1 : number] == "0":
            cut.append(about)
    return cut


def _edits(
    text: str, splices: Sequence[dict[str, Any]], cut_lines: Collection[int]
) -> list[dict[str, Any]]:
    """Paragraphs are cut after the edits are chosen, so some edits are on lines that have gone."""
    starts = list(itertools.accumulate((len(line) + 1 for line in text.split("\n")), initial=0))
    return [
        splice | {"original": text[splice["start"] : splice["end"]]}
        for splice in splices
        if bisect_right(starts, splice["start"]) not in cut_lines
    ]


def _releases(lake: LakeStore, ids: Collection[str]) -> dict[str, list[str]]:
    held = defaultdict(list)
    if ids and lake.state.releases:
        where = f"{one_of('release', lake.state.releases)} AND {among(ids)}"
        for row in lake.tables.rows(RELEASES, ["id", "release"], where).to_pylist():
            held[row["id"]].append(row["release"])
    return held


def _best_first(query: str, captures: list[Explanation]) -> list[Explanation]:
    """Sort by whether the URL is exactly the query, then by status, then newest first."""

    def rank(page: Explanation) -> tuple[Any, ...]:
        age = -(page.get("date") or datetime.fromtimestamp(0, UTC)).timestamp()
        return page["url"] != query, _STATUSES.index(page["status"]), age, page["id"]

    return sorted(captures, key=rank)
