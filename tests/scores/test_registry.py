from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from redpajama_spark.config import loading
from redpajama_spark.config.models import Named, ScoreSettings
from redpajama_spark.config.settings import Settings
from redpajama_spark.errors import UsageError
from redpajama_spark.models.store import ModelStore
from redpajama_spark.recipes.check import check_recipe, warn_of_unused_lists
from redpajama_spark.scores import registry
from redpajama_spark.scores.column_scorer import ColumnScorer
from redpajama_spark.scores.columns import ScoreColumn
from redpajama_spark.scores.kind import Kind
from tests.recipes.support import recipe_from


class ScoresWithWords(ScoreSettings):
    words: Named[str] = {}  # noqa: RUF012


class SettingsWithWords(Settings):
    scores: ScoresWithWords = ScoresWithWords()


@pytest.fixture(autouse=True)
def made_up_kind(monkeypatch):
    """`scores.words.NAME: WORD` counts a word, in the column `count_NAME`."""

    # A local class is sent to executors whole, so they need not import this module.
    @dataclass(frozen=True)
    class WordScorer(ColumnScorer):
        word: str

        def depends_on(self):
            return self.word

        def score(self, documents, language):
            return [pc.count_substring(documents["text"], self.word)]

    def columns(name):
        column = f"count_{name}"
        return (ScoreColumn(column, pa.int32(), column, f"scores.words.{name}", "Occurrences"),)

    def scorer(entry, store):
        if " " in entry.value:
            raise UsageError(f"'{entry.value}' is not one word.")
        return WordScorer(columns(entry.name), entry.value)

    kind = Kind(scorer, columns, match_prefix="count_", no_match="{} < 1")
    monkeypatch.setitem(registry.KINDS, "scores.words", kind)
    monkeypatch.setattr(loading, "Settings", SettingsWithWords)


def with_words(**words):
    return SettingsWithWords(scores={"words": words})


def test_a_new_kind_is_stored_counted_and_used_by_a_rule(built_lake, tmp_path):
    (tmp_path / "mine.yaml").write_text("keep: {no_the: count_the = 0}")
    flags = "--set", "scores.words.the=the", "--recipe", tmp_path / "mine.yaml", "--json"

    summary = built_lake.command("run", *flags).json

    counts = {row["id"]: row["text"].count("the") for row in built_lake.rows("documents")}
    assert {row["id"]: row["count_the"] for row in built_lake.rows("scores_count_the")} == counts
    kept = [counts[row["id"]] for row in built_lake.rows("corpus")]
    assert kept and not any(kept)
    assert summary["hits"] == {"count_the": sum(map(bool, counts.values()))}


def test_each_entry_of_a_new_kind_gives_a_scorer_unless_it_is_null():
    settings = with_words(cats="cat", dogs="dog", off=None)

    cats, dogs = registry.scorers(settings, ModelStore())

    assert cats(pa.record_batch([["cat, cat"]], ["text"]), "en").to_pydict() == {"count_cats": [2]}
    assert (cats.name, dogs.name) == ("count_cats", "count_dogs")
    assert "`scores.words.dogs`" in registry.known_columns(settings)["count_dogs"].remedy


def test_bad_entries_of_all_kinds_are_named_in_one_error():
    settings = SettingsWithWords(scores={"words": {"a": "two words"}}, lists={"b": "absent.txt"})

    with pytest.raises(UsageError, match=r"lists.b=null\n'two words'.* scores.words.a=null"):
        registry.scorers(settings, ModelStore())


def test_recipes_give_advice_about_a_new_kind_of_match(tmp_path, caplog):
    recipe = recipe_from(tmp_path, "keep: {a: count_cats = 0}")
    schema = pa.schema([("count_dogs", pa.int32())])

    with pytest.raises(UsageError, match=r"--set scores\.words\.cats="):
        check_recipe(recipe, schema, {})
    warn_of_unused_lists(recipe, schema)

    assert "keep: {clean: count_dogs < 1}" in caplog.text


def test_the_models_of_every_kind_are_listed_with_whether_they_are_required():
    scores = {
        "perplexity": {"languages": "de"},
        "ut1": "ut1.tgz",
        "classifiers": {"a": {"model": "{language}.bin", "languages": "en,fr", "optional": True}},
        "dsir": {"b": "b.json"},
    }

    assert registry.model_files(SettingsWithWords(scores=scores)) == {
        **dict.fromkeys(["ccnet/de.sp.model", "ccnet/de.arpa.bin", "ut1.tgz", "b.json"], True),
        **dict.fromkeys(["en.bin", "fr.bin"], False),
    }
