"""Export a corpus, or carry on with an export that was stopped, or mend one that was damaged."""

import json
import logging
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import Any

from pyspark.sql import DataFrame

from redpajama_spark import storage
from redpajama_spark.engine.session import temporary_conf
from redpajama_spark.engine.tasks import Rows
from redpajama_spark.errors import UsageError
from redpajama_spark.export.destination import Destination
from redpajama_spark.export.ledger import Ledger, Manifest
from redpajama_spark.export.options import ExportOptions
from redpajama_spark.export.plan import make_plan, shuffled
from redpajama_spark.export.shards import ShardWriter
from redpajama_spark.export.tokenizer import Tokenizer
from redpajama_spark.fingerprints import fingerprint
from redpajama_spark.models.wordlists import WordLists

_log = logging.getLogger(__name__)
# Raise this whenever the same options come to give other rows in a shard.
_LAYOUT_VERSION = 1
_CONF = {
    # Spark 3.5 limits a batch by rows alone, and 256 of the largest pages fit Arrow's 2 GiB.
    "spark.sql.execution.arrow.maxRecordsPerBatch": "256",
    # The default of 4,096 pages at once fills the heap and misses the processor's cache.
    "spark.sql.parquet.columnarReaderBatchSize": "256",
}
# Given the step, and the shards done and planned.
OnProgress = Callable[[str, int, int], None]


@dataclass(frozen=True)
class Corpus:
    # Starts Spark if need be. Columns: id, url, text, text_bytes, language, snapshot, cluster_size.
    read: Callable[[], DataFrame]
    # Changes whenever the rows do.
    identity: str
    lineage: dict[str, Any] = field(default_factory=dict)
    # For the RedPajama-V2 layout, which measures edited texts again.
    word_lists: Mapping[str, WordLists] = field(default_factory=dict)
    # Told where documents are about to go, so that a takedown can name the place.
    note_export: Callable[[str], None] = lambda out: None


def export(
    corpus: Corpus,
    options: ExportOptions,
    tokenizer: Tokenizer | None,
    destination: Destination,
    on_progress: OnProgress = lambda step, done, total: None,
) -> tuple[Manifest, int]:
    """Return the manifest, and the number of shards that this run had to write."""
    options.require_tokenizer_if_needed(tokenizer)
    heading = _heading(corpus, options, tokenizer)
    start = destination.earlier(heading["fingerprint"])
    rows = corpus.read()
    with temporary_conf(rows.sparkSession, _CONF):
        if start is None:
            on_progress("measuring the corpus", 0, 0)
            plan = make_plan(rows, options, destination.layout, tokenizer)
            start = heading | {"plan": plan.model_dump()}
        ledger = Ledger(start, destination.layout, destination.receipts)
        on_progress("checking shards", 0, len(ledger.expected))
        wanted = _still_to_write(ledger, destination, rows)

        written = []
        if wanted:
            destination.begin(start)
            corpus.note_export(destination.location)
            ledger.await_again(wanted)
            writer = ShardWriter(
                options, tokenizer, corpus.word_lists, destination.store(), destination.receipts
            )

            def look() -> None:
                destination.publish(ledger.read_receipts())
                total = len(ledger.expected)
                on_progress("writing", total - len(wanted) + ledger.receipts_for(wanted), total)

            with _repeating(look, 1 if storage.is_local(destination.receipts) else 10):
                ordered = shuffled(rows, options, destination.layout, ledger.plan, wanted)
                written = Rows(ordered).consume(writer)
            ledger.read_receipts()

    manifest = ledger.manifest()
    if manifest.get("examples") == 0:
        destination.abandon()
        raise UsageError(
            f"No shard has the {options.sequence_length:,} tokens of one example. "
            "Lower --sequence-length, or raise --shard-size."
        )
    index_files = options.spec.index_files
    destination.finish(manifest, index_files(ledger.shards) if index_files else {})
    return manifest, len(written)


def _heading(corpus: Corpus, options: ExportOptions, tokenizer: Tokenizer | None) -> Manifest:
    """Return what a manifest says before anything is counted, as it reads back from JSON."""
    # A tokenizer is the same wherever its file lies.
    vocabulary = tokenizer and (tokenizer.sha256, tokenizer.eos_id)
    heading = {
        "fingerprint": fingerprint(_LAYOUT_VERSION, corpus.identity, asdict(options), vocabulary),
        "format": options.format,
        "options": asdict(options),
        "tokenizer": tokenizer and tokenizer.describe(options.spec),
        "lineage": corpus.lineage,
    }
    return dict(json.loads(json.dumps(heading, default=str)))


def _still_to_write(ledger: Ledger, destination: Destination, rows: DataFrame) -> set[str]:
    ledger.read_receipts()
    stem_of = {f["path"]: stem for stem, shard in ledger.shards.items() for f in shard["files"]}
    files = [file for shard in ledger.shards.values() for file in shard["files"]]
    damaged = {stem_of[path] for path in destination.damaged(files, rows.sparkSession)}
    if damaged:
        _log.warning("Writing %d missing or damaged shards again.", len(damaged))
    return damaged | ledger.expected - ledger.shards.keys()


@contextmanager
def _repeating(action: Callable[[], None], seconds: float) -> Iterator[None]:
    """Do `action` now and then while the block runs. What it misses is done at the end."""
    ended = threading.Event()

    def repeat() -> None:
        while not ended.wait(seconds):
            try:
                action()
            except Exception as error:
                _log.warning("Finished shards are not published yet: %s", error)

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
