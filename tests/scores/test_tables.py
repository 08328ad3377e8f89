import csv
import gzip
import io
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake

from redpajama_spark import UsageError
from redpajama_spark.lake.scratch import Scratch
from redpajama_spark.scores.table_files import Part, read_part
from tests.scores.own import scorer

CLEAN = 'domain,rank,kind,ok\na.org,0.5,café,true\nb.org,,"x, y",false\nc.org,12,,true\n'
ROWS = [("a.org", 0.5, "café", True), ("b.org", None, "x, y", False), ("c.org", 12, None, True)]


def table(path, key="domain", **more):
    return scorer("tables", {"path": str(path), "key": key, **more}, "t")


def rows_of(score):
    batches = (b for file in score.source for b in read_part(Part(file), "domain", score.types))
    return [tuple(row.values()) for batch in batches for row in batch.to_pylist()]


def written(folder, content):
    (folder / "t.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / "t.csv"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        gzip.compress(CLEAN.encode()),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",,\n\n,,,\n"),
        CLEAN.rstrip(),
        "Trust by domain\nMade in May,,\n\n" + CLEAN,
        CLEAN.replace("domain,rank", " Domain , RANK").replace("true", "TRUE"),
        CLEAN.replace("b.org,,", "domain,rank,kind,ok\n# a note\nb.org,N/A,"),
        "sep=;\ndomain;rank;kind;ok\na.org;0,5;café;true\nb.org;;x, y;false\nc.org;12;;true\n",
        CLEAN.replace(",", "\t").replace("\t y", ", y").replace("12", "1.2E1"),
        "".join(f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
    ],
)
def test_a_csv_file_gives_the_same_rows_however_it_was_saved(tmp_path, content):
    score = table(written(tmp_path, content))

    assert score.schema == pa.schema(
        {"t_rank": pa.float64(), "t_kind": pa.string(), "t_ok": pa.bool_()}
    )
    assert rows_of(score) == ROWS


@pytest.mark.parametrize("seed", range(20))
def test_any_text_survives_quoting(tmp_path, seed):
    draw, stream = random.Random(seed), io.StringIO()
    rows = [(f"{n}.org", "x" + "".join(draw.choices('ab ,;"\t|\né', k=8)) + "y") for n in range(30)]
    csv.writer(stream, delimiter=draw.choice(",;\t|"), lineterminator="\n").writerows(
        [("domain", "note"), *rows]
    )

    assert rows_of(table(written(tmp_path, stream.getvalue()))) == rows


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("domain,rank\na.org,1\nb.org,2\nA.org ,3\n", "2 rows for the domain 'a.org'"),
        ("host,rank\na.org,1\n", "no header with the column 'domain'.*host, rank.*`column`"),
        ("a.org,1\nb.org,2\n", "Add a header"),
        ("domain,rank\n", "no rows"),
        ("", "no header"),
        ("domain,rank,Rank\na.org,1,2\n", "two columns called 'rank'"),
        ("domain,rank\na.org,0,5\n", "line 2 has 3 cells"),
        ('domain,rank\na.org,"1,234"\n', "also '1,234'"),
        ("domain,rank\na.org,90%\n", "also '90%'"),
        ("domain,rank\na.org,1\nb.org,2\nc.org,high\n", "also 'high'"),
        ('domain,kind\na.org,"open\nb.org,x\n', "unclosed quote"),
        (b"PK\x03\x04\x00binary", "not text"),
        (gzip.compress(CLEAN.encode())[:-9], "not whole text"),
        (b"PAR1 and no more", "cannot be read"),
    ],
)
def test_a_faulty_table_is_refused_with_its_cause(tmp_path, content, message):
    with pytest.raises(UsageError, match=message):
        table(written(tmp_path, content))


def test_codes_stay_text_and_types_can_be_declared(tmp_path):
    path = written(tmp_path, "domain,zip,n,share\na.org,01234,7,90%\n")

    assert rows_of(table(path, types={"N": "long", "share": "string"})) == [
        ("a.org", "01234", 7, "90%")
    ]


