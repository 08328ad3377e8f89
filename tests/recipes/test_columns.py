"""`columns`, `quantile_bin` and `copies`: how they are read, and what they come to."""

import random
from collections import Counter

import pytest

from redpajama_spark.errors import UsageError
from redpajama_spark.recipes import quantiles
from redpajama_spark.recipes.check import check_recipe
from redpajama_spark.recipes.copies import with_copies
from redpajama_spark.recipes.decide import judge, recipe_semantics
from redpajama_spark.recipes.inspection import comparison
from redpajama_spark.recipes.load import load_recipe
from redpajama_spark.recipes.model import Recipe
from redpajama_spark.recipes.one_document import Document
from redpajama_spark.recipes.percentiles import resolve_percentiles
from tests.recipes.support import DEFAULT_SCHEMA, recipe_from


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("columns: {a: b + 1, b: a}", "in a circle: a -> b -> a"),
        ("fallbacks: {a: a + 1}", "in a circle"),
        ("columns: {doc_words: 1}", "'doc_words' in columns needs a name of its own"),
        ("columns: {my score: 1}", "needs a name of its own"),
        ("columns: {a: rand()}", "'a' in columns uses rand()"),
        ("columns: {a: kept_words}", "only once lines are cut"),
        ("columns: {a: [1]}", "must be an SQL expression"),
        ("columns: {a: null}", "is not inherited"),
        ("columns: [a]", "`columns` must hold `name: value` pairs"),
        ("columns: {a: 'quantile_bin(doc_words)'}", "from 2 to 1,000 bins"),
        ("columns: {a: 'quantile_bin(doc_words, 1001)'}", "from 2 to 1,000 bins"),
        ("copies: quantile_bin(quantile_bin(doc_words, 3), 2)", "Name that value under `columns`"),
        ("keep: {a: 'quantile_bin(doc_words, 3)'}", "is a value, not a condition"),
        ("copies: 2 +", "`copies` is not valid SQL"),
        ("copies: {tokens: 1B}", "copies.by: Field required"),
        ("copies: {by: doc_words, token: 5}", "Did you mean 'tokens'"),
        ("copies: {by: doc_words, tokens: lots}", "no number of tokens"),
        ("copies: {by: doc_words, shares: {a: -1}}", "each must be 0 or more"),
        ("copies: {by: text}", "copies.by: it uses `text`"),
        ("dedup_paragraphs: {min_word: 5}", "Did you mean 'min_words'"),
        ("dedup_paragraphs: {threshold: 80}", "dedup_paragraphs.threshold"),
        ("dedup_paragraphs: 13", "takes true, or settings"),
        ("copies: 2\nkeep: {downsampled: 'true'}", "has a built-in reason's name"),
    ],
)
def test_a_mistake_is_refused_with_its_place(tmp_path, text, message):
    with pytest.raises(UsageError) as refusal:
        recipe_from(tmp_path, text)

    assert message in str(refusal.value) and "mine.yaml" in str(refusal.value)


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ({"columns": {"a": "doc_word"}}, "the column 'a' uses 'doc_word'.*doc_words"),
        ({"copies": "edu_score"}, "`copies` uses 'edu_score'"),
        ({"columns": {"quality": "1"}, "keep": {"a": "qualty > 1"}}, "Did you mean 'quality'"),
        ({"extends": "dolma-3"}, "add --config dolma-3"),
        ({"extends": "nemotron-cc"}, "add --config nemotron-cc"),
    ],
)
def test_a_column_that_the_lake_lacks_is_named(recipe, message):
    with pytest.raises(UsageError, match=message):
        check_recipe(load_recipe(recipe), DEFAULT_SCHEMA, {})


def test_a_recipe_without_the_newer_parts_is_stored_as_the_first_release_stored_it():
    stored = load_recipe({"keep": {"downsampled": "true"}}).model_dump()

    assert list(stored) == [
        *("keep", "keep_lines", "keep_after", "edits", "name", "languages", "needs", "percentiles")
    ]


def test_extending_changes_one_setting_and_null_turns_a_part_off():
    changed = load_recipe({"extends": "dolma-3", "copies": {"tokens": "1.5B", "shares": None}})

    assert (changed.copies.tokens, changed.copies.by) == (1_500_000_000, "quality_score")
    assert changed.copies.shares == {}
    assert load_recipe({"extends": "dolma-3", "copies": None}).copies is None
    assert load_recipe({"extends": "dolma-3", "copies": 2}).copies == "2"
    assert load_recipe({"dedup_paragraphs": {}}).dedup_paragraphs.min_words == 13


