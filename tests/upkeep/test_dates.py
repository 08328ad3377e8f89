import json

import pyarrow.parquet as pq
import pytest

from redpajama_spark import read_signals
from tests.pipeline.helpers import inputs, prose

YEARS = (1901, 2024, 2567, 9999)


@pytest.mark.slow
def test_dates_far_in_the_future_survive_a_rewrite_by_spark_and_a_merge(spark, lake, tmp_path):
    for name, years in (("odd", (*YEARS, 2000)), ("more", [2001])):
        rows = (
            {"url": f"https://y{year}.example/", "text": prose(year), "date": f"{year:04}-12-31"}
            for year in years
        )
        (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
        lake.command("run", *inputs(tmp_path / f"{name}.jsonl"), "--recipe", "none")
    # The first release's takedowns left files like these.
    spark.sql(f"UPDATE delta.`{lake.path}/documents` SET title = 'Rewritten' WHERE batch = 1")
    files = map(pq.ParquetFile, lake.path.glob("documents/*/*/*.parquet"))
    assert any(column.physical_type == "INT96" for file in files for column in file.schema)

    def explained():
        found = (lake.command("explain", f"y{year}.example/", "--json").json for year in YEARS)
        return [page["date"][:10] for page in found]

    assert explained() == [f"{year:04}-12-31" for year in YEARS]
    merged = lake.copy_to(tmp_path / "merged")
    assert merged.command("gc", "--json").json["tables"]["documents"]["files_merged"] == 1
    assert {row["date"].year for row in merged.rows("documents")} > set(YEARS)
    lake.command("remove", "--domain", "y2000.example", "--domain", "y2001.example", "--yes")
    lake.command("run")
    lake.command("export", "--format", "redpajama-v2", "--out", tmp_path / "out")
    lake.command("report", "--out", tmp_path / "report.html")

    assert explained() == [f"{year:04}-12-31" for year in YEARS]
    years = read_signals(spark, lake.path).selectExpr("year(date)").collect()
    assert sorted(year for (year,) in years) == list(YEARS)