def test_a_late_value_of_another_type_names_its_line(tmp_path):
    lines = "".join(f"{n}.org,{n}\n" for n in range(50_001))

    with pytest.raises(UsageError, match="line 50003: 'high' is not a double"):
        rows_of(table(written(tmp_path, f"domain,rank\n{lines}z.org,high\n")))


def test_a_folder_of_parquet_is_read_in_place_and_a_new_file_is_noticed(tmp_path):
    rows = pa.table({"Domain": ["a.org"], "n": pa.array([1], pa.uint8()), "vector": [[0.5]]})
    pq.write_table(rows, tmp_path / "0.parquet")
    (tmp_path / "_SUCCESS").touch()
    before = table(tmp_path)
    pq.write_table(rows.set_column(0, "Domain", [["b.org"]]), tmp_path / "1.parquet")

    after = table(tmp_path / "*.parquet")

    assert (before.schema, rows_of(after)) == (
        pa.schema({"t_n": pa.int64()}),
        [("a.org", 1), ("b.org", 1)],
    )
    assert before.fingerprint != after.fingerprint


def test_an_empty_part_in_a_folder_is_passed_over(tmp_path):
    (tmp_path / "a.csv").write_text(CLEAN.splitlines()[0])
    written(tmp_path, CLEAN)

    assert rows_of(table(tmp_path)) == ROWS


DOCUMENTS = [
    ("00", "https://www.a.org/x?utm_source=1", "www.a.org", None, '{"id": "own-0"}'),
    ("01", "https://a.org/y", "a.org", "rp-1", None),
    ("0a", "http://b.co.uk/z", "blog.b.co.uk", None, '{"id": 2}'),
    ("03", None, None, None, None),
]


def joined(spark, folder, score):
    columns = "id string, url string, domain string, imported_id string, metadata string"
    documents = spark.createDataFrame(DOCUMENTS, columns).selectExpr(
        "*", "1 batch", "'s' snapshot", "'en' language"
    )
    with Scratch(spark, str(folder / "scratch")) as scratch:
        return {row.id: row.t_n for row in score.join(documents, score.prepare(scratch)).collect()}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("key", "keys", "expected"),
    [
        ("id", ["01", "0A", "ff"], {"01": 0, "0a": 1}),
        ("imported_id", ["own-0", "rp-1", "2"], {"00": 0, "01": 1, "0a": 2}),
        ("url", ["a.org/x/", "http://a.org/y", "https://a.org/y", "b.co.uk/Z"], {"00": 0, "01": 2}),
        ("domain", ["A.org", "b.co.uk"], {"00": 0, "01": 0}),
        ("domain", ["a.org", "www.a.org"], {"00": 1, "01": 0}),
        ("site", ["b.co.uk", "co.uk"], {"0a": 0}),
    ],
)
def test_a_row_joins_the_documents_that_its_key_names(spark, tmp_path, key, keys, expected):
    path = written(tmp_path, f"{key},n\n" + "".join(f"{one},{n}\n" for n, one in enumerate(keys)))

    assert joined(spark, tmp_path, table(path, key)) == expected


@pytest.mark.slow
def test_nan_is_joined_as_null_so_that_it_passes_no_rule(spark, tmp_path):
    pq.write_table(pa.table({"id": ["00", "01"], "n": [float("nan"), 1.5]}), tmp_path / "t.parquet")

    assert joined(spark, tmp_path, table(tmp_path / "t.parquet", "id")) == {"00": None, "01": 1.5}


@pytest.mark.slow
def test_a_delta_table_is_joined_and_a_repeated_key_in_it_is_refused_by_name(spark, tmp_path):
    write_deltalake(tmp_path / "d", pa.table({"Host": ["a.org", None, None], "n": [7, 8, 9]}))
    before = table(tmp_path / "d", column="host")
    write_deltalake(tmp_path / "d", pa.table({"Host": ["a.org"], "n": [1]}), mode="append")
    after = table(tmp_path / "d", column="host")

    assert joined(spark, tmp_path, before) == {"00": 7, "01": 7}
    assert after.fingerprint != before.fingerprint
    with pytest.raises(UsageError, match=r"2 rows for the domain 'a\.org'"):
        joined(spark, tmp_path, after)
