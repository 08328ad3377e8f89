from collections import Counter

from redpajama_spark.job.job import open_job
from redpajama_spark.report.corpora import opened
from redpajama_spark.report.explain import explain


def explain_all(lake, side, queries, *assignments):
    job = open_job(str(lake.path), assignments=list(assignments))
    with opened(job, str(side)) as (chosen,):
        return dict(zip(queries, explain(job, chosen, queries), strict=True))


def corpus_texts(lake):
    return {row["id"]: row["text"] for row in lake.rows("corpus")}


def true_changes(before, after):
    """Compare two corpora by their text, which `diff` never reads."""
    shared = before.keys() & after.keys()
    changed = {one for one in shared if before[one] != after[one]}
    return {
        "added": after.keys() - before.keys(),
        "removed": before.keys() - after.keys(),
        "changed": changed,
        "unchanged": shared - changed,
    }


def assert_diff_is_true(result, before, after, documents):
    truth = true_changes(before, after)
    assert {key: result[key] for key in truth} == {key: len(ids) for key, ids in truth.items()}
    assert (result["a"]["documents"], result["b"]["documents"]) == (len(before), len(after))
    for change in ("added", "removed", "changed"):
        rows = [row for row in documents if row["id"] in truth[change]]
        assert result["by_language"][change] == Counter(row["language"] for row in rows)
        domains = Counter(row["domain"] for row in rows)
        assert result["by_domain"][change].items() <= domains.items()
        assert len(result["by_domain"][change]) == min(20, len(domains))
        assert sum(result["by_rule"][change].values()) == len(rows)
        assert len(result["examples"][change]) == min(3, len(rows))
        assert {example["id"] for example in result["examples"][change]} <= truth[change]


def assert_explanations_are_true(pages, corpus, status, documents):
    """`status` is the lake's, just after it built `corpus`."""
    own = [pages[row["id"]] for row in documents]
    assert {page["id"] for page in own if page["kept"]} == corpus.keys()
    reasons = Counter(page["dropped_by"] for page in own if not page["kept"])
    assert reasons.pop("duplicate", 0) + reasons.pop("duplicate_url", 0) == status["duplicates"]
    assert reasons == status["dropped"]
    for page, document in zip(own, documents, strict=True):
        failed = [r["name"] for r in page["rules"] if not r["passed"] and r["part"] != "keep_lines"]
        if page["dropped_by"] in (None, "duplicate", "duplicate_url"):
            assert not failed
        elif page["dropped_by"] != "no_lines_left":
            assert page["dropped_by"] == failed[0]
        if page["dropped_by"] == "duplicate":
            assert page["cluster"]["kept"]["id"] in corpus
        if page["kept"]:
            assert _as_explained(document["text"], page) == corpus[page["id"]]


def _as_explained(text, page):
    for edit in reversed(page["edits"]):
        assert text[edit["start"] : edit["end"]] == edit["original"]
        text = text[: edit["start"]] + edit["text"] + text[edit["end"] :]
    cut = {line["line"] for line in page["lines_cut"] if line["rule"]}
    return "\n".join(line for n, line in enumerate(text.split("\n"), start=1) if n not in cut)
