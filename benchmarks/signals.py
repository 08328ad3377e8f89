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


def measure(texts: list[str]) -> dict[str, float]:
    """Return MB/s of our kernels, and of the plain-Python reference."""
    megabytes = sum(len(text.encode()) for text in texts) / 1e6
    os.environ.setdefault("REDPAJAMA_SPARK_MODELS", str(DATA / "wordlists"))
    lists = word_lists(ModelStore(), "en")
    stopwords, blocked = set(lists.stopwords or ()), set(lists.blocked or ())

    def speed(work: Callable[[], object], rounds: int) -> float:
        return megabytes / best_seconds(work, rounds)

    return {
        "plain": speed(lambda: [redpajama.signals(text, stopwords, blocked) for text in texts], 1),
        "plain_minhash": speed(lambda: [redpajama.minhash(text) for text in texts], 1),
        "signals": speed(lambda: quality_signals(texts), 10),
        "published": speed(lambda: minhash(texts, "redpajama-v2"), 10),
        "default": speed(lambda: minhash(texts), 10),
    }


def main() -> None:
    speeds = measure(real_pages())
    for name, speed in speeds.items():
        print(f"{name:14}{speed:8.2f} MB/s")
    if speeds["signals"] < REQUIRED_SPEED_UP * speeds["plain"]:
        sys.exit(f"quality_signals is under {REQUIRED_SPEED_UP} times the reference's speed.")


if __name__ == "__main__":
    main()
