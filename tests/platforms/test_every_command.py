import gzip
import json

import pytest
import typer.main

from redpajama_spark.cli.app import app
from tests.export.samples import byte_tokenizer
from tests.paths import SAMPLE_WARC
from tests.pipeline.helpers import prose, write_jsonl
from tests.platforms.platforms import PLATFORMS, gs

CAFE = "https://library.example.org/repair-cafe"
TIDES = "https://coast.example.org/guides/tides"
RECIPE = """
extends: default
keep:
  english: language = 'en'
edits: [mask_emails]
"""


def doctor(platform, folder, first):
    checks = platform.json("doctor", "--input", SAMPLE_WARC, *platform.first_flags)["checks"]
    assert {check["status"] for check in checks} <= {"ok", "warning"}
    assert not list(platform.stored().path.glob("doctor*"))


def stages(platform, folder, first):
    platform.command("ingest", "--input", SAMPLE_WARC)
    for stage in ("annotate", "dedup", "build"):
        platform.command(stage)
    assert platform.stored().rows("corpus") == first


def second_version(platform, folder, first):
    platform.command("release", "first")
    (folder / "english.yaml").write_text(RECIPE)
    platform.command("run", "--recipe", folder / "english.yaml")
    assert platform.json("status")["kept"] == sum(row["language"] == "en" for row in first)


def explain(platform, folder, first):
    assert platform.json("explain", CAFE)["edits"]


def look(platform, folder, first):
    query = "SELECT count(*) AS n FROM decisions JOIN corpus USING (id) WHERE kept"
    assert platform.json("sql", query, "--release", "first")["rows"] == [{"n": len(first)}]
    [page] = platform.json("sample", "--kept", "--where", f"url = '{CAFE}'")["pages"]
    assert "<EMAIL>" in page["text"]
    tokens = platform.json("status", "--tokenizer", byte_tokenizer(folder))["tokens"]
    assert tokens["expected"] == sum(
        row["text_bytes"] + 1 for row in platform.stored().rows("corpus")
    )


def diff(platform, folder, first):
    changes = platform.json("diff", "first", "latest")
    assert changes["removed"] == sum(row["language"] != "en" for row in first)
    assert changes["changed"] == 1


def evaluate(platform, folder, first):
    result = platform.json("evaluate", "first", "latest", "--reference", reference(folder))
    assert result["a"]["bits_per_byte"] > 0


def report(platform, folder, first):
    platform.command("report", "--out", folder / "report.html")
    assert "english" in (folder / "report.html").read_text()


def models(platform, folder, first):
    assert "lid.176" in platform.command("models", "lid.176.ftz").stdout
    platform.command("train", "dsir", "--reference", reference(folder), "--out", folder / "dsir")
    assert (folder / "dsir").stat().st_size


def estimate(platform, folder, first):
    result = platform.json("estimate", "--input", SAMPLE_WARC)
    assert result["files"] == 4 and result["cpu_ms_per_page"]["annotate"] > 0


def take_down(platform, folder, first):
    platform.command("remove", "--url", TIDES, "--yes")
    platform.command("gc")
    assert TIDES not in {row["url"] for row in platform.stored().rows("documents")}


def export(platform, folder, first):
    platform.command("export", "--release", "first", "--format", "jsonl", "--out", folder / "out")
    shards = [gzip.decompress(shard.read_bytes()) for shard in folder.glob("out/**/*.jsonl.gz")]
    texts = {row["id"]: row["text"] for row in map(json.loads, b"".join(shards).splitlines())}
    assert texts == {row["id"]: row["text"] for row in first if row["url"] != TIDES}
    if "://" in platform.lake:
        to_bucket = "export", "--release", "first", "--out", f"{platform.lake}-shards"
        assert platform.json(*to_bucket)["documents"] == len(texts)
        assert platform.json(*to_bucket)["shards_written"] == 0


def round_trip(platform, folder, first):
    flags = ["--release", "first", "--format", "redpajama-v2", "--language", "de"]
    platform.command("export", *flags, "--out", folder / "published")
    platform.command("import", "--input", folder / "published", "--snapshot", "imported")
    imported = [row["text"] for row in platform.stored().rows("documents") if row["imported_id"]]
    assert sorted(imported) == sorted(row["text"] for row in first if row["language"] == "de")


def tidy(platform, folder, first):
    platform.command("ingest", "--input", reference(folder), "--snapshot", "CC-MAIN-2024-10")
    before = platform.stored().rows("sources")
    assert platform.json("gc")["tables"]["sources"]["files_merged"] != 0
    assert platform.stored().rows("sources") == before


def reference(folder):
    return write_jsonl(folder / "good.jsonl", {f"http://a.test/{n}": prose(n) for n in range(20)})


READING_STEPS = (doctor, explain, look, diff, evaluate, report, models, estimate)
LATER_STEPS = (*READING_STEPS, take_down, export, round_trip, tidy)


@pytest.mark.full
@pytest.mark.parametrize("start", [*PLATFORMS, gs])
def test_every_command_works(start, tmp_path, sample_lake, subtests):
    first = sample_lake.rows("corpus")
    with start(tmp_path) as platform:
        stages(platform, tmp_path, first)
        second_version(platform, tmp_path, first)
        for step in LATER_STEPS:
            with subtests.test(step.__name__):
                step(platform, tmp_path, first)

    assert set(platform.commands) == set(typer.main.get_command(app).commands)
