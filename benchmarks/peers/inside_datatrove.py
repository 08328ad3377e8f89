"""Runs in datatrove's environment, and prints one JSON object.

fineweb warc|wet FOLDER LID_MODEL    its examples/fineweb.py, up to the MinHash signatures
signatures TEXTS.jsonl               the signatures alone
"""

import json
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import offline  # noqa: F401

# isort: split
import datatrove.utils.lid
from datatrove.data import Document
from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline import filters
from datatrove.pipeline.dedup.minhash import MinhashConfig, MinhashDedupSignature
from datatrove.pipeline.extractors import Trafilatura
from datatrove.pipeline.readers import WarcReader
from datatrove.pipeline.writers import JsonlWriter
from datatrove.utils.hashing import HashConfig

FINEWEB_MINHASH = MinhashConfig(
    hash_config=HashConfig(hash_fc="sha1", precision=64),
    num_buckets=14,
    hashes_per_bucket=8,
    n_grams=5,
)


def fineweb(output: str, kind: str, folder: str, language_model: str) -> dict:
    """Run the FineWeb recipe without its URL filter, whose lists must be downloaded."""
    datatrove.utils.lid.cached_asset_path_or_download = lambda *_, **__: language_model
    # The default timeout, one second of wall time, would drop slow pages on a busy machine.
    extraction = [Trafilatura(favour_precision=True, timeout=60)] if kind == "warc" else []
    pipeline = [
        WarcReader(folder),
        *extraction,
        # FineWeb is English. The default keeps every language, which would inflate the cost.
        filters.LanguageFilter(languages=["en"]),
        filters.GopherRepetitionFilter(),
        filters.GopherQualityFilter(),
        filters.C4QualityFilter(filter_no_terminal_punct=False),
        filters.FineWebQualityFilter(),
        JsonlWriter(f"{output}/kept"),
        MinhashDedupSignature(f"{output}/signatures", config=FINEWEB_MINHASH),
    ]
    stats = LocalPipelineExecutor(pipeline, logging_dir=f"{output}/logs").run()
    return {"kept": stats.stats[-2]["total"].total}


def signatures(output: str, path: str) -> dict:
    documents = [Document(**json.loads(line)) for line in Path(path).read_text().splitlines()]
    step = MinhashDedupSignature(output, config=FINEWEB_MINHASH)
    step.run(documents[:1])  # Loads its tokenizer.
    started = time.process_time()
    step.run(documents)
    return {"cpu_seconds": time.process_time() - started}


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        work = {"fineweb": fineweb, "signatures": signatures}[sys.argv[1]]
        print(json.dumps(work(scratch, *sys.argv[2:])))