@pytest.fixture(scope="module")
def scored(spark):
    """Scores that a histogram could not tell apart, in two languages and two topics."""
    draw = random.Random(0)
    rows = [
        (f"{n:032x}", "en" if n % 3 else "de", "ab"[n % 2], 1 - draw.random() * 1e-6, n, [1])
        for n in range(1200)
    ]
    rows += [("null", "en", "a", None, 0, [1]), ("nan", "en", None, float("nan"), 0, [1])]
    schema = "id string, language string, topic string, score double, n int, line_chars array<int>"
    return spark.createDataFrame(rows, schema).cache()


def decided(signals, recipe):
    with recipe_semantics(signals.sparkSession):
        return with_copies(judge(signals, recipe), recipe).collect()


def test_bins_are_equal_within_each_group_and_explain_finds_the_same(scored):
    columns = {"Best": "greatest(bin, quantile_bin(n, 4))", "bin": "quantile_bin(score, 20, topic)"}
    rules = {"good": "best >= percentile(best, 0.5)", "late": "QUANTILE_BIN( n+1,2 ) = 1"}
    recipe = resolve_percentiles(load_recipe({"columns": columns, "keep": rules}), scored)

    rows = decided(scored, recipe)

    sizes = Counter((row.language, row.topic, row.bin) for row in rows if len(row.id) == 32)
    assert sizes == {
        (code, topic, n): size
        for code, size in (("en", 20), ("de", 10))
        for topic in "ab"
        for n in range(20)
    }
    assert [row.bin for row in rows if len(row.id) < 32] == [None, None]
    assert (
        resolve_percentiles(load_recipe({"columns": columns, "keep": rules}), scored.repartition(7))
        == recipe
    )
    recipe = Recipe.model_validate_json(recipe.model_dump_json())
    assert not recipe.needs_whole_lake()
    assert {row.dropped_by for row in rows} == {None, "good", "late"}
    late = recipe.rules()[1]
    for row in rows[:1200:7]:
        document = Document(recipe, {name: row[name] for name in scored.columns})
        failed = [rule.name for rule in recipe.rules() if not document.verdict(rule)]
        assert document.columns == {"best": row.best, "bin": row.bin}
        assert next(iter(failed), None) == row.dropped_by
        assert document.measurement(late, comparison(recipe, late, "en").value) in (0, 1)


def test_a_large_group_is_sampled_and_too_many_groups_are_refused(scored, monkeypatch):
    monkeypatch.setattr(quantiles, "SAMPLE", 500)
    monkeypatch.setattr(quantiles, "MAX_CUTS", 100)

    def cuts(call):
        return resolve_percentiles(load_recipe({"copies": call}), scored).quantiles[call]

    assert cuts("quantile_bin(n, 2)")["de"] == [600]
    assert 540 < cuts("quantile_bin(n, 2)")["en"][0] < 660
    with pytest.raises(UsageError, match=r"quantile_bin\(n, 2, id\) has over 50 groups"):
        cuts("quantile_bin(n, 2, id)")


def test_a_fraction_of_a_copy_is_settled_by_the_id_and_none_drops_the_page(scored):
    copies = "CASE WHEN n % 4 = 0 THEN 2.25 WHEN n % 4 = 1 THEN 3 WHEN n % 4 = 2 THEN -1 END"
    recipe = load_recipe({"copies": copies})

    rows = sorted(decided(scored.where("length(id) = 32"), recipe))

    counts = Counter((row.n % 4, row.copies, row.dropped_by) for row in rows)
    assert counts[1, 3, None] == counts[2, 0, "downsampled"] == counts[3, 0, "downsampled"] == 300
    assert counts[0, 2, None] + counts[0, 3, None] == 300 and 50 < counts[0, 3, None] < 100
    assert sorted(decided(scored.where("length(id) = 32").repartition(5), recipe)) == rows


def test_a_column_that_spark_refuses_is_named(scored):
    with pytest.raises(UsageError, match="Spark refuses the column 'odd'"):
        decided(scored, load_recipe({"columns": {"odd": "size(n)"}}))
