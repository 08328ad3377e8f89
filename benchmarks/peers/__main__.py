"""Measure every peer on the benchmark crawl: python -m benchmarks.peers [--pages N]."""

import argparse

from benchmarks.labels import crawl_files, load_pages, read_records
from benchmarks.pages import ROUND
from benchmarks.peers import measure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=ROUND, help="fewer is quicker and noisier")
    pages = parser.parse_args().pages
    for kind in ("warc", "wet"):
        cost = measure.datatrove_cost(kind, added=pages)
        print(
            f"datatrove from {kind.upper()}: {cost.ms_per_added_page:.1f} ms a page added, "
            f"{cost.fixed_seconds:.1f} s fixed, {cost.kept_share:.0%} kept",
            flush=True,
        )
    texts = [body.decode() for path in crawl_files("wet") for _, body, _ in read_records(path)][
        :pages
    ]
    print(f"datatrove MinHash: {measure.datatrove_signatures_mb_per_second(texts):.2f} MB/s")
    for peer, source in (("daft", "text"), ("rensa", "text"), ("rensa", "shingles")):
        for way, speed in measure.minhash_speeds(peer, source, texts).items():
            print(f"{peer} MinHash from {source}, {way}: {speed:.0f} MB/s")
    print(f"Dolma gopher_v2: {measure.dolma_gopher_mb_per_second(texts):.2f} MB/s")
    print("Trafilatura:", measure.trafilatura_scores(load_pages()[:pages]))


if __name__ == "__main__":
    main()
