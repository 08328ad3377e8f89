"""What `diff` and `explain` say of a recipe, against the corpus that is then built from it."""

import itertools
from types import SimpleNamespace

import pytest

from redpajama_spark.api.results.diff import render_diff
from redpajama_spark.api.results.explain import render_explanation
from tests.pipeline.helpers import prose, write_jsonl
from tests.report.looking import (
    assert_diff_is_true,
    assert_explanations_are_true,
    corpus_texts,
    explain_all,
)


def files_of(lake):
    # A reader's pin comes and goes, which touches the folders above it.
    return {path: path.stat().st_mtime_ns for path in lake.path.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def cut(sample_lake, sample_documents, cutting_recipe, tmp_path_factory):
    lake = sample_lake.copy_to(tmp_path_factory.mktemp("cut") / "lake")
    files = files_of(lake)
    diff = lake.command("diff", "default", cutting_recipe, "--json").json
    pages = explain_all(lake, cutting_recipe, [row["id"] for row in sample_documents])
    wrote_nothing = files_of(lake) == files
    status = lake.command("build", "--recipe", cutting_recipe, "--json").json
    return SimpleNamespace(
        lake=lake, diff=diff, pages=pages, status=status, wrote_nothing=wrote_nothing
    )


@pytest.mark.slow
def test_diff_before_building_is_the_true_difference(cut, sample_lake, sample_documents):
    assert min(cut.diff[change] for change in ("added", "removed", "changed")) > 0
    before, after = corpus_texts(sample_lake), corpus_texts(cut.lake)
    assert_diff_is_true(cut.diff, before, after, sample_documents)
    assert cut.diff["b"]["words"] == cut.status["words"]
    assert cut.diff["by_rule"]["removed"]["not_french"] == 2


@pytest.mark.slow
def test_explain_before_building_agrees_with_the_corpus(cut, sample_documents):
    assert_explanations_are_true(cut.pages, corpus_texts(cut.lake), cut.status, sample_documents)


@pytest.mark.slow
def test_looking_at_recipes_adds_and_changes_no_file(cut):
    assert cut.wrote_nothing


@pytest.mark.slow
def test_people_are_shown_what_changes(cut):
    shown = "\n".join(render_diff(cut.diff))
    assert f"From A to B: {cut.diff['added']} added, {cut.diff['removed']} removed" in shown
    assert all(one["before"] != one["after"] for one in cut.diff["examples"]["changed"])
    masked = next(page for page in cut.pages.values() if page["edits"])
    assert "'<EMAIL>'" in "\n".join(render_explanation(masked))
    shortened = next(page for page in cut.pages.values() if page["lines_cut"])
    assert "Lines cut" in "\n".join(render_explanation(shortened))


@pytest.mark.slow
def test_built_versions_differ_as_their_recipes_did(cut):
    built = cut.lake.command("diff", "1", "latest", "--json").json

    assert {key: built[key] for key in built if key not in "ab"} == {
        key: cut.diff[key] for key in cut.diff if key not in "ab"
    }


@pytest.mark.slow
def test_a_sample_holds_whole_clusters_and_the_same_pages_on_both_sides(cut, cutting_recipe):
    result = cut.lake.command("diff", "2", cutting_recipe, "--sample", "50%", "--json").json

    # Had the sample parted a cluster, the recipe would keep another copy than the build did.
    assert (result["added"], result["removed"], result["changed"]) == (0, 0, 0)
    assert 0 < result["unchanged"] < cut.status["kept"]


@pytest.mark.full
def test_presets_are_predicted_exactly(built_lake, sample_documents):
    recipes = ["none", "gopher", "c4", "fineweb"]
    ids = [row["id"] for row in sample_documents]
    pairs = itertools.pairwise(recipes)
    diffs = {pair: built_lake.command("diff", *pair, "--json").json for pair in pairs}
    corpora = {}
    for recipe in recipes:
        pages = explain_all(built_lake, recipe, ids)
        status = built_lake.command("build", "--recipe", recipe, "--json").json
        corpora[recipe] = corpus_texts(built_lake)
        assert_explanations_are_true(pages, corpora[recipe], status, sample_documents)
    for (a, b), result in diffs.items():
        assert_diff_is_true(result, corpora[a], corpora[b], sample_documents)


@pytest.mark.full
def test_copies_in_other_snapshots_count_when_the_scope_is_all(lake, tmp_path):
    old = write_jsonl(tmp_path / "old.jsonl", {"https://a.test/": prose(1), "b.test": prose(2)})
    new = write_jsonl(tmp_path / "new.jsonl", {"https://c.test/": prose(1) + " The end."})
    lake.command("ingest", "--input", old, "--snapshot", "old")
    lake.command("ingest", "--input", new, "--snapshot", "new")
    lake.command("run", "--scope", "all")
    recipe = tmp_path / "recipe.yaml"
    recipe.write_text("keep: {other_site: \"url != 'https://c.test/' OR cluster_size = 1\"}")

    diff = lake.command("diff", "latest", recipe, "--snapshot", "old", "--json").json
    page = lake.command("explain", "a.test", "--snapshot", "old", "--json").json
    out = ("--out", tmp_path / "report.html", "--json")
    report = lake.command("report", "--recipe", recipe, "--snapshot", "new", *out).json
    empty = lake.command("report", "--sample", "1e-9", "--against", "none", *out).json

    assert diff["by_rule"] == {"added": {"duplicate": 1}, "removed": {}, "changed": {}}
    assert page["cluster"]["kept"]["url"] == "https://c.test/"
    assert (report["documents"], report["dropped"]) == (1, {"other_site": 1})
    assert (empty["documents"], empty["diff"]["unchanged"]) == (0, 0)


@pytest.mark.slow
def test_a_release_is_explained_after_clean_up_more_data_and_a_takedown(lake, tmp_path):
    first = {"https://a.test/page": prose(1), "https://gone.test/": prose(2)}
    first |= {"https://a.test/short": "Too short.", "https://b.test/copy": prose(1)}
    later = {"http://www.a.test/page/": prose(3, 300), "https://c.test/new": prose(4)}
    lake.command("run", "--input", write_jsonl(tmp_path / "first.jsonl", first))
    lake.command("release", "first")
    by_url = ("--set", "dedup.by_url=true", "--set", "retention.keep_versions=1")
    lake.command("run", "--input", write_jsonl(tmp_path / "later.jsonl", later), *by_url)
    gone = next(row["id"] for row in lake.rows("documents") if "gone" in row["url"])
    lake.command("remove", "--domain", "gone.test", "--reason", "asked", "--yes")

    diff = lake.command("diff", "first", "latest", "--json").json
    then = explain_all(lake, "first", [*first, *later, gone])
    now = explain_all(lake, "latest", ["https://a.test/page", "a.test/page"])

    assert diff["by_rule"] == {
        "added": {"not_built": 2, "duplicate": 1},
        "removed": {"duplicate_url": 1},
        "changed": {},
    }
    assert {query: page["dropped_by"] or page["status"] for query, page in then.items()} == {
        "https://a.test/page": "kept",
        "https://a.test/short": "word_count",
        "https://b.test/copy": "duplicate",
        **dict.fromkeys(later, "not_built"),
        **dict.fromkeys(["https://gone.test/", gone], "taken_down"),
    }
    assert "gone.test: asked" in "\n".join(render_explanation(then[gone]))
    old = now["https://a.test/page"]
    assert (old["dropped_by"], old["releases"]) == ("duplicate_url", ["first"])
    assert old["preferred_capture"]["url"] == "http://www.a.test/page/"
    assert now["a.test/page"]["kept"]
    assert [other["id"] for other in now["a.test/page"]["other_captures"]] == [old["id"]]
    assert "Clean-up has removed version 1" in lake.command("diff", "1", "2", expect=2).stderr
