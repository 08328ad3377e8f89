"""Speed of signals and MinHash on 500 real pages, against the plain-Python reference.

Each figure is CPU time on one core, the best of several rounds, with the kernels compiled.
"""

import gzip
import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

from redpajama_spark.models.store import ModelStore
from redpajama_spark.models.wordlists import word_lists
from redpajama_spark.signals.api import minhash, quality_signals
from tests.reference import redpajama

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
REQUIRED_SPEED_UP = 20


def real_pages() -> list[str]:
    golden = DATA / "golden" / "signals.jsonl.gz"
    if not golden.is_file():
        sys.exit(f"This benchmark needs the real pages in {golden}.")
    with gzip.open(golden) as lines:
        return [row["text"] for row in map(json.loads, lines) if row["kind"] == "real"]


def best_seconds(work: Callable[[], object], rounds: int) -> float:
    seconds = []
    for _ in range(rounds):
        start = time.process_time()
        work()
        seconds.append(time.process_time() - start)
    return min(seconds)


def main() -> None:
    texts = real_pages()
    megabytes = sum(len(text.encode()) for text in texts) / 1e6
    os.environ.setdefault("REDPAJAMA_SPARK_MODELS", str(DATA / "wordlists"))
    lists = word_lists(ModelStore(), "en")
    stopwords, blocked = set(lists.stopwords or ()), set(lists.blocked or ())

    def speed(work: Callable[[], object], rounds: int) -> float:
        return megabytes / best_seconds(work, rounds)

    plain = speed(lambda: [redpajama.signals(text, stopwords, blocked) for text in texts], 2)
    plain_minhash = speed(lambda: [redpajama.minhash(text) for text in texts], 2)
    signals = speed(lambda: quality_signals(texts), 10)
    published = speed(lambda: minhash(texts, "redpajama-v2"), 10)
    default = speed(lambda: minhash(texts), 10)

    print(f"{len(texts)} pages, {megabytes:.1f} MB\n")
    print("| Work | MB/s | Plain Python, MB/s | Ratio |\n|---|---|---|---|")
    for name, ours, reference in (
        ("`quality_signals`", signals, plain),
        ("`minhash`, scheme `redpajama-v2`", published, plain_minhash),
    ):
        print(f"| {name} | {ours:.0f} | {reference:.2f} | {ours / reference:.0f}× |")
    print(f"| `minhash`, default scheme | {default:.0f} | | |")
    if signals < REQUIRED_SPEED_UP * plain:
        sys.exit(f"quality_signals is under {REQUIRED_SPEED_UP} times the reference's speed.")


if __name__ == "__main__":
    main()
