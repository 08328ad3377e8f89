"""Write `data/` with the first release. Never run it to make a failing test pass.

    git worktree add ../release a8a0e13
    cp -r tests/released ../release/tests/
    cd ../release && make install-dev
    .venv/bin/python -m tests.released.record interface lakes results

Then copy `tests/released/data` back. After a change to `steps.py`, only `results` is needed. The
results hold times from the lakes, so new `lakes` need new `results`.
"""

import multiprocessing
import os
import shutil
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import psutil
import yaml

import redpajama_spark
from redpajama_spark import testing
from redpajama_spark.spark.session import get_spark
from tests.paths import ROOT
from tests.released import interface, lakes, pages, steps
from tests.released.recorded import DATA

PYTHON_NAMES = {
    "redpajama_spark": redpajama_spark.__all__,
    "redpajama_spark.api": ["read_corpus", "read_signals", "with_signals"],
    "redpajama_spark.cli": ["main"],
    "redpajama_spark.spark.session": ["get_spark"],
    "redpajama_spark.testing": testing.__all__,
    "redpajama_spark.testing.servers": ["Fault", "FaultyServer"],
    "redpajama_spark.testing.warc": [
        "conversion",
        "gzip_members",
        "record",
        "response",
        "warcinfo",
    ],
}
EXPORT_FORMATS = ["jsonl", "parquet", "dolma", "redpajama-v2", "megatron", "nanotron", "tfrecord"]


def record_interface():
    described = {
        "commands": interface.flags(),
        "export formats": EXPORT_FORMATS,
        "settings": interface.settings(),
        "setting choices": interface.setting_choices(),
        "presets": interface.presets(),
        "python": interface.python_names(PYTHON_NAMES),
        "packaging": interface.packaging(),
        "jobs": sorted(script.stem for script in (ROOT / "jobs").glob("*.py")),
    }
    _save("interface", described)


def _write_and_go_on(lake):
    os.environ["REDPAJAMA_SPARK_MODELS"] = str(lake.inputs)
    spark = _spark()
    if lake.location != str(lake.path):
        spark.sql(f"CREATE SCHEMA {lake.location} LOCATION '{lake.path}'")
    steps.write_lake(lake)
    lake.command("ingest", "--input", lake.inputs / "staged.warc.wet.gz")


def _kill_once_staged(lake):
    """Send SIGKILL between the third batch's manifest and its first commit."""
    child = multiprocessing.get_context("spawn").Process(target=_write_and_go_on, args=[lake])
    child.start()
    while not (lake.work / "staging" / "3" / "manifest.json").exists():
        assert child.is_alive()
        time.sleep(0.001)
    started = psutil.Process(child.pid).children(recursive=True)
    for process in (child, *started):
        process.kill()
    child.join()
    assert pages.STAGED not in [row["url"] for row in lake.rows("documents")], "Too late."


def record_lakes():
    top = lakes.MADE_IN
    top.mkdir()
    try:
        pages.write_inputs(top / "inputs")
        for schema in (None, "spark_catalog.released"):
            _kill_once_staged(lakes.lake_in(top, schema))
        with tarfile.open(lakes.ARCHIVE, "w:xz", preset=9) as archive:
            for path in filter(_is_worth_keeping, sorted(top.rglob("*"))):
                member = tarfile.TarInfo(str(path.relative_to(top)))
                member.size = path.stat().st_size
                with path.open("rb") as content:
                    archive.addfile(member, content)
    finally:
        shutil.rmtree(top)


def _is_worth_keeping(path):
    is_language_model = path.parent.name == "models" and path.stat().st_size > 100_000
    is_extra = path.suffix == ".crc" or path.name == "lock"
    return path.is_file() and not is_language_model and not is_extra


def record_results():
    spark, keys = _spark(), {}
    kinds = {
        "folder": (lakes.folder_lake, steps.ON_BOTH_KINDS + steps.ON_A_FOLDER),
        "catalog": (lambda folder: lakes.catalog_lake(spark, folder), steps.ON_BOTH_KINDS),
    }
    for kind, (fresh_lake, its_steps) in kinds.items():
        results = {}
        for step in its_steps:
            with tempfile.TemporaryDirectory() as folder:
                user = steps.User(spark, fresh_lake(Path(folder)))
                results[step.__name__] = step(user)
                keys.setdefault(step.__name__, user.keys)
        _save(f"results-{kind}", results)
    _save("json-keys", keys)
    with tempfile.TemporaryDirectory() as folder:
        _save("tables", interface.tables(lakes.folder_lake(Path(folder)).path))


def _spark():
    return get_spark(is_small=True)


def _save(name, values):
    text = yaml.safe_dump(values, sort_keys=False, allow_unicode=True, width=100)
    (DATA / f"{name}.yaml").write_text(f"# Written by record.py with the first release.\n{text}")


if __name__ == "__main__":
    os.environ["REDPAJAMA_SPARK_OFFLINE"] = "1"
    DATA.mkdir(exist_ok=True)
    parts = {"interface": record_interface, "lakes": record_lakes, "results": record_results}
    for part in sys.argv[1:]:
        parts[part]()
