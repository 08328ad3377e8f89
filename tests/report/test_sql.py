import subprocess
import sys
from collections import Counter

import pyarrow as pa
import pytest

from redpajama_spark import Lake, UsageError, create_views, read_signals
from redpajama_spark.report import queries
from redpajama_spark.report.read_only import check_for_spark
from redpajama_spark.report.views import VIEWS
from redpajama_spark.urls import site_of
from tests.pipeline.helpers import forbid_spark, prose, write_jsonl
from tests.released.lakes import catalog_lake, folder_lake

TIDES = "https://coast.example.org/guides/tides"


@pytest.fixture
def looked_at(sample_lake, monkeypatch):
    forbid_spark(monkeypatch)
    return Lake(sample_lake.path)


def test_the_decisions_add_up_to_the_funnel(looked_at, sample_lake):
    rows = looked_at.sql(
        "SELECT dropped_by, count(*) n, sum(kept::int) k FROM decisions GROUP BY 1"
    )

    status = looked_at.status()
    expected = {**status.dropped, "duplicate": status.duplicates, None: status.kept}
    assert {row["dropped_by"]: row["n"] for row in rows.to_pylist()} == expected
    assert rows.schema.field("k").type == pa.int64()
    kept = looked_at.sql("SELECT id FROM decisions WHERE kept ORDER BY id;").to_pylist()
    assert kept == sample_lake.rows("corpus", ["id"])


@pytest.mark.parametrize("view", sorted(set(VIEWS) - {"signals"}))
def test_a_view_has_its_tables_rows(looked_at, sample_lake, view):
    order = "source" if view == "sources" else "id"

    assert looked_at.sql(f"FROM {view} ORDER BY {order}").to_pylist() == sample_lake.rows(view)


def test_signals_has_the_columns_that_spark_users_get(
    looked_at, sample_lake, spark, sample_documents
):
    rows = looked_at.sql("SELECT * FROM signals ORDER BY id")

    assert rows.schema.names == read_signals(spark, sample_lake.path).columns
    assert rows["title"].to_pylist() == [row["title"] for row in sample_documents]
    assert rows["site"].to_pylist() == [site_of(row["domain"]) for row in sample_documents]
    assert min(rows["cluster_size"].to_pylist()) == 1


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM documents",
        "DROP VIEW documents",
        "COPY documents TO '{out}'",
        "SELECT 1; COPY (SELECT 1) TO '{out}'",
        "WITH x AS (COPY (SELECT 1) TO '{out}') SELECT 1",
        "EXPLAIN ANALYZE COPY (SELECT 1) TO '{out}'",
        "FROM query('WITH x AS (COPY (SELECT 1) TO ''{out}'') SELECT 1')",
        "FROM enable_logging(storage = 'file', storage_path = '{out}')",
        "ATTACH '{out}'",
        "EXPORT DATABASE '{out}'",
        "SET threads = 1",
    ],
)
def test_a_query_cannot_write(looked_at, tmp_path, query):
    with pytest.raises(UsageError):
        looked_at.sql(query.format(out=tmp_path / "out"))

    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM a.b.documents",
        "WITH x AS (SELECT 1) INSERT INTO a.b.corpus SELECT * FROM x",
        "FROM documents INSERT INTO a SELECT id INSERT INTO b SELECT id",
        "INSERT OVERWRITE DIRECTORY 'x' SELECT 1",
        "SELECT 1; DROP TABLE a",
        "VACUUM a",
        "SELECT TRANSFORM(id) USING 'cat' FROM documents",
        "SELECT `reflect`('a', 'b')",
        "SELECT '${a}'",
    ],
)
def test_a_query_on_a_catalog_cannot_write(query):
    check_for_spark("WITH a AS (SELECT * FROM documents) SELECT 'insert' FROM a UNION SELECT 'b';")

    with pytest.raises(UsageError):
        check_for_spark(query)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["sql", " "], "Give a query"),
        (["sql", "SELECT doc_wordz FROM signals"], "doc_wordz"),
        (["sql", "SELECT * FROM pages"], "The views are documents"),
        (["sql", "FROM 'absent.csv'"], "absent.csv"),
        (["sql", "SELEC 1"], "The SQL is DuckDB's"),
        (["sql", "SELECT url::int FROM documents"], "Conversion Error"),
        (["sql", "SELECT 1", "--release", "x"], "no release or version"),
        (["sample", "--dropped-by", "word_cuont"], "Did you mean 'word_count'"),
        (["sample", "--dropped-by", "duplicate", "--kept"], "not both"),
        (["sample", "--where", "doc_words >"], "Parser Error"),
        (["sample", "-n", "0"], "-n cannot be 0"),
    ],
)
def test_a_wrong_query_is_a_usage_error(looked_at, sample_lake, arguments, message):
    assert message in sample_lake.command(*arguments, expect=2).stderr


