"""Compare `dedup_paragraphs` with a plain BFF, and measure what it costs.

python -m benchmarks.paragraphs agreement|cost
"""

import argparse
import itertools
import json
import statistics
import tempfile
from pathlib import Path

from benchmarks.agreement import EXTRACTED, WET, read_pages
from benchmarks.cpu import measure
from benchmarks.labels import read_records
from benchmarks.pages import ROUND, make_pages
from benchmarks.pipeline import COMMAND
from redpajama_spark import Lake
from redpajama_spark.testing import TemporaryLake
from tests.dedup.paragraphs import recall_and_precision, removed_by_lake, with_planted_paragraphs
from tests.reference.bff import removed_lines

PASSES = 3
SIZES = (3 * ROUND, 30 * ROUND)


def agreement(folder):
    pages = read_pages()
    for kind in (EXTRACTED, WET):
        texts = with_planted_paragraphs([page["text"] for page in pages if page["kind"] == kind])
        source = folder / f"{kind}.jsonl"
        source.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
        Lake(folder / kind).run(input=source, recipe={"dedup_paragraphs": True})
        judged, ours = removed_by_lake(TemporaryLake(folder / kind))
        recall, precision = recall_and_precision(judged, ours, list(removed_lines(judged)))
        print(
            f"{kind}, {len(judged):,} pages: we remove {recall:.1%} of the bytes that BFF removes, "
            f"and it removes {precision:.1%} of ours"
        )


def cost(folder):
    """Whole runs from WET under `default`, in turn without and with it."""
    (folder / "mine.yaml").write_text("extends: default\ndedup_paragraphs: true")
    variants = {"without": "default", "with": folder / "mine.yaml"}
    for pages in SIZES:
        source, seconds = make_pages("wet", pages), {name: [] for name in variants}
        for number, (name, recipe) in itertools.product(range(PASSES), variants.items()):
            lake = folder / f"{name}-{pages}-{number}"
            flags = ["--input", source, "--lake", lake, "--recipe", recipe, "--json"]
            usage = measure([*COMMAND, "run", *flags])
            seconds[name].append(usage.cpu_seconds)
        without, with_it = map(statistics.median, seconds.values())
        text = sum(len(body) for file in source.iterdir() for _, body, _ in read_records(file))
        hashes = sum(f.stat().st_size for f in lake.glob("scores_token_hashes/*/*/*.parquet"))
        print(
            f"{pages:,} pages: {without:.1f} CPU s without and {with_it:.1f} with it "
            f"({with_it / without - 1:+.0%}); {json.loads(usage.stdout)['cut_paragraphs']:,} "
            f"paragraphs cut; the hashes take {hashes / text:.0%} of the text's bytes",
            {name: [round(one) for one in some] for name, some in seconds.items()},
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["agreement", "cost"])
    with tempfile.TemporaryDirectory() as folder:
        globals()[parser.parse_args().what](Path(folder))


if __name__ == "__main__":
    main()
