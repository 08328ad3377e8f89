"""`Lake` does what the commands do, and gives their results as objects."""

import typing

import pytest

from redpajama_spark import Lake, RedPajamaError, UsageError
from redpajama_spark.api import results
from tests.paths import SAMPLE_WARC
from tests.pipeline.helpers import forbid_spark
from tests.released.recorded import recorded

WATCHES = "https://deals.example.com/watches"
LONG_PAGES = {"extends": "default", "keep": {"long": "doc_words >= 145"}}


def test_a_result_has_the_values_of_json_and_shows_the_text_of_its_command(sample_lake, capsys):
    status = Lake(sample_lake.path).status()

    assert capsys.readouterr().out == ""
    assert status.to_dict() == sample_lake.command("status", "--json").json
    assert f"{status!r}\n" == sample_lake.command("status").stdout
    assert status.kept == len(sample_lake.rows("corpus")) > 0
    assert Lake(sample_lake.path).status(release=1).recipe["name"] == "default"


def test_every_released_json_key_is_a_typed_attribute_of_its_commands_result():
    for step in recorded("json-keys").values():
        for line, keys in step.items():
            words = line.split()
            name = "_".join(words[:2]) if words[0] == "train" else words[0]
            method = getattr(Lake, "import_published" if name == "import" else name)
            returned = typing.get_type_hints(method)["return"]
            kinds = typing.get_args(returned) or [returned]
            top_level = {key.partition(".")[0].removesuffix("[]") for key in keys}
            assert all(issubclass(kind, results.Result) for kind in kinds)
            assert any(top_level <= typing.get_type_hints(kind).keys() for kind in kinds), line


def test_a_recipe_and_settings_given_as_dicts_are_built_and_remembered(
    built_lake, spark, monkeypatch
):
    forbid_spark(monkeypatch)
    lake = Lake(built_lake.path, spark=spark)

    built = lake.build(recipe=LONG_PAGES, settings={"retention.keep_versions": 1})

    words = {row["id"]: row["doc_words"] for row in built_lake.rows("signals", ["id", "doc_words"])}
    kept = [words[row["id"]] for row in built_lake.rows("corpus")]
    assert (built.version, built.recipe, built.kept) == (2, "custom", len(kept))
    assert kept and min(kept) >= 145 and built.dropped["long"]
    assert lake.build().work == {"build": {}}
    assert [version["version"] for version in lake.status().versions] == [2]


@pytest.mark.slow
def test_the_example_of_the_manual_runs_and_a_dict_predicts_its_own_build(spark, tmp_path):
    lake = Lake(tmp_path / "lake")
    lake.run(input=SAMPLE_WARC, limit=4, settings={"dedup.threshold": 0.8})

    predicted = lake.diff(1, LONG_PAGES)
    built = lake.build(recipe=LONG_PAGES)

    assert predicted.removed and predicted.b["documents"] == built.kept
    assert lake.diff("latest", "gopher").to_dict()["a"]["documents"] == built.kept
    exported = lake.export(out=tmp_path / "out", format="jsonl", language="en", shard_size=10**6)
    assert exported.documents == built.languages["en"]["kept"]
    assert lake.spark is spark


@pytest.mark.slow
def test_remove_erases_nothing_until_it_is_told_to(built_lake):
    lake, before = Lake(built_lake.path), built_lake.versions()
    shown = []

    with pytest.raises(UsageError, match="Add yes=True") as refusal:
        lake.remove(url=WATCHES)
    with pytest.raises(RedPajamaError, match="Nothing was erased"):
        lake.remove(url=WATCHES, yes=shown.append)

    assert refusal.value.result.examples == shown[0].examples == [WATCHES]
    assert built_lake.versions() == before