@pytest.mark.parametrize(
    "query",
    [
        "FROM signals WHERE id IN (SELECT id FROM corpus)",
        """SELECT *, 1 "it's" FROM signals WHERE language = 'ja'""",
    ],
)
def test_every_way_to_ask_for_all_columns_gets_the_joined_ones(looked_at, query):
    assert {"title", "site", "cluster_id"} <= set(looked_at.sql(query).schema.names)


def test_a_result_past_the_limit_is_refused(looked_at, monkeypatch):
    monkeypatch.setattr(queries, "MAX_RESULT_BYTES", 1 << 20)

    with pytest.raises(UsageError, match="Add a LIMIT"):
        looked_at.sql("FROM range(100000000000)")


def test_the_shell_prints_rows_as_json_or_as_text_without_control_codes(looked_at, sample_lake):
    query = r"SELECT 1.5 a, 2 a, 'nan'::double n, '\xFF'::blob b, "
    query += "'x' || chr(27) || '[2J' || chr(10) || chr(155) t"

    rows = sample_lake.command("sql", query, "--json").json

    assert rows == {"rows": [{"a": 1.5, "a_": 2, "n": "nan", "b": "ff", "t": "x\x1b[2J\n\x9b"}]}
    assert sample_lake.command("sql", query).stdout.splitlines()[1].endswith("x?[2J ?")


def test_a_lake_below_folders_that_look_like_patterns_or_partitions_is_read(
    looked_at, sample_lake, tmp_path
):
    moved = sample_lake.copy_to(tmp_path / "it's [1]*" / "language=xx" / "lake")

    rows = Lake(moved.path).sql("SELECT language FROM documents").to_pylist()

    assert Counter(r["language"] for r in rows) == Counter(
        r["language"] for r in sample_lake.rows("documents")
    )


def test_a_sample_follows_its_seed_and_its_conditions(looked_at, sample_lake):
    def ids(**flags):
        return [page["id"] for page in looked_at.sample(**flags).pages]

    decisions = {row["id"]: row["dropped_by"] for row in sample_lake.rows("decisions")}
    assert ids(n=3) == ids(n=5)[:3] != ids(n=3, seed=1)
    assert set(ids(n=100, kept=True)) == {one for one, why in decisions.items() if not why}
    short = looked_at.sample(n=2, dropped_by="Word_Count")
    assert {page["dropped_by"] for page in short.pages} == {"word_count"}
    assert short.matching == Counter(decisions.values())["word_count"]
    german = [
        row["id"]
        for row in sample_lake.rows("corpus")
        if row["language"] == "de" and "und" in row["text"]
    ]
    assert (
        sorted(
            ids(
                n=100, where="kept AND doc_words > 0 AND language = 'de' AND text LIKE '%und%' -- a"
            )
        )
        == german
    )
    first, *others = sample_lake.rows("duplicates")
    cluster = {row["id"] for row in [first, *others] if row["cluster_id"] == first["cluster_id"]}
    assert set(ids(n=100, cluster=max(cluster))) == cluster
    assert "No page" in str(looked_at.sample(cluster="' OR ''='"))


def test_looking_imports_neither_spark_nor_numba(sample_lake):
    program = (
        "import sys; from redpajama_spark import Lake; lake = Lake(sys.argv[1])\n"
        "lake.sql('FROM signals'); lake.sample(kept=True); assert lake.explain(sys.argv[2]).rules\n"
        "print(sorted({'pyspark', 'numba'} & sys.modules.keys()))"
    )

    assert (
        subprocess.check_output([sys.executable, "-c", program, sample_lake.path, TIDES]) == b"[]\n"
    )


