"""What a run costs however few its pages, against the first release.

Run as `python -m benchmarks.fixed_cost`. Both releases run on 50 WET pages, in turns, with this
environment's libraries and with compiled kernels.
"""

import io
import json
import statistics
import subprocess
import sys
import tarfile
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from benchmarks.cpu import KINDS, Usage, measure
from benchmarks.pages import CACHE, make_pages
from redpajama_spark.engine.java import require_java

ROOT = Path(__file__).resolve().parent.parent
FIRST_RELEASE, PAGES, ROUNDS = "a8a0e13", 50, 3
_EVENTS = {"SparkListenerSQLExecutionStart": "queries", "SparkListenerJobStart": "jobs"}


class FixedCost(NamedTuple):
    """The medians of the rounds."""

    cpu_seconds: float
    cpu_by_kind: dict[str, float]
    wall_seconds: float
    queries: int
    jobs: int


def first_release() -> Path:
    folder = CACHE / FIRST_RELEASE
    if not folder.exists():
        files = subprocess.check_output(["git", "-C", ROOT, "archive", FIRST_RELEASE])
        with (
            tempfile.TemporaryDirectory(dir=CACHE) as scratch,
            tarfile.open(fileobj=io.BytesIO(files)) as archive,
        ):
            archive.extractall(f"{scratch}/code", filter="data")
            Path(scratch, "code").rename(folder)
    return folder


def _run(code: Path, pages: Path, conf: dict[str, str]) -> Usage:
    with tempfile.TemporaryDirectory() as lake:
        command = [sys.executable, "-m", "redpajama_spark", "run", "--input", pages]
        flags = ["--lake", lake, "--set", f"spark.conf={json.dumps(conf)}"]
        # Neither the driver nor its workers may import from the current folder.
        return measure([*command, *flags], {"PYTHONPATH": str(code), "PYTHONSAFEPATH": "1"})


def _count_events(code: Path, pages: Path, conf: dict[str, str]) -> Counter[str]:
    with tempfile.TemporaryDirectory() as logs:
        logging = {"enabled": "true", "dir": logs, "compress": "false", "rolling.enabled": "false"}
        _run(code, pages, conf | {f"spark.eventLog.{key}": on for key, on in logging.items()})
        text = "".join(log.read_text() for log in Path(logs).glob("local-*"))
    return Counter({name: text.count(f'{event}"') for event, name in _EVENTS.items()})


def fixed_costs() -> dict[str, FixedCost]:
    pages = make_pages("wet", PAGES)
    javas_own = require_java().parent.parent / "lib" / "server" / "classes.jsa"
    ways = {
        f"The first release, `{FIRST_RELEASE}`": (first_release(), {}),
        "This one": (ROOT, {}),
        "This one, without the class archive": (
            ROOT,
            {"spark.driver.extraJavaOptions": f"-XX:SharedArchiveFile={javas_own}"},
        ),
    }
    # This run is not timed, so it also compiles whatever kernels are missing.
    events = {name: _count_events(code, pages, conf) for name, (code, conf) in ways.items()}
    runs: dict[str, list[Usage]] = {name: [] for name in ways}
    for _ in range(ROUNDS):
        for name, (code, conf) in ways.items():
            runs[name].append(_run(code, pages, conf))
    return {
        name: FixedCost(
            statistics.median(run.cpu_seconds for run in some),
            {kind: statistics.median(run.cpu_by_kind[kind] for run in some) for kind in KINDS},
            statistics.median(run.wall_seconds for run in some),
            **events[name],
        )
        for name, some in runs.items()
    }


if __name__ == "__main__":
    for way, cost in fixed_costs().items():
        print(way, cost)
