"""Compare tokenised export with the bare tokenizer, and its memory at one size and at ten times it.

Run as `python -m benchmarks.export [TOKENIZER [ROUNDS]]`. The smaller corpus is the WET texts,
ROUNDS times over.
"""

import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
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
CORES = 2


def write_corpus(folder: Path, texts: pa.Array, rounds: int) -> None:
    folder.mkdir()
    same = {"language": "en", "snapshot": "one", "cluster_size": 1}
    columns = {name: pa.repeat(value, len(texts)) for name, value in same.items()}
    columns |= {"text": texts, "text_bytes": pc.binary_length(texts)}
    for round in range(rounds):
        ids = [f"{round:016x}{row:016x}" for row in range(len(texts))]
        table = pa.table({"id": ids, "url": ids, **columns})
        pq.write_table(table, folder / f"{round}.parquet", compression="zstd", use_dictionary=False)


def run_export(name: str, corpus: str, out: str) -> None:
    # The command starts its JVM the same way for a lake of these sizes.
    spark = get_spark(SparkSettings(cores=CORES, memory="1g"), is_small=True)
    source = Corpus(lambda: spark.read.parquet(corpus), identity=corpus)
    export(source, OPTIONS, load_tokenizer(name), Folder(out, folder_layout(OPTIONS.format)))


def bare_seconds(name: str, texts: pa.Array, rounds: int) -> dict[str, float]:
    """Return the mean CPU time to get the ids of Python strings, on one thread."""
    tokenizer = tokenizers.Tokenizer.from_str(load_tokenizer(name).definition)
    ways = {"ids as lists": lambda encoding: encoding.ids}
    if hasattr(tokenizer, "compile"):
        tokenizers.set_max_threads(1)
        encode = tokenizer.compile().encode_batch
        ways["ids as arrays"] = lambda encoding: np.from_dlpack(encoding.ids_dlpack)
    else:
        os.environ["TOKENIZERS_PARALLELISM"] = "false"
        encode = tokenizer.encode_batch_fast
    seconds = dict.fromkeys(ways, 0.0)
    for way, ids_of in [*ways.items()] * rounds:
        for start in range(0, len(texts), 200):
            # New strings each time: one that has been tokenised before keeps its UTF-8 form.
            strings = texts[start : start + 200].to_pylist()
            started = time.process_time()
            for encoding in encode(strings, add_special_tokens=False):
                ids_of(encoding)
            seconds[way] += (time.process_time() - started) / rounds
    return seconds


def bare_on_every_core(name: str, texts: pa.Array, rounds: int) -> list[dict[str, float]]:
    """Cores share caches and memory, so the bare tokenizer keeps as many busy as export does."""
    with ProcessPoolExecutor(CORES) as pool:
        runs = [pool.submit(bare_seconds, name, texts, rounds) for _ in range(CORES)]
        return [run.result() for run in runs]


def main(name: str = "openai-community/gpt2", smaller: str = "10") -> None:
    sizes = int(smaller), 10 * int(smaller)
    bodies = [body.decode() for path in crawl_files("wet") for _, body, _ in read_records(path)]
    texts = pa.array(bodies)
    megabytes = pc.sum(pc.binary_length(texts)).as_py() / 1e6
    usages, bare_runs = [], []
    for rounds in sizes:
        with tempfile.TemporaryDirectory() as folder:
            corpus, out = Path(folder, "corpus"), Path(folder, "out")
            write_corpus(corpus, texts, rounds)
            usage = cpu.measure([sys.executable, "-m", "benchmarks.export", name, corpus, out])
        usages.append(usage)
        shares = ", ".join(f"{kind} {seconds:.0f}" for kind, seconds in usage.cpu_by_kind.items())
        print(f"{rounds * megabytes:,.0f} MB: CPU seconds: {shares}; peak {usage.peak_mb:,.0f} MB")
        # Before and after the larger export, since a machine's speed drifts.
        bare_runs += bare_on_every_core(name, texts, sizes[0])

    small, large = usages
    seconds = (large.cpu_seconds - small.cpu_seconds) / (sizes[1] - sizes[0])
    print(f"Export: {megabytes / seconds:.1f} MB of added text for each CPU second")
    for way in bare_runs[0]:
        bare = np.mean([run[way] for run in bare_runs])
        print(f"Bare {tokenizers.__version__}, {way}: {megabytes / bare:.1f} MB/s")
        print(f"  export reaches {bare / seconds:.0%} of that")
    print(f"Peak memory at ten times the input: {large.peak_mb / small.peak_mb - 1:+.0%}")


if __name__ == "__main__":
    (run_export if len(sys.argv) == 4 else main)(*sys.argv[1:])
