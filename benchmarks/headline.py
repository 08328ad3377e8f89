"""Measure this project, datatrove and Dolma, and write the tables of docs/performance.md."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import signals
from benchmarks.cpu import KINDS, measure
from benchmarks.peers import measure as peers
from benchmarks.pipeline import LARGE, STAGES, measure_cost, measure_run
from redpajama_spark.kernels import compile_kernels

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs" / "performance.md"
FORMATS = ("warc", "wet")


def publish(name, header, rows):
    """Print a table, and write it into the page between `<!-- name -->` and `<!-- end -->`."""
    lines = [header, ["---", *["--:"] * (len(header) - 1)], *rows]
    table = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    print(table, flush=True)
    marked = re.compile(rf"(?<=<!-- {name} -->\n).*?(?=<!-- end -->)", re.DOTALL)
    PAGE.write_text(marked.sub(lambda _: table, PAGE.read_text(), count=1))


def kernels():
    texts = signals.real_pages()
    speeds = signals.measure(texts)
    ours, default = speeds["signals"], speeds["default"]
    comparisons = [
        ("`quality_signals`", ours, "Dolma `gopher_v2`", peers.dolma_gopher_mb_per_second(texts)),
        ("`quality_signals`", ours, "the plain-Python reference", speeds["plain"]),
        ("`minhash`", default, "datatrove", peers.datatrove_signatures_mb_per_second(texts)),
        (
            "`minhash`, `redpajama-v2`",
            speeds["published"],
            "the reference",
            speeds["plain_minhash"],
        ),
    ]
    rows = [
        [work, f"{speed:.0f}", peer, f"{theirs:.2f}", f"{speed / theirs:.0f}×"]
        for work, speed, peer, theirs in comparisons
    ]
    publish("kernels", ["Work", "MB/s", "Against", "Its MB/s", "Ratio"], rows)


def pipelines():
    costs = {kind: measure_cost(kind, rebuild=kind == "warc") for kind in FORMATS}
    rows = []
    for kind, cost in costs.items():
        (ms, fixed), theirs = cost.run, peers.datatrove_cost(kind)
        rows.append(
            [
                f"`run` from {kind.upper()}",
                *(f"{ms:.2f} ms", f"{fixed:.0f} s"),
                *(f"{theirs.ms_per_added_page:.1f} ms", f"{theirs.fixed_seconds:.0f} s"),
                f"{theirs.ms_per_added_page / ms:.0f}×",
            ]
        )
    header = ["Work", "Each added page", "Fixed", "datatrove, each", "datatrove, fixed", "Ratio"]
    publish("pipelines", header, rows)

    warc = costs["warc"]
    (ms, fixed), whole = warc.rebuild, warc.large.rebuild.cpu_seconds
    shares = [ms / warc.run[0], whole / warc.large.run.cpu_seconds]
    row = [
        "`build --recipe gopher`",
        f"{ms:.2f} ms",
        f"{fixed:.0f} s",
        *map("{:.0%}".format, shares),
    ]
    header = ["Work", "Each added page", "Fixed", "Of `run`, per added page", "Of `run`, in all"]
    publish("rebuild", header, [row])

    parts = {kind: cost.breakdown() for kind, cost in costs.items()}
    names = {stage: f"`{stage}`" for stage in STAGES} | {kind: f"In the {kind}" for kind in KINDS}
    rows = [
        [name, *(f"{parts[kind][part]:z.2f}" for kind in FORMATS)] for part, name in names.items()
    ]
    publish("breakdown", ["ms for each added page", "WARC", "WET"], rows)

    runs = {"1": measure_run("wet", LARGE, cores=1).run, "2": costs["wet"].large.run}
    rows = [[n, f"{run.wall_seconds:.0f} s", f"{run.cpu_seconds:.0f} s"] for n, run in runs.items()]
    publish("cores", ["Cores", "Wall time", "CPU time"], rows)


def demo():
    subprocess.run(["make", "--silent", "--directory", ROOT, "install"], check=True)
    with tempfile.TemporaryDirectory() as lake:
        command = ["make", "--directory", ROOT, "demo", f"DEMO_LAKE={lake}"]
        first, again = measure(command), measure(command)
    rows = [[name, f"{run.wall_seconds:.0f} s"] for name, run in (("New", first), ("Again", again))]
    publish("demo", ["`make demo`", "Wall time"], rows)


PARTS = {"kernels": kernels, "pipelines": pipelines, "demo": demo}

if __name__ == "__main__":
    compile_kernels()
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
