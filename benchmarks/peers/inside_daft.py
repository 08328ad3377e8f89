"""Runs in Daft's environment: times its `minhash` with each fast hash function.

It is timed as an expression, and on a Series, which leaves out the query engine.

The texts are in Daft's memory before the clock starts. They are not normalised, which Daft leaves
to the caller, and only U+0020 parts words. So it has less to do than our `minhash`.
"""

from functools import partial

import offline  # noqa: F401
from timing import Ways, print_best_seconds

# isort: split
import daft
from daft.functions import minhash

HASH_FUNCTIONS = ("murmurhash3", "xxhash32", "xxhash64", "xxhash3_64")


def from_text(texts: list[str], hashes: int, size: int) -> Ways:
    daft.set_runner_native(num_threads=1)
    frame = daft.from_pydict({"text": texts}).collect()

    series = daft.Series.from_pylist(texts)

    def select(function: str) -> object:
        column = minhash(frame["text"], num_hashes=hashes, ngram_size=size, hash_function=function)
        return frame.select(column).collect()

    ways: Ways = {}
    for function in HASH_FUNCTIONS:
        ways[f"expression with {function}"] = partial(select, function)
        ways[f"Series with {function}"] = partial(series.minhash, hashes, size, 1, function)
    return ways


if __name__ == "__main__":
    print_best_seconds(text=from_text)
