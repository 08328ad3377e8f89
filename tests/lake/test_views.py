from types import SimpleNamespace

import pyarrow as pa
import pyarrow.parquet as pq

from redpajama_spark.lake.views import SignalViews


def test_many_score_tables_give_one_row_each_from_a_small_plan(spark, tmp_path, capsys):
    tables = {
        "signals": [{"id": "a", "words": 5}, {"id": "b", "words": 6}, {"id": "c", "words": 7}]
    }
    tables |= {f"scores_{n}": [{"id": "ab"[n % 2], f"score_{n}": n / 2}] for n in range(6)}
    for name, rows in tables.items():
        folder = tmp_path / name / "snapshot=s" / "language=en"
        folder.mkdir(parents=True)
        pq.write_table(
            pa.Table.from_pylist([row | {"batch": 1} for row in rows]), folder / "0.parquet"
        )
    files = SimpleNamespace(read=lambda name, *_: spark.read.parquet(str(tmp_path / name)))

    frame = SignalViews(SimpleNamespace(tables=files), ["s"]).signals(set(tables) - {"signals"})

    frame.explain()
    assert capsys.readouterr().out.count("FileScan") < 3 * len(tables)
    assert sorted(frame.drop("snapshot", "language", "batch").collect()) == [
        ("a", 5, 0.0, None, 1.0, None, 2.0, None),
        ("b", 6, None, 0.5, None, 1.5, None, 2.5),
        ("c", 7, None, None, None, None, None, None),
    ]
