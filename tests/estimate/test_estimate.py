import tempfile
from collections import Counter
from dataclasses import replace

import pytest

from redpajama_spark.api.results.estimate import render_estimate
from redpajama_spark.cli.app import run_command
from redpajama_spark.config.settings import IngestSettings, Settings
from redpajama_spark.estimate.run import extrapolate
from redpajama_spark.estimate.trial import SampledFile, Trial
from redpajama_spark.inputs.resolve import Source
from tests.paths import SAMPLE_WET

TRIAL = Trial(
    files=[SampledFile(1000, 100, 90)] * 2,
    kept=100,
    words=5000,
    task_seconds={"ingest": 30, "annotate": 10},
    cpu_seconds=100,
    wall_seconds=70,
    growing_bytes={"documents": 500, "corpus": 200},
    fixed_bytes={"documents": 70, "corpus": 30},
)


def sources(count, size=1000, base="/data"):
    return [Source(f"{n}", f"{base}/{n}.warc.gz", None, "warc", size) for n in range(count)]


def estimated(files, trial=TRIAL, cores=8, price=None, batch_files=None):
    settings = Settings(ingest=IngestSettings(batch_files=batch_files))
    return extrapolate(trial, files, settings, cores, price)


def test_start_up_and_footers_are_counted_once_and_the_rest_grows():
    result = estimated(sources(200))

    assert result["core_hours"]["expected"] * 3600 == pytest.approx(60 + 100 * 40)
    assert result["table_bytes"]["documents"]["expected"] == 100 * 500 + 70


def test_files_count_by_size_where_it_is_known_and_else_alike():
    assert estimated(sources(20, size=3000))["pages"]["expected"] == 6000
    assert estimated(sources(20, size=None))["pages"]["expected"] == 2000


def test_unlike_files_widen_the_range_and_a_whole_input_has_none():
    unlike = replace(TRIAL, files=[SampledFile(1000, 20, 20), SampledFile(1000, 180, 160)])

    assert estimated(sources(20), unlike)["pages"]["high"] > estimated(sources(20))["pages"]["high"]
    assert set(estimated(sources(2), unlike)["pages"].values()) == {200}


def test_the_corpus_can_only_shrink_as_more_copies_are_found():
    kept = estimated(sources(20))["kept"]

    assert kept["low"] < kept["expected"] == kept["high"]


def test_idle_cores_are_paid_for_and_their_cause_is_named():
    https = sources(1000, None, "https://data.commoncrawl.org")
    throttled = estimated(https, cores=100, price=0.5, batch_files=300)
    free = estimated(sources(1000), cores=100, price=0.5, batch_files=300)

    assert "10 of the 100" in throttled["bottleneck"] and free["bottleneck"] is None
    assert estimated(sources(1000), cores=500)["bottleneck"] is None
    assert "batch_files" in estimated(sources(1000), cores=500, batch_files=1)["bottleneck"]
    # 1,000 files of 15 seconds, ten at a time rather than a hundred.
    longer = throttled["wall_hours"]["expected"] - free["wall_hours"]["expected"]
    assert longer * 3600 > 1000 * 15 * (1 / 10 - 1 / 100)
    assert free["cost"]["expected"] == pytest.approx(free["wall_hours"]["expected"] * 50)
    assert "Cost at 0.5" in "\n".join(render_estimate(free))


def test_a_sample_without_pages_gives_zeroes():
    empty = replace(TRIAL, files=[SampledFile(0, 0, 0)] * 2, kept=0, words=0)

    assert estimated(sources(20, size=0), empty)["pages"]["high"] == 0


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        ([], "--input"),
        (["--input", "nowhere.warc.gz"], "nowhere.warc.gz"),
        (["--input", SAMPLE_WET, "--price", "nan"], "--price"),
        (["--input", SAMPLE_WET, "--cores", "0"], "--cores"),
        (["--input", SAMPLE_WET, "--recipe", "gofer"], "gopher"),
    ],
)
def test_bad_usage_is_refused_by_name_and_leaves_nothing(flags, named, tmp_path, capsys):
    assert run_command(["estimate", *map(str, flags), "--work-dir", str(tmp_path)]) == 2
    assert named in capsys.readouterr().err
    assert not any(tmp_path.iterdir())


@pytest.mark.slow
def test_a_trial_measures_its_sample_and_leaves_nothing(lake, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))

    result = lake.command("estimate", "--input", SAMPLE_WET, "--sample-files", "2", "--json").json

    assert (result["files"], result["sample"]["files"]) == (4, 2)
    assert result["documents"]["expected"] == pytest.approx(54, rel=0.3)
    assert result["table_bytes"]["signals"]["expected"] > 0
    assert result["cpu_ms_per_page"]["annotate"] > 0
    assert not any(tmp_path.iterdir())


def test_what_a_samples_small_files_cost_is_not_scaled_up_with_its_documents():
    def wall(languages):
        # Each language adds a file, which takes 26.5 ms to annotate.
        seconds = {"annotate": 2 + 0.0265 * languages}
        counts = Counter({f"l{n}": 10_000 // languages for n in range(languages)})
        trial = replace(TRIAL, files=[SampledFile(1000, 5000, 5000)] * 2, languages=counts)
        trial = replace(trial, task_seconds=seconds)
        return estimated(sources(400), trial, cores=1)["wall_hours"]["expected"]

    assert wall(50) == pytest.approx(wall(1), rel=0.05)
