import datetime
import math
import random

import pytest
from pyspark.sql import functions as F

from redpajama_spark.engine.session import temporary_conf
from redpajama_spark.errors import UsageError
from redpajama_spark.recipes.decide import drop_duplicates, judge, recipe_semantics
from redpajama_spark.recipes.hits import hits_per_set
from redpajama_spark.recipes.inspection import (
    Comparison,
    comparison,
    effective_sql,
    measurement,
    verdict,
)
from redpajama_spark.recipes.load import load_recipe
from redpajama_spark.recipes.percentiles import resolve_percentiles
from tests.recipes.support import outcomes, recipe_from, signals_of

WHOLE_LANGUAGE = """
keep:
  long_enough: DOC_WORDS >= 3  -- a comment
  scored: language_score > 0.5
  divides: 1 / (doc_words - 4) != 7
keep_lines:
  no_javascript: rps_lines_javascript_counts = 0
  first_copy: NOT line_is_repeat
keep_after:
  still_long: kept_words BETWEEN 3 AND 50
edits: {mask_emails: true, mask_phones: "it's ${gone}\\\\", remove_citations: true}
languages:
  de:
    keep: {long_enough: null, german_only: doc_chars < 20}
    keep_lines: {no_javascript: null, first_copy: null}
    keep_after: {still_long: null}
    edits: {mask_emails: null}
"""
DOCUMENTS = {
    "plain": "one two three",
    "fails_two": {"text": "one", "language_score": 0.1},
    "unscored": {"text": "one two three", "language_score": None},
    "divides_by_zero": "one two three four",
    "edited": "😀 a@b.org is here[1]\nuse javascript c@d.org\n415-555-2671\n415-555-2671\nend",
    "only_blanks_left": "javascript one two\n\njavascript three",
    "cut_short": "one two\njavascript three four five",
    "german": {"text": "javascript a@b.org", "language": "deu_Latn"},
    "german_empty": {"text": "", "language": "de"},
    "german_long": {"text": "eins zwei drei vier fünf", "language": "de"},
}


def day(number):
    return datetime.datetime(2024, 1, number, tzinfo=datetime.UTC)


@pytest.fixture(scope="module")
def signals(spark, tmp_path_factory):
    return signals_of(spark, tmp_path_factory.mktemp("signals"), DOCUMENTS)


def test_parts_apply_in_order_even_in_an_ansi_session(spark, signals, tmp_path):
    with temporary_conf(spark, {"spark.sql.ansi.enabled": "true"}):
        dropped, kept = outcomes(signals, recipe_from(tmp_path, WHOLE_LANGUAGE))
        assert spark.conf.get("spark.sql.ansi.enabled") == "true"

    assert dropped == {
        "fails_two": "long_enough",
        "unscored": "scored",
        "divides_by_zero": "divides",
        "only_blanks_left": "no_lines_left",
        "cut_short": "still_long",
        "german_long": "german_only",
    }
    assert kept == {
        "plain": "one two three",
        "edited": "😀 <EMAIL> is here\nit's ${gone}\\\nend",
        "german": "javascript a@b.org",
        "german_empty": "",
    }


def test_single_verdicts_agree_with_the_decision(spark, signals, tmp_path):
    recipe = recipe_from(tmp_path, WHOLE_LANGUAGE)
    rules = {rule.name: rule for rule in recipe.rules()}
    simple = comparison(recipe, rules["still_long"], "en")
    with recipe_semantics(spark):
        rows = judge(signals, recipe).select(
            *("id", "dropped_by", "kept_lines", "splices"),
            *(verdict(recipe, rule).alias(name) for name, rule in rules.items()),
            measurement(recipe, rules["still_long"], simple.value).alias("words_left"),
        )
        by_id = {row.id: row for row in rows.collect()}

    for row in by_id.values():
        failed = [name for name in rules if row[name] is False]
        assert row.dropped_by in ("no_lines_left", (failed or [None])[0])
    assert by_id["edited"].no_javascript == [True, False, True, True, True]
    assert by_id["edited"].kept_lines == "10101"
    assert (by_id["plain"].kept_lines, by_id["plain"].splices) == (None, None)
    assert by_id["cut_short"].words_left == 2
    assert simple == Comparison("kept_words", ((">=", 3), ("<=", 50)))


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("-1 < doc_words AND doc_words <= 2e3", ("doc_words", ((">", -1), ("<=", 2000)))),
        ("line_mean(line_words) >= 0.5", ("line_mean(line_words)", ((">=", 0.5),))),
        ("doc_words > 1 AND doc_chars > 1", None),
        ("doc_words > 1 OR doc_words < 0", None),
        ("doc_words > doc_lines", None),
    ],
)
def test_only_one_value_against_numbers_is_a_comparison(tmp_path, condition, expected):
    recipe = recipe_from(tmp_path, f"keep:\n  a: {condition}")
    assert comparison(recipe, recipe.rules()[0], "en") == (expected and Comparison(*expected))


def test_line_functions_see_all_lines_before_the_cut_and_kept_ones_after(spark, tmp_path):
    recipe = recipe_from(
        tmp_path,
        """
        keep:
          all: line_sum(line_words) = 6 AND line_mean(line_words) = 2 AND size(line_words) = 3
        keep_lines:
          not_last: line_index < 2
        keep_after:
          left: line_max(line_words) = 2 AND line_count(line_words > 1) = 1
          totals: kept_lines = 2 AND kept_chars = 4 AND kept_sentences = 2
        """,
    )
    signals = signals_of(spark, tmp_path, {"a": "a\nb c\nd e f"})
    assert outcomes(signals, recipe) == ({}, {"a": "a\nb c"})


