"""New columns and tables reach a lake of the first release.

tests/test_extending.py also adds a signal to a copy of the source, and sees it filled in that lake.
"""

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

from redpajama_spark import read_signals
from redpajama_spark.lake import schemas
from redpajama_spark.lake.store import LakeStore
from tests.pipeline.helpers import Killed, watching_commits
from tests.released import pages
from tests.released.recorded import recorded

BOTH_KINDS = ["folder", pytest.param("catalog", marks=pytest.mark.slow)]
# One that is computed from the text, and one that is copied from `documents`.
NEW_COLUMN, NEW_COPY = "doc_frac_letter_chars", "domain"


def stored_columns(lake, table):
    return [field.name for field in DeltaTable(lake.path / table).schema().fields]


def test_the_list_of_first_columns_is_what_the_release_wrote():
    tables = {name: t for name, t in recorded("tables").items() if not name.startswith("scores_")}

    assert {name: set(names) for name, names in schemas.FIRST_COLUMNS.items()} == {
        name: set(table["columns"]) for name, table in tables.items()
    }


@pytest.mark.parametrize("kind", BOTH_KINDS)
def test_a_new_column_or_table_reads_as_nothing_until_a_write_adds_it(released, spark, monkeypatch):
    notes = schemas.Table("notes", pa.schema([("id", pa.string())]), indexed=("id",))
    monkeypatch.setitem(schemas.TABLES, notes.name, notes)
    monkeypatch.setattr("redpajama_spark.lake.store.BASE_TABLES", (*schemas.BASE_TABLES, notes))
    store, before = LakeStore(released.location, lambda: spark), released.versions()

    def read():
        versions = store.tables.rows(schemas.SOURCES, ["extractor_version"]).to_pylist()
        return [row["extractor_version"] for row in versions], len(store.tables.rows(notes, ["id"]))

    assert read() == ([None, None], 0)
    assert store.tables.read("sources").where("extractor_version IS NULL").count() == 2
    assert store.tables.read("notes").count() == 0
    assert released.versions() == before

    # Killed after each commit in turn, it still gets to the end, and repeats no commit.
    grown = {
        t: n + 1
        for t, n in before.items()
        if t in schemas.FIRST_COLUMNS and schemas.TABLES[t].added_columns
    }
    assert {"documents", "signals", "corpus", "sources"} <= grown.keys()
    for _ in range(len(grown) + 1):
        with pytest.raises(Killed), watching_commits(monkeypatch, kill_at=1):
            store.migrate()
    store.migrate()

    assert released.versions() == before | {"notes": 0} | grown
    assert "extractor_version" in stored_columns(released, "sources")
    assert read() == ([None, None], 0)


def test_older_pages_have_no_licence_and_no_known_opt_out(released, spark):
    query = "SELECT url FROM signals WHERE opted_out IS NOT NULL OR license IS NOT NULL"

    assert released.command("sql", query, "--json").json["rows"] == []
    assert not read_signals(spark, released.location).where("opted_out IS NOT NULL").take(1)

    # This also commits the batch that the release had staged without these columns.
    released.command("ingest", "--input", released.inputs / "more.warc.gz")

    stored = {row["url"]: row["opted_out"] for row in released.rows("documents")}
    assert [stored[url] for url in (pages.EDITED, pages.STAGED, pages.ADDED)] == [None, None, False]
    query = "SELECT url FROM documents WHERE NOT opted_out"
    assert {"url": pages.ADDED} in released.command("sql", query, "--json").json["rows"]


def without_two_signals(lake, monkeypatch):
    """Make the lake one that was written before two columns existed. Return its rows with them."""
    rows, path = lake.rows("signals"), lake.path / "signals"
    older_names = set(schemas.FIRST_COLUMNS["signals"]) - {NEW_COLUMN, NEW_COPY}
    schema = pa.schema([field for field in schemas.SIGNALS.schema if field.name in older_names])
    # Stands for a value that an import brought, which computing it again would change.
    rows[0]["rps_doc_word_count"] = 12345
    older = pa.Table.from_pylist(rows, schema)
    write_deltalake(path, older, mode="overwrite", schema_mode="overwrite")
    monkeypatch.setitem(schemas.FIRST_COLUMNS, "signals", schema.names)
    return rows


@pytest.mark.parametrize(
    ("kind", "moment"),
    [
        ("folder", "after signals"),
        pytest.param("catalog", "after signals", marks=pytest.mark.slow),
        *(
            pytest.param(kind, moment, marks=pytest.mark.full)
            for kind in ("folder", "catalog")
            for moment in ("after new columns of signals", "after runs", "before signals")
        ),
    ],
)
def test_annotate_fills_a_new_signal_and_keeps_the_old_ones_through_a_kill(
    released, moment, spark, monkeypatch, tmp_path
):
    whole = without_two_signals(released, monkeypatch)
    recipe = tmp_path / "letters.yaml"
    recipe.write_text(f"keep:\n  letters: {NEW_COLUMN} > 0.5\n")

    assert not read_signals(spark, released.location).where(f"{NEW_COLUMN} IS NOT NULL").take(1)
    assert f"the new column {NEW_COLUMN}" in released.command("status").stdout
    assert "annotate` first" in released.command("build", "--recipe", recipe, expect=2).stderr

    with pytest.raises(Killed), watching_commits(monkeypatch, kill_at=moment):
        released.command("annotate")
    released.command("annotate")

    filled = released.rows("signals")
    assert [{name: row[name] for name in whole[0]} for row in filled] == whole
    assert all(len(row["line_main_score"]) == len(row["line_chars"]) for row in filled)
    pending = released.command("run", "--recipe", recipe, "--dry-run", "--json").json["pending"]
    assert not any(NEW_COLUMN in reason for reason in pending["annotate"])


def test_a_snapshot_goes_on_under_a_newer_extractor_with_one_warning(released, monkeypatch):
    monkeypatch.setattr("redpajama_spark.ingest.plan.EXTRACTOR_VERSION", 99)
    before, more = released.rows("documents"), released.inputs / "more.warc.gz"

    stderr = released.command("ingest", "--input", more).stderr

    assert stderr.count("Warning") == 1 and "goes on with version 99" in stderr
    after = released.rows("documents", list(before[0]))
    assert all(row in after for row in before)
    archives = [row for row in released.rows("sources") if row["kind"] == "warc"]
    assert {row["uri"] == str(more): row["extractor_version"] for row in archives} == {
        False: None,
        True: 99,
    }
    assert "Warning" not in released.command("ingest", "--input", more).stderr

    monkeypatch.setattr("redpajama_spark.ingest.plan.EXTRACTOR_VERSION", 98)
    assert "was 99 and is now 98" in released.command("ingest", "--input", more, expect=2).stderr


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("ingest.pdf=true", "ingest.pdf was False and is now True"),
        ("ingest.format=markdown", "ingest.format was plain and is now markdown"),
    ],
)
def test_a_snapshot_from_before_a_setting_existed_keeps_to_its_default(released, setting, message):
    more = released.inputs / "more.warc.gz"

    assert message in released.command("ingest", "--input", more, "--set", setting, expect=2).stderr
