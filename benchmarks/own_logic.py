"""Measure what a user's own scores cost, and what it costs to look at a lake.

python -m benchmarks.own_logic function|onnx|distil|looking
"""

import argparse
import gzip
import itertools
import json
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks.cpu import measure
from benchmarks.pages import ROUND, make_pages
from benchmarks.pipeline import COMMAND, LARGE
from redpajama_spark import Lake
from redpajama_spark.kernels import compile_kernels
from redpajama_spark.models.transformer import runtime
from tests.models.onnx_models import with_head
from tests.scores.own import scorer

PASSES = 3
TRIVIAL = """import pyarrow.compute as pc
from redpajama_spark import batched

@batched
def size(documents):
    return pc.binary_length(documents["text"])
"""


def show(name, seconds):
    print(f"{name:34}{statistics.median(seconds):7.2f} CPU s:", *(f"{s:.2f}" for s in seconds))


def function(folder):
    """Whole runs from WET, in turn without and with a trivial batched function."""
    (folder / "mine.py").write_text(TRIVIAL)
    variants = {"without": [], "with": ["--set", f"scores.python.size={folder}/mine.py:size"]}
    for pages in (ROUND, LARGE):
        source, seconds = make_pages("wet", pages), {name: [] for name in variants}
        for number, (name, flags) in itertools.product(range(PASSES), variants.items()):
            lake = folder / f"{name}-{pages}-{number}"
            command = [*COMMAND, "run", "--input", source, "--lake", lake, *flags]
            seconds[name].append(measure(command).cpu_seconds)
        for name, some in seconds.items():
            show(f"{pages:,} pages, {name}", some)


def _random_head(folder):
    return with_head(folder / "model", np.random.default_rng(0).normal(size=(384, 1)))


def onnx(folder):
    """The scorer, with its tokenising, against ONNX Runtime alone on ready ids."""
    from fastwarc.warc import ArchiveIterator, WarcRecordType

    with gzip.open(next(make_pages("wet", ROUND).rglob("*.gz"))) as stream:
        records = ArchiveIterator(stream, record_types=WarcRecordType.conversion)
        texts = [record.reader.read().decode() for record in itertools.islice(records, 96)]
    # Web pages nearly all fill the model, so some are cut short.
    texts = [text[: 100 * (1 + n % 16)] if n % 3 == 0 else text for n, text in enumerate(texts)]
    model = _random_head(folder)
    ours, batch = scorer("onnx", model), pa.record_batch([texts], ["text"])
    options = runtime().SessionOptions()
    options.intra_op_num_threads = 1
    session = runtime().InferenceSession(f"{model}/model.onnx", options)
    documents = sorted(ours.transformer.token_ids(batch["text"]), key=len)

    def bare(size):
        feeds = []
        for start in range(0, len(documents), size):
            some = documents[start : start + size]
            ids = np.array([np.pad(one, (0, len(some[-1]) - len(one))) for one in some], np.int64)
            feeds.append(
                {"input_ids": ids, "attention_mask": np.sign(ids), "token_type_ids": 0 * ids}
            )
        return lambda: [session.run(None, feed) for feed in feeds]

    runs = {f"bare, batches of {size}": bare(size) for size in (1, 4, 16)}
    runs["the kind `onnx`"] = lambda: ours(batch, "en")
    ours(batch.slice(0, 1), "en")
    seconds = {name: [] for name in runs}
    for _, (name, run) in itertools.product(range(PASSES), runs.items()):
        started = time.process_time()
        run()
        seconds[name].append(time.process_time() - started)
    print(f"{len(texts)} texts, {sum(map(len, documents)):,} tokens")
    for name, some in seconds.items():
        show(name, some)


def distil(folder):
    """Score the English pages with a transformer, and fit fastText to that."""
    lake, entry = Lake(folder / "lake"), {"model": _random_head(folder), "where": "language = 'en'"}
    lake.run(input=make_pages("warc", ROUND), settings={"scores.onnx.costly": entry})
    for column, seed in itertools.product(("costly_score", "rps_doc_frac_no_alph_words"), range(3)):
        fit = lake.train_classifier(from_=column, language="en", seed=seed, out=folder / "fast")
        print(column, fit.texts, fit.held_out, json.dumps(fit.agreement))


def looking(folder):
    lake = ["--lake", folder / "lake"]
    measure([*COMMAND, "run", "--input", make_pages("warc", ROUND), *lake])
    query = "SELECT dropped_by, count(*), avg(doc_words) FROM decisions JOIN signals USING (id)"
    query += " GROUP BY 1"
    [page] = Lake(folder / "lake").sample(n=1, kept=True).pages
    commands = {
        "sql": ["sql", query],
        "sample --dropped-by": ["sample", "--dropped-by", "word_count"],
        "explain ID": ["explain", page["id"]],
        "explain URL": ["explain", page["url"]],
    }
    for name, words in commands.items():
        show(name, [measure([*COMMAND, *words, *lake]).cpu_seconds for _ in range(5)])


def main():
    parts = {part.__name__: part for part in (function, onnx, distil, looking)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    part = parts[parser.parse_args().part]
    compile_kernels()
    with tempfile.TemporaryDirectory() as folder:
        part(Path(folder))


if __name__ == "__main__":
    main()
