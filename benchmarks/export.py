"""Compare tokenised export with the bare tokenizer, and its memory at one size and at ten times it.

Run as `python -m benchmarks.export [TOKENIZER [ROUNDS]]`. The smaller corpus is the WET texts,
ROUNDS times over.
"""

import os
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
    """Return the CPU time to get the ids of texts in memory, on one thread: a median of three."""
    tokenizer = tokenizers.Tokenizer.from_str(load_tokenizer(name).definition)
    ways = {"ids as lists": lambda encoding: encoding.ids}
    if hasattr(tokenizer, "compile"):
        tokenizers.set_max_threads(1)
        encode = tokenizer.compile().encode_batch
        ways["ids as arrays"] = lambda encoding: np.from_dlpack(encoding.ids_dlpack)
    else:
        os.environ["TOKENIZERS_PARALLELISM"] = "false"
        encode = tokenizer.encode_batch_fast
    seconds = {}
    for way, ids_of in ways.items():
        times = []
        for _ in range(3):
            started = time.process_time()
            for start in range(0, len(texts), 200):
                for encoding in encode(texts[start : start + 200], add_special_tokens=False):
                    ids_of(encoding)
            times.append(time.process_time() - started)
        seconds[way] = float(np.median(times))
    return seconds


def main(name: str = "openai-community/gpt2", smaller: str = "10") -> None:
    sizes = int(smaller), 10 * int(smaller)
    texts = [body.decode() for path in crawl_files("wet") for _, body, _ in read_records(path)]
    megabytes = sum(len(text.encode()) for text in texts) / 1e6
    usages = []
    for rounds in sizes:
        with tempfile.TemporaryDirectory() as folder:
            corpus, out = Path(folder, "corpus"), Path(folder, "out")
            write_corpus(corpus, texts, rounds)
            usage = cpu.measure([sys.executable, "-m", "benchmarks.export", name, corpus, out])
        usages.append(usage)
        shares = ", ".join(f"{kind} {seconds:.0f}" for kind, seconds in usage.cpu_by_kind.items())
        print(f"{rounds * megabytes:,.0f} MB: CPU seconds: {shares}; peak {usage.peak_mb:,.0f} MB")

    small, large = usages
    seconds = (large.cpu_seconds - small.cpu_seconds) / (sizes[1] - sizes[0])
    print(f"Export: {megabytes / seconds:.1f} MB of added text for each CPU second")
    for way, bare in bare_seconds(name, texts).items():
        print(f"Bare {tokenizers.__version__}, {way}: {megabytes / bare:.1f} MB/s")
        print(f"  export reaches {bare / seconds:.0%} of that")
    print(f"Peak memory at ten times the input: {large.peak_mb / small.peak_mb - 1:+.0%}")


if __name__ == "__main__":
    (run_export if len(sys.argv) == 4 else main)(*sys.argv[1:])
