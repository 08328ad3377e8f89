"""Runs in a peer's environment: times several ways to compute MinHash signatures.

Scripts that use it take: SOURCE TEXTS.jsonl HASHES WORDS_PER_SHINGLE
"""

import gc
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

ROUNDS = 5
Ways = dict[str, Callable[[], object]]


def print_best_seconds(**sources: Callable[[list[str], int, int], Ways]) -> None:
    """Print the CPU seconds of each way's best round, as one JSON object."""
    source, path, hashes, size = sys.argv[1:]
    texts = [json.loads(line)["text"] for line in Path(path).read_text().splitlines()]
    ways = sources[source](texts, int(hashes), int(size))
    seconds: dict[str, list[float]] = {name: [] for name in ways}
    gc.disable()  # Collections would be counted against a peer that takes Python lists.
    for _ in range(ROUNDS):
        for name, work in ways.items():
            started = time.process_time()
            work()
            seconds[name].append(time.process_time() - started)
    print(json.dumps({name: min(rounds) for name, rounds in seconds.items()}))