def test_a_rule_that_only_spark_can_fault_is_refused_by_name(signals, tmp_path):
    recipe = recipe_from(tmp_path, "keep: {fine: doc_words > 1, mistyped: size(doc_words) > 1}")
    with pytest.raises(UsageError, match="'mistyped' in keep"):
        judge(signals, recipe)


def member(cluster, text, date=1, url=None, snapshot="one"):
    fields = {"cluster_id": cluster, "text": text, "url": url, "snapshot": snapshot}
    return {**fields, "date": date and day(date)}


def test_the_best_member_of_a_cluster_that_passes_is_kept(spark, tmp_path):
    documents = {
        "a_longest_fails": member("a", "far too many words here"),
        "a_shorter": member("a", "two words"),
        "b_long_old": member("b", "long and old"),
        "b_new": member("b", "new", 2),
        "b_undated": member("b", "long but undated", None),
        "c_1_short": member("c", "x", None),
        "c_2": member("c", "xx", None),
        "c_3": member("c", "xx", None),
        "alone_1": member(None, "x"),
        "alone_2": member(None, "x", url="https://"),
        # The cluster's best loses its URL to a newer page, so the next best stands in.
        "d_best": member("d", "x", 2, "http://www.a.org/p/"),
        "d_next": member("d", "x", 1),
        "newer_page": member(None, "y", 3, "https://A.org/p#top"),
        "newest_fails": member(None, "far too many words here", 4, "https://a.org/p"),
        "other_snapshot": member(None, "z", 1, "https://a.org/p", "two"),
    }
    signals = signals_of(spark, tmp_path, documents).repartition(3)

    dropped, kept = outcomes(
        signals, recipe_from(tmp_path, "keep: {few: doc_words < 4}"), by_url=True
    )

    assert dropped == {
        **dict.fromkeys(["a_longest_fails", "newest_fails"], "few"),
        **dict.fromkeys(["b_long_old", "b_undated", "c_1_short", "c_3"], "duplicate"),
        "d_best": "duplicate_url",
    }
    assert kept.keys() == documents.keys() - dropped.keys()


def test_dedup_by_url_merges_the_spellings_of_a_page_but_keeps_its_letter_case(spark, tmp_path):
    documents = {
        "newest": member(None, "a", 3, "https://xn--bcher-kva.example/caf%C3%A9/aB"),
        "typed": member(None, "b", 2, "http://bücher.example:80/café/aB?srsltid=1"),
        "escaped": member(None, "c", 1, "http://xn--bcher-kva.example/caf%c3%a9/%61B"),
        "other_case": member(None, "d", 1, "https://xn--bcher-kva.example/caf%C3%A9/Ab"),
    }

    dropped, _ = outcomes(signals_of(spark, tmp_path, documents), load_recipe("none"), by_url=True)

    assert dropped == {"typed": "duplicate_url", "escaped": "duplicate_url"}


def test_no_step_gathers_a_cluster_in_one_place(signals):
    decided = drop_duplicates(judge(signals, load_recipe("none")), by_url=True)
    plan = decided._jdf.queryExecution().toString()
    assert "partial_min" in plan
    assert "Window" not in plan and "collect_" not in plan


def test_percentiles_are_each_languages_own_whatever_the_partitioning(spark, tmp_path):
    rng = random.Random(5)
    scores = {"en": [rng.uniform(-1, 1) for _ in range(100)], "sw": [0.0, 7.0, 9.0], "xx": [None]}
    documents = {
        f"{language}{n}": {"language": language, "language_score": score}
        for language, values in scores.items()
        for n, score in enumerate(values)
    }
    signals = signals_of(spark, tmp_path, documents)
    low, high = "percentile(language_score, 0.07)", "percentile(language_score, 0.5)"
    recipe = recipe_from(tmp_path, f"keep:\n  middle: language_score BETWEEN {low} AND {high}")

    resolved = resolve_percentiles(recipe, signals)

    def nearest_rank(percent):
        ordered = {language: sorted(scores[language]) for language in ("en", "sw")}
        return {code: v[math.ceil(len(v) * percent / 100) - 1] for code, v in ordered.items()}

    assert resolved.percentiles == {low: nearest_rank(7), high: nearest_rank(50)}
    assert resolve_percentiles(recipe, signals.repartition(7)) == resolved
    assert (
        effective_sql(resolved, resolved.rules()[0], "sw") == "language_score BETWEEN 0.0 AND 7.0"
    )
    assert len(outcomes(signals, resolved)[1]) == (50 - 7 + 1) + 2
    assert recipe_from(tmp_path, resolved.model_dump_json()) == resolved


def test_hits_are_counted_per_set_and_list(spark):
    scores = spark.range(10).select(
        F.expr("if(id < 3, 5, 0) AS overlap_quiz"), F.expr("id = 1 AS listed_adult"), "id"
    )
    assert hits_per_set(scores) == {"listed_adult": 1, "overlap_quiz": 3}
    assert hits_per_set(scores.select("id")) == {}
