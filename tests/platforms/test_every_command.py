import gzip
import json

import pytest
import typer.main

from redpajama_spark.cli.app import app
from tests.paths import SAMPLE_WARC
from tests.pipeline.helpers import prose, write_jsonl
from tests.platforms.platforms import PLATFORMS

CAFE = "https://library.example.org/repair-cafe"
TIDES = "https://coast.example.org/guides/tides"
RECIPE = """
extends: default
keep:
  english: language = 'en'
edits: [mask_emails]
"""


def exported(folder):
    files = sorted(folder.rglob("*.jsonl.gz"))
    return [
        json.loads(row) for file in files for row in gzip.decompress(file.read_bytes()).splitlines()
    ]


def make_two_versions(platform, folder, sample_lake):
    platform.command("ingest", "--input", SAMPLE_WARC)
    for stage in ("annotate", "dedup", "build"):
        platform.command(stage)
    assert platform.stored().rows("corpus") == sample_lake.rows("corpus")
    platform.command("release", "first")
    (folder / "english.yaml").write_text(RECIPE)
    platform.command("run", "--recipe", folder / "english.yaml")


def look(platform, folder, first):
    english = [row for row in first if row["language"] == "en"]
    assert platform.json("status")["kept"] == len(english)
    assert platform.json("explain", CAFE)["edits"]
    changes = platform.json("diff", "first", "latest")
    assert (changes["removed"], changes["changed"]) == (len(first) - len(english), 1)
    reference = write_jsonl(
        folder / "good.jsonl", {f"http://a.test/{n}": prose(n) for n in range(20)}
    )
    assert platform.json("evaluate", "first", "latest", "--reference", reference)["better"]
    platform.command("report", "--out", folder / "report.html")
    assert "english" in (folder / "report.html").read_text()
    platform.command("train", "dsir", "--reference", reference, "--out", folder / "dsir.json")
    assert (folder / "dsir.json").stat().st_size
    assert "lid.176" in platform.command("models", "lid.176.ftz").stdout
    estimate = platform.json("estimate", "--input", SAMPLE_WARC)
    assert estimate["files"] == 4 and estimate["cpu_ms_per_page"]["annotate"] > 0


def take_down_and_export(platform, folder, first):
    platform.command("remove", "--url", TIDES, "--yes")
    platform.command("gc")
    assert TIDES not in {row["url"] for row in platform.stored().rows("documents")}
    platform.command("export", "--release", "first", "--format", "jsonl", "--out", folder / "out")
    left = {row["id"]: row["text"] for row in first if row["url"] != TIDES}
    assert {row["id"]: row["text"] for row in exported(folder / "out")} == left


def export_and_import(platform, folder):
    platform.command("export", "--format", "redpajama-v2", "--out", folder / "published")
    platform.command("import", "--input", folder / "published", "--snapshot", "again")
    stored = platform.stored()
    imported = [row["text"] for row in stored.rows("documents") if row["imported_id"]]
    assert sorted(imported) == sorted(row["text"] for row in stored.rows("corpus"))


@pytest.mark.full
@pytest.mark.parametrize("start", PLATFORMS)
def test_every_command_works(start, tmp_path, sample_lake):
    first = sample_lake.rows("corpus")
    with start(tmp_path) as platform:
        make_two_versions(platform, tmp_path, sample_lake)
        look(platform, tmp_path, first)
        take_down_and_export(platform, tmp_path, first)
        export_and_import(platform, tmp_path)

    assert set(platform.commands) == set(typer.main.get_command(app).commands)
