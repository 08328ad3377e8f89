"""Measure this project and its peers, and write the tables of docs/performance.md."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import classifier, signals
from benchmarks.cpu import KINDS, measure
from benchmarks.extraction_cost import extraction_costs
from benchmarks.fixed_cost import fixed_costs
from benchmarks.labels import load_pages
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


def times(ratio):
    return f"{ratio:.0f}×" if ratio >= 10 else f"{ratio:.1f}×"


def extraction():
    pages = load_pages()
    costs = extraction_costs(pages)
    ms_of_peer = costs.pop("Resiliparse")
    names = {name: re.sub(r"^\w+", r"`\g<0>`", name) for name in costs}
    others = {"Resiliparse": ms_of_peer, "Trafilatura": peers.trafilatura_texts(pages)[1]}
    rows = [
        [names.get(name, name), f"{ms:.2f}", f"{ms_of_peer / ms:.2f}×"]
        for name, ms in (costs | others).items()
    ]
    publish("extraction", ["Extractor", "ms for a page", "Speed, against Resiliparse"], rows)


def classifiers():
    texts = classifier.wet_texts()
    with classifier.trained_classifier(texts) as path:
        # Memory comes first: pages that this process had mapped would lower the workers' share.
        memory = classifier.memory_ratio(path, texts)
        found = {"A classifier of 1 GB": classifier.classifier_speed(path, texts)}
    found["Language identification"] = classifier.language_speed(texts)[0]
    rows = [
        [
            *(name, f"{one.own_ms:.3f}", f"{one.library_ms:.3f}"),
            *(times(one.ratio), f"{one.largest_difference:.1g}"),
        ]
        for name, one in found.items()
    ]
    header = ["Work", "ms for a page", "The library's", "Ratio", "Largest difference"]
    publish("classifiers", header, rows)
    header = ["Workers with that classifier", "Their added memory (PSS), against one copy"]
    publish("classifier-memory", header, [[str(classifier.WORKERS), f"{memory:.2f}×"]])


def fixed():
    costs = fixed_costs()
    first = next(iter(costs.values())).cpu_seconds
    rows = [
        [
            *(name, str(cost.queries), str(cost.jobs)),
            *(f"{seconds:.1f}" for seconds in (*cost.cpu_by_kind.values(), cost.cpu_seconds)),
            *(f"{cost.cpu_seconds / first:.2f}", f"{cost.wall_seconds:.0f} s"),
        ]
        for name, cost in costs.items()
    ]
    header = ["Release", "Queries", "Jobs", "Driver", "JVM", "Workers", "CPU seconds"]
    publish("fixed", [*header, "Ratio", "Wall time"], rows)


def kernels():
    texts = signals.real_pages()
    speeds = signals.measure(texts)
    ours, default = speeds["signals"], speeds["default"]
    comparisons = [
        ("`quality_signals`", ours, "Dolma `gopher_v2`", peers.dolma_gopher_mb_per_second(texts)),
        ("`quality_signals`", ours, "the plain-Python reference", speeds["plain"]),
        ("`minhash`", default, "Daft", peers.daft_minhash_mb_per_second(texts)),
        ("`minhash`", default, "rensa, from text", peers.rensa_minhash_mb_per_second(texts)),
        (
            "`minhash`",
            default,
            "rensa, from ready shingles",
            peers.rensa_from_shingles_mb_per_second(texts),
        ),
        ("`minhash`", default, "datatrove", peers.datatrove_signatures_mb_per_second(texts)),
        (
            "`minhash`, `redpajama-v2`",
            speeds["published"],
            "the reference",
            speeds["plain_minhash"],
        ),
    ]
    rows = [
        [work, f"{speed:.0f}", peer, f"{theirs:.3g}", times(speed / theirs)]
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


PARTS = {part.__name__: part for part in (kernels, extraction, classifiers, fixed, pipelines, demo)}

if __name__ == "__main__":
    compile_kernels()
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
