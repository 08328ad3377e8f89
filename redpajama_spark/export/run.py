"""Export a corpus. The same call resumes a stopped export, and repairs a damaged one."""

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
from redpajama_spark.export.mixture import with_split
from redpajama_spark.export.options import ExportOptions
from redpajama_spark.export.plan import make_plan, shuffled
from redpajama_spark.export.shards import ShardWriter
from redpajama_spark.fingerprints import fingerprint
from redpajama_spark.models.tokenizer import Tokenizer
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
# Called with the name of the step, the shards done and the shards planned.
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
    # The lake's `split_key_version`.
    split_key_version: int = 2
    # Called with the destination before any shard is written, so that a takedown can name it.
    note_export: Callable[[str], None] = lambda out: None
    # Called before the manifest is written. Raises if the rows may no longer be published.
    confirm: Callable[[], None] = lambda: None


def export(
    corpus: Corpus,
    options: ExportOptions,
    tokenizer: Tokenizer | None,
    destination: Destination,
    on_progress: OnProgress = lambda step, done, total: None,
) -> tuple[Manifest, int]:
    """Return the manifest, and the number of shards that this run had to write."""
    options.require_tokenizer_if_needed(tokenizer)
    if tokenizer and options.spec.names_tokenizer and not tokenizer.is_pretrained:
        _log.warning(
            "The %s files will name the tokenizer %s, which the trainer cannot load. Give "
            "--tokenizer a Hub name, or a local folder with tokenizer.json and "
            "tokenizer_config.json.",
            options.format,
            tokenizer.pretrained_name,
        )
    header = _manifest_header(corpus, options, tokenizer)
    start = destination.previous_export(header["fingerprint"])
    rows = with_split(corpus.read(), options, corpus.split_key_version)
    with temporary_conf(rows.sparkSession, _CONF):
        if start is None:
            on_progress("measuring the corpus", 0, 0)
            plan = make_plan(rows, options, destination.layout, tokenizer)
            destination.check_plan(plan, has_tokens=tokenizer is not None)
            start = header | {"plan": plan.model_dump()}
        ledger = Ledger(start, destination.layout, destination.receipts)
        on_progress("checking shards", 0, len(ledger.expected))
        wanted = _still_to_write(ledger, destination, rows)

        written = []
        if wanted:
            destination.begin(start)
            corpus.note_export(destination.location)
            ledger.forget_receipts(wanted)
            writer = ShardWriter(
                options, tokenizer, corpus.word_lists, destination.store(), destination.receipts
            )

            def report_progress() -> None:
                destination.publish(ledger.read_receipts())
                total = len(ledger.expected)
                on_progress("writing", total - len(wanted) + ledger.receipts_for(wanted), total)

            seconds = 1 if storage.is_on_disk(destination.receipts) else 10
            with _repeating(report_progress, seconds):
                ordered = shuffled(rows, options, destination.layout, ledger.plan, wanted)
                written = Rows(ordered).consume(writer)
            ledger.read_receipts()

    corpus.confirm()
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


def _manifest_header(
    corpus: Corpus, options: ExportOptions, tokenizer: Tokenizer | None
) -> Manifest:
    """Return the manifest's fields that are known at the start, in the types that JSON gives."""
    # The fingerprint follows the tokenizer's content, not its path.
    vocabulary = tokenizer and (tokenizer.sha256, tokenizer.eos_id)
    # Without empty `columns`, so that an export which an earlier release began can be resumed.
    given = {key: value for key, value in asdict(options).items() if value or key != "columns"}
    header = {
        "fingerprint": fingerprint(_LAYOUT_VERSION, corpus.identity, given, vocabulary),
        "format": options.format,
        "options": given,
        "tokenizer": tokenizer and tokenizer.describe(options.spec.token_type),
        "lineage": corpus.lineage,
    }
    return dict(json.loads(json.dumps(header, default=str)))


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
    """Call `action` every few `seconds` in a thread, for as long as the block runs."""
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
