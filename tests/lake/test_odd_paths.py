"""A lake, a work folder or an output may have any name, or it is refused at the start."""

import pyarrow as pa
import pytest

from redpajama_spark import Lake, storage
from redpajama_spark.errors import UsageError
from redpajama_spark.lake import scans
from redpajama_spark.lake.path_tables import PathTables
from redpajama_spark.lake.schemas import DUPLICATES
from redpajama_spark.lake.scratch import Scratch
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.testing import TemporaryLake
from tests.paths import SAMPLE_WARC

USABLE = "a[1]|{b,c}*?#:d 'é語\"`=^<>+&;${x}100%"
# Only a lake's own path may not have these.
ANY = USABLE + "%20\\\n"


def with_three_rows(folder, spark=None):
    tables = PathTables(str(folder), lambda: spark)
    tables.create(DUPLICATES)
    rows = [{"id": id, "snapshot": name, "language": "en"} for name, id in ("a1", "a2", "b3")]
    tables.insert(DUPLICATES, pa.Table.from_pylist(rows, DUPLICATES.schema))
    return tables


@pytest.mark.parametrize("is_linked", [False, True])
@pytest.mark.parametrize(
    ("name", "named"),
    [("a%20b", "'%20'"), ("a\\b", "a backslash"), ("a\nb", r"'\n'"), ("a\udce9", r"'\udce9'")],
)
def test_a_path_that_delta_would_misread_is_refused_before_anything_is_written(
    tmp_path, name, named, is_linked
):
    folder = given = tmp_path / name
    folder.mkdir()
    if is_linked:
        (given := tmp_path / "link").symlink_to(folder)

    with pytest.raises(UsageError, match="Rename that folder") as refusal:
        Lake(given / "lake").run(input=SAMPLE_WARC)

    assert f"has {named} in it" in str(refusal.value)
    assert list(folder.iterdir()) == []


@pytest.mark.parametrize("name", ["a#b", "a?b", "a%20b"])
def test_a_uri_that_delta_would_misread_is_refused(name):
    with pytest.raises(UsageError, match="Rename that folder"):
        LakeStore(f"s3://bucket/{name}", None)


@pytest.mark.parametrize("name", ["plain", "a[1]", "a|b", USABLE])
def test_rows_are_deleted_in_a_folder_of_any_name(tmp_path, name):
    (tmp_path / name).mkdir()
    (tmp_path / "link").symlink_to(tmp_path / name)
    tables = with_three_rows(tmp_path / "link")

    for where, left in [
        ("snapshot IN ('c')", ["1", "2", "3"]),
        ("substr(id, 1, 1) IN ('1') AND language = 'en'", ["2", "3"]),
        ("snapshot IN ('b')", ["2"]),
        ("id >= '0'", []),
        ("id >= '0'", []),
    ]:
        tables.delete(DUPLICATES.name, where)
        assert sorted(tables.rows(DUPLICATES, ["id"])["id"].to_pylist()) == left


@pytest.mark.parametrize("colon", [":", ""])
def test_spark_reads_from_folders_of_any_name(spark, tmp_path, monkeypatch, colon):
    tables = with_three_rows(tmp_path / USABLE.replace(":", colon), spark)
    work = tmp_path / ANY.replace(":", colon)
    tables.scratch = str(work / "clones")

    with Scratch(spark, str(work / "scratch")) as scratch:
        assert scratch.keep(tables.read(DUPLICATES.name), "rows").count() == 3
    monkeypatch.setattr(scans, "_FEW_LOCAL_FILES", 0)
    assert tables.read(DUPLICATES.name).count() == 3
    assert tables.read(DUPLICATES.name, snapshots=["a"]).count() == 2


@pytest.mark.slow
def test_every_command_works_with_folders_of_any_name(spark, tmp_path):
    lake, out = TemporaryLake(tmp_path / USABLE), tmp_path / f"out{ANY}"
    lake.command("run", "--input", SAMPLE_WARC, "--work-dir", tmp_path / f"work{ANY}")
    kept = {row["id"] for row in lake.rows("corpus")}
    page = next(row for row in lake.rows("documents") if row["id"] in kept)

    lake.command("release", "first", "--materialize")
    assert page["id"] in lake.command("explain", page["url"]).stdout
    lake.command("report", "--out", out / "report.html")
    lake.command("remove", "--url", page["url"], "--yes")
    lake.command("gc")
    lake.command("export", "--release", "first", "--format", "jsonl", "--out", out / "shards")

    assert page["id"] not in {row["id"] for row in lake.rows("documents")}
    assert (out / "report.html").exists()
    assert any(name.endswith(".gz") for name in storage.sizes_in(str(out / "shards")))
