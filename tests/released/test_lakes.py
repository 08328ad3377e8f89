"""A lake that the first release wrote opens whole, and commands give on it what they gave then."""

import pytest
from deltalake import DeltaTable

from tests.released import interface, pages, steps
from tests.released.lakes import lake_in
from tests.released.recorded import assert_kept, recorded

BOTH_KINDS = ["folder", pytest.param("catalog", marks=pytest.mark.slow)]


@pytest.fixture
def repeat(kind, spark, released):
    """Run a step, and compare its values and its `--json` keys with those of the release."""

    def repeat(step):
        user = steps.User(spark, released)
        result = step(user)
        expected = recorded(f"results-{kind}")[step.__name__]
        if step is steps.upkeep:
            # The release was sure of an export that had been deleted.
            expected["remove"]["exports"][0]["exact"] = False
        assert_kept(expected, result)
        if kind == "folder":
            assert_kept(recorded("json-keys")[step.__name__], user.keys)
        return result

    return repeat


@pytest.mark.parametrize("kind", BOTH_KINDS)
def test_everything_reads_as_it_did_and_reading_writes_nothing(released, repeat):
    before = released.files()

    result = repeat(steps.read)

    assert released.files() == before
    assert result["stale"] == []
    for name in ("signals", "corpus latest", "corpus first", "corpus copy"):
        assert pages.EDITED in result[name]["urls"]
        assert pages.TAKEN_DOWN not in result[name]["urls"]


@pytest.mark.parametrize("kind", BOTH_KINDS)
def test_the_release_is_exported_as_it_was(released, repeat):
    before = released.versions()

    urls = repeat(steps.export)["urls"]

    assert pages.EDITED in urls and pages.TAKEN_DOWN not in urls
    assert released.versions() == before | {"exports": 1}


# In CI, test_growth.py writes to the old catalog lake.
@pytest.mark.parametrize("kind", ["folder", pytest.param("catalog", marks=pytest.mark.full)])
def test_adding_to_an_old_snapshot_finishes_the_staged_batch_and_builds_again(released, repeat):
    assert pages.STAGED not in {row["url"] for row in released.rows("documents")}

    repeat(steps.add_and_build)

    kept = {row["url"]: row["text"] for row in released.rows("corpus")}
    for url in (pages.EDITED, pages.STAGED, pages.ADDED):
        assert "<EMAIL>" in kept[url] and "JavaScript" not in kept[url]
    assert pages.TAKEN_DOWN not in {row["url"] for row in released.rows("documents")}
    assert [row["reason"] for row in released.rows("rejects")].count("removed") == 2
    assert not list(released.work.glob("staging/*"))
    # Under another name, a batch that the release had half committed would be added twice.
    assert DeltaTable(released.path / "documents").transaction_version("redpajama-ingest") == 4


def test_dry_runs_and_a_second_writer_answer_as_they_did(released, repeat):
    before = released.versions()
    repeat(steps.plan)
    assert released.versions() == before


@pytest.mark.slow
@pytest.mark.parametrize(
    "step",
    [step for step in steps.ON_A_FOLDER if step is not steps.plan],
    ids=lambda step: step.__name__,
)
def test_the_other_commands_answer_as_they_did(step, repeat):
    repeat(step)


def test_the_json_keys_of_every_released_command_are_recorded():
    lines = [f"{line} " for step in recorded("json-keys").values() for line in step]
    commands = recorded("interface")["commands"]
    assert [c for c in commands if not any(line.startswith(f"{c} ") for line in lines)] == []


def test_a_new_lake_has_the_released_columns_in_the_tables_of_a_run(sample_lake):
    later = ("release", "removed", "scores_")
    tables = {name: t for name, t in recorded("tables").items() if not name.startswith(later)}
    assert_kept(tables, interface.tables(sample_lake.path))


@pytest.mark.full
def test_a_new_lake_of_the_same_pages_has_every_released_table(released, tmp_path, monkeypatch):
    monkeypatch.setenv("REDPAJAMA_SPARK_MODELS", str(released.inputs))
    new = lake_in(tmp_path / "new")
    new.inputs.parent.mkdir()
    new.inputs.symlink_to(released.inputs)

    steps.write_lake(new)

    assert_kept(recorded("tables"), interface.tables(new.path))
    assert_kept(steps.tables(released), steps.tables(new))
