"""Compare the speed of a tokenised export with that of the tokenizer alone.

Run as `python -m benchmarks.export [TOKENIZER]`. It also compares peak memory for two corpora, one
ten times the size of the other. Both are repeats of the benchmark crawl's WET texts.
"""

import argparse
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
from redpajama_spark.engine.session import get_spark
from redpajama_spark.export.destination import Folder
from redpajama_spark.export.options import ExportOptions
from redpajama_spark.export.plan import folder_layout
from redpajama_spark.export.run import Corpus, export
from redpajama_spark.models.tokenizer import load_tokenizer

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


def run_export(name: str, corpus: str, out: str, is_small: bool) -> None:
    spark = get_spark(SparkSettings(cores=CORES, memory="1g"), is_small=is_small)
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
            # Make new strings each time, as Python caches a string's UTF-8 form after first use.
            strings = texts[start : start + 200].to_pylist()
            started = time.process_time()
            for encoding in encode(strings, add_special_tokens=False):
                ids_of(encoding)
            seconds[way] += (time.process_time() - started) / rounds
    return seconds


def bare_on_every_core(name: str, texts: pa.Array, rounds: int) -> list[dict[str, float]]:
    """Time the tokenizer on as many cores as export uses, since busy cores slow each other."""
    with ProcessPoolExecutor(CORES) as pool:
        runs = [pool.submit(bare_seconds, name, texts, rounds) for _ in range(CORES)]
        return [run.result() for run in runs]


def one_trial(name: str, texts: pa.Array, smaller: int, flags: list[str]) -> dict[str, float]:
    sizes = smaller, 10 * smaller
    megabytes = pc.sum(pc.binary_length(texts)).as_py() / 1e6
    usages, bare_runs = [], []
    for rounds in sizes:
        with tempfile.TemporaryDirectory() as folder:
            corpus, out = Path(folder, "corpus"), Path(folder, "out")
            write_corpus(corpus, texts, rounds)
            command = [sys.executable, "-m", "benchmarks.export", name, "--export", corpus, out]
            usages.append(cpu.measure([*command, *flags]))
        # This times the tokenizer before and after the larger export, as a machine's speed drifts.
        bare_runs += bare_on_every_core(name, texts, smaller)

    def ms_for_each_mb(*seconds: float) -> float:
        return cpu.added_and_fixed(*zip(sizes, seconds, strict=True))[0] / megabytes

    small, large = usages
    rate = 1000 / ms_for_each_mb(small.cpu_seconds, large.cpu_seconds)
    figures = {"Export, MB/s": rate}
    for way in bare_runs[0]:
        bare_rate = megabytes / float(np.mean([run[way] for run in bare_runs]))
        figures[f"Bare, {way}, MB/s"] = bare_rate
        figures[f"Export against {way}, %"] = 100 * rate / bare_rate
    for kind in ("jvm", "workers"):
        spent = small.cpu_by_kind[kind], large.cpu_by_kind[kind]
        figures[f"In the {kind}, ms a MB"] = ms_for_each_mb(*spent)
    for rounds, usage in zip(sizes, usages, strict=True):
        figures[f"Peak memory for {rounds * megabytes:,.0f} MB of text, MB"] = usage.peak_mb
    return figures | {"Growth of peak memory, %": 100 * (large.peak_mb / small.peak_mb - 1)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tokenizer", nargs="?", default="openai-community/gpt2")
    parser.add_argument("--rounds", type=int, default=10, help="copies in the smaller corpus")
    parser.add_argument("--trials", type=int, default=5)
    parser.add_argument(
        "--as-large", action="store_true", help="start Spark as for 500,000 documents or more"
    )
    parser.add_argument("--export", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.export:
        run_export(options.tokenizer, *options.export, is_small=not options.as_large)
        return

    bodies = [body.decode() for path in crawl_files("wet") for _, body, _ in read_records(path)]
    texts = pa.array(bodies)
    flags = ["--as-large"] * options.as_large
    trials = [
        one_trial(options.tokenizer, texts, options.rounds, flags) for _ in range(options.trials)
    ]
    print(f"{options.tokenizer} on tokenizers {tokenizers.__version__}: median (lowest, highest)")
    for figure in trials[0]:
        values = [trial[figure] for trial in trials]
        print(f"{figure}: {np.median(values):,.1f} ({min(values):,.1f}, {max(values):,.1f})")


if __name__ == "__main__":
    main()
