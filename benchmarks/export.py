"""Compare tokenised export with the bare tokenizer, and its memory at one size and at ten times it.

Run as `python -m benchmarks.export [TOKENIZER]`. The corpus is the WET texts, repeated.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import tokenizers

from benchmarks import cpu
from benchmarks.labels import crawl_files, read_records
from redpajama_spark.config.engine import SparkSettings
from redpajama_spark.export.destination import Folder
from redpajama_spark.export.options import ExportOptions
from redpajama_spark.export.plan import folder_layout
from redpajama_spark.export.run import Corpus, export
from redpajama_spark.export.tokenizer import load_tokenizer
from redpajama_spark.spark.session import get_spark

ROUNDS = (10, 100)
OPTIONS = ExportOptions("megatron", shard_size=64_000_000)


def write_corpus(folder: Path, texts: list[str], rounds: int) -> None:
    folder.mkdir()
    for round in range(rounds):
        ids = [f"{round:016x}{row:016x}" for row in range(len(texts))]
        same = {"language": "en", "snapshot": "one", "cluster_size": 1}
        columns = {name: pa.repeat(value, len(texts)) for name, value in same.items()}
        table = pa.table({"id": ids, "url": ids, "text": texts, **columns})
        pq.write_table(table, folder / f"{round}.parquet", compression="zstd", use_dictionary=False)


def run_export(name: str, corpus: str, out: str) -> None:
    spark = get_spark(SparkSettings(cores=2, memory="1g"))
    source = Corpus(lambda: spark.read.parquet(corpus), identity=corpus)
    export(source, OPTIONS, load_tokenizer(name), Folder(out, folder_layout(OPTIONS.format)))


def bare_seconds(name: str, texts: list[str]) -> dict[str, float]:
    """Return the CPU time to get the ids of texts in memory, on one thread: the median of five."""
    tokenizers.set_max_threads(1)
    tokenizer = tokenizers.Tokenizer.from_str(load_tokenizer(name).definition).compile()
    seconds = {}
    for way, ids_of in (
        ("ids left in the tokenizer", len),
        ("ids as arrays", lambda encoding: np.from_dlpack(encoding.ids_dlpack)),
        ("ids as lists", lambda encoding: encoding.ids),
    ):
        times = []
        for _ in range(5):
            started = time.process_time()
            for encoding in tokenizer.encode_batch(texts, add_special_tokens=False):
                ids_of(encoding)
            times.append(time.process_time() - started)
        seconds[way] = float(np.median(times))
    return seconds


def main(name: str = "openai-community/gpt2") -> None:
    texts = [body.decode() for path in crawl_files("wet") for _, body, _ in read_records(path)]
    megabytes = sum(len(text.encode()) for text in texts) / 1e6
    usages = []
    for rounds in ROUNDS:
        with tempfile.TemporaryDirectory() as folder:
            corpus, out = Path(folder, "corpus"), Path(folder, "out")
            write_corpus(corpus, texts, rounds)
            usage = cpu.measure([sys.executable, "-m", "benchmarks.export", name, corpus, out])
        usages.append(usage)
        shares = ", ".join(f"{kind} {seconds:.0f}" for kind, seconds in usage.cpu_by_kind.items())
        print(f"{rounds * megabytes:,.0f} MB: CPU seconds: {shares}; peak {usage.peak_mb:,.0f} MB")

    small, large = usages
    seconds = (large.cpu_seconds - small.cpu_seconds) / (ROUNDS[1] - ROUNDS[0])
    print(f"Export: {megabytes / seconds:.1f} MB of added text for each CPU second")
    for way, bare in bare_seconds(name, texts).items():
        print(f"Bare, {way}: {megabytes / bare:.1f} MB/s; export reaches {bare / seconds:.0%}")
    print(f"Peak memory at ten times the input: {large.peak_mb / small.peak_mb - 1:+.0%}")


if __name__ == "__main__":
    (run_export if len(sys.argv) == 4 else main)(*sys.argv[1:])
