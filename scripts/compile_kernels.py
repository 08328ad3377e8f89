"""Fill Numba's cache, which the first run would otherwise stop to do."""

from concurrent.futures import ProcessPoolExecutor

import pyarrow as pa

from redpajama_spark import extract_text
from redpajama_spark.config.dedup import MinHashSettings
from redpajama_spark.models.wordlists import WordLists
from redpajama_spark.signals.measure import measure


def _extraction() -> None:
    extract_text(b"<title>A title</title><p>A page.</p>")


def _signals() -> None:
    measure(pa.array(["A text."]), WordLists(), MinHashSettings())


def compile_kernels() -> None:
    with ProcessPoolExecutor(2) as pool:
        for compiled in [pool.submit(_extraction), pool.submit(_signals)]:
            compiled.result()


if __name__ == "__main__":
    compile_kernels()