@pytest.mark.slow
def test_a_lake_that_is_only_ingested_can_be_looked_at(lake, tmp_path):
    pages = {"https://a.test/": "Hi \x1b]0;title\x07\nKept in version 1"}
    lake.command("ingest", "--input", write_jsonl(tmp_path / "a.jsonl", pages))

    shown = lake.command("sample", "--where", "text LIKE 'Hi%'").stdout

    assert shown.endswith("not built\n  | Hi ?]0;title?\n  | Kept in version 1\n")
    assert "no decisions yet" in lake.command("sql", "FROM decisions", expect=2).stderr


@pytest.mark.slow
def test_a_release_keeps_its_decisions_and_edited_text_after_its_version_has_gone(
    built_lake, monkeypatch, tmp_path
):
    lake, queries = Lake(built_lake.path), ["FROM decisions ORDER BY id", "FROM corpus ORDER BY id"]
    lake.build(
        recipe={"extends": "c4", "edits": ["mask_emails"]}, settings={"retention.keep_versions": 1}
    )
    before = [lake.sql(query).to_pylist() for query in queries]
    lake.release("plain")
    lake.release("copied", materialize=True)
    lake.run(input=write_jsonl(tmp_path / "a.jsonl", {"https://a.test/": prose(0)}), recipe="none")
    forbid_spark(monkeypatch)

    for release in ("plain", "copied"):
        assert [lake.sql(query, release=release).to_pylist() for query in queries] == before
    assert any(row["kept_lines"] for row in before[1])
    dropped = next(row for row in before[0] if not row["kept"])
    assert lake.explain(dropped["id"], release="plain").dropped_by == dropped["dropped_by"]
    assert lake.explain("a.test", release="plain").status == "not_built"


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["folder", "catalog"])
def test_a_lake_of_the_first_release_is_looked_at_without_being_changed(spark, tmp_path, kind):
    released = folder_lake(tmp_path) if kind == "folder" else catalog_lake(spark, tmp_path)
    lake, before = Lake(released.location), released.versions()
    spark.range(3).createOrReplaceTempView("documents")

    reasons = lake.sql(
        "WITH d AS (SELECT * FROM decisions) "
        "SELECT dropped_by, count(*) n FROM d GROUP BY 1 ORDER BY 2"
    )
    [page] = lake.sample(n=1, kept=True, where="title IS NOT NULL").pages

    status, counts = lake.status(), dict(zip(*reasons.to_pydict().values(), strict=True))
    assert counts == {**status.dropped, "duplicate": status.duplicates, None: status.kept}
    assert list(counts.values()) == sorted(counts.values())
    assert lake.explain(page["id"]).kept
    assert lake.sql("SELECT count(extractor_version) n FROM sources").to_pylist() == [{"n": 0}]
    assert "site" in lake.sql("DESCRIBE signals")[0].to_pylist()
    assert spark.table("documents").count() == 3 and spark.catalog.dropTempView("documents")
    assert released.versions() == before
    if kind == "folder":
        more = write_jsonl(tmp_path / "new.jsonl", {"https://new.test/": prose(0)})
        lake.run(input=more, snapshot="new")
        counted = lake.sql("SELECT count(*) n, count(DISTINCT id) ids FROM decisions").to_pylist()
        assert counted == [dict.fromkeys(("n", "ids"), sum(counts.values()) + 1)]


@pytest.mark.slow
def test_spark_users_get_the_same_views(sample_lake, spark):
    query = "SELECT site, count(*) n FROM signals JOIN decisions USING (id) "
    query += "WHERE kept GROUP BY 1 ORDER BY 1"

    names = create_views(spark, sample_lake.path)

    assert [row.asDict() for row in spark.sql(query).collect()] == Lake(sample_lake.path).sql(
        query
    ).to_pylist()
    assert sorted(names) == sorted(VIEWS) and all(map(spark.catalog.dropTempView, names))
