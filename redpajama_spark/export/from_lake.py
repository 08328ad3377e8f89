"""Export from a lake: which rows of which version, and where they go."""

import logging
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from redpajama_spark import storage
from redpajama_spark.config.language_codes import base_code
from redpajama_spark.engine.failures import cause_of
from redpajama_spark.errors import UsageError
from redpajama_spark.export.columns import check_columns, with_columns
from redpajama_spark.export.destination import Destination, Folder
from redpajama_spark.export.formats.registry import COLUMNS
from redpajama_spark.export.hub import Hub
from redpajama_spark.export.mixture import RECIPE_COPIES
from redpajama_spark.export.options import OTHER_LANGUAGES, ExportOptions
from redpajama_spark.export.plan import folder_layout
from redpajama_spark.export.run import Corpus, OnProgress, export
from redpajama_spark.fingerprints import fingerprint
from redpajama_spark.job.job import Job
from redpajama_spark.job.progress import Display, Progress
from redpajama_spark.job.scopes import contents
from redpajama_spark.lake.exports import ExportRecord, record_export
from redpajama_spark.lake.pins import require_no_takedown_since
from redpajama_spark.lake.schemas import DOCUMENTS, PARTITIONS, SIGNALS
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.lake.versions import Version, pinned
from redpajama_spark.lake.views import SignalViews, tables_holding
from redpajama_spark.models.store import ModelStore
from redpajama_spark.models.tokenizer import Tokenizer
from redpajama_spark.models.wordlists import all_word_lists
from redpajama_spark.recipes.decide import recipe_semantics
from redpajama_spark.redpajama_v2.exporting import MEASURED
from redpajama_spark.redpajama_v2.layout import BUCKETS, SIGNAL_KEYS, published_snapshot

_KEYS = ["id", *PARTITIONS]
_READ = [*COLUMNS, "text_bytes"]
_log = logging.getLogger(__name__)


def export_version(
    job: Job,
    release: str | None,
    snapshots: Sequence[str],
    options: ExportOptions,
    destination: Destination,
    tokenizer: Tokenizer | None,
) -> dict[str, Any]:
    """Export a version or release, and return its manifest without the long parts."""
    with pinned(job.lake, release) as version, _progress(job.display) as on_progress:
        corpus = corpus_of(version, snapshots, options, job.models)
        # A recipe's column must come to what it did in the build.
        with recipe_semantics(job.lake.spark) if options.columns else nullcontext():
            manifest, written = export(corpus, options, tokenizer, destination, on_progress)
    brief = {key: manifest[key] for key in sorted(manifest.keys() - {"lineage", "plan", "shards"})}
    shards = {"shards": len(manifest["shards"]), "shards_written": written}
    return {"out": destination.location, "version": version.name, **brief, **shards}


def destination_at(
    out: str, options: ExportOptions, lake: LakeStore, public: bool, squash_history: bool
) -> Destination:
    if not out.strip():
        raise UsageError("--out is empty. Give a folder, a URI, or hf://datasets/OWNER/NAME.")
    if out.lower().startswith("hf:"):
        if options.format != "parquet" or options.sequence_length:
            raise UsageError("The Hub takes --format parquet, without --sequence-length.")
        return Hub(
            out, _upload_progress(lake, fingerprint(out.rstrip("/"))), public, squash_history
        )
    if public or squash_history:
        raise UsageError("--public and --squash-history need --out hf://datasets/OWNER/NAME.")
    return Folder(out, folder_layout(options.format))


def _upload_progress(lake: LakeStore, name: str) -> str:
    """For a lake that cannot be written, use this machine's cache, which serves local mode."""
    probe = lake.work("uploads", f"{name}.probe")
    try:
        storage.write_bytes(probe, b"?")
        storage.remove(probe)
    except OSError:
        return str(storage.cache_folder() / "uploads" / name)
    return lake.work("uploads", name)


@contextmanager
def _progress(display: Display) -> Iterator[OnProgress]:
    started = time.monotonic()

    def show(step: str, done: int, total: int) -> None:
        seconds = time.monotonic() - started
        display(Progress("export", step, "shards", done, total, 0, 0, 0, seconds, 0, None))

    try:
        yield show
    finally:
        display(None)


def corpus_of(
    version: Version, snapshots: Sequence[str], options: ExportOptions, models: ModelStore
) -> Corpus:
    """With no `snapshots`, take all that the version holds."""
    lake, built = version.lake, version.build.through_batch
    chosen = sorted({name for asked in snapshots for name in lake.snapshots(asked)} or built)
    if unbuilt := [name for name in chosen if name not in built]:
        raise UsageError(
            f"The corpus {version.name} has no snapshot {unbuilt[0]}. It has: {', '.join(built)}."
        )
    is_published, removals = options.spec.needs_published_columns, lake.state.removals
    through_batch = {name: built[name] for name in chosen}

    repeats = version.build.has_copies and not options.upsample
    if version.build.has_copies and options.upsample:
        _log.warning("--upsample takes the place of the recipe's `copies` in this export.")

    identity = [version.build.time.isoformat(), version.name, chosen, removals]
    if options.columns:
        tables = [SIGNALS.name, *check_columns(version, chosen, options.columns)]
        identity.append(contents(lake.state, chosen, tables))

    def read() -> DataFrame:
        rows = version.read(chosen, options.languages)
        own: list[Column | str] = [*_READ, *[F.col("copies").alias(RECIPE_COPIES)] * repeats]
        if is_published:
            return _with_published_columns(rows, own, lake, chosen)
        return with_columns(rows, own, version, chosen, options.columns)

    def note_export(out: str) -> None:
        record = ExportRecord(
            out=out,
            format=options.format,
            time=datetime.now(UTC),
            version=version.name,
            through_batch=through_batch,
            languages=list(options.languages),
            removals=removals,
        )
        try:
            record_export(lake, record)
        except Exception as error:
            # Each engine and store has its own error for a lake that is read-only or full.
            _log.warning(
                "This export is not recorded in the lake (%s), so a takedown will not name it.",
                cause_of(error),
            )

    return Corpus(
        read,
        identity=fingerprint(*identity),
        lineage=version.lineage() | {"snapshots": through_batch},
        word_lists=all_word_lists(models) if is_published else {},
        split_key_version=lake.state.split_key_version,
        note_export=note_export,
        confirm=lambda: require_no_takedown_since(lake, removals),
    )


def lake_language(lake: LakeStore, code: str) -> str:
    """Return the lake's name for a language given as `fr`, `FR` or `fra`."""
    known = sorted(set(_languages(lake)))
    if code.lower() == OTHER_LANGUAGES:
        return OTHER_LANGUAGES
    for spelling in (str.lower, base_code):
        if matches := [name for name in known if spelling(name) == spelling(code)]:
            if len(matches) > 1:
                raise UsageError(f"'{code}' may be {' or '.join(matches)}. Give one of those.")
            return matches[0]
    raise UsageError(f"The corpus has no language '{code}'. It has: {', '.join(known)}.")


def _languages(lake: LakeStore) -> Iterable[str]:
    for snapshot in lake.state.snapshots.values():
        yield from snapshot.corpus.counts["languages"] if snapshot.corpus else ()


def _with_published_columns(
    rows: DataFrame, own: Sequence[Column | str], lake: LakeStore, snapshots: list[str]
) -> DataFrame:
    score_tables = tables_holding(lake.state.score_columns, SIGNAL_KEYS)
    signals = SignalViews(lake, snapshots).signals(score_tables)
    signals = signals.select(*_KEYS, *sorted({*MEASURED, *SIGNAL_KEYS} & set(signals.columns)))
    documents = lake.tables.read(DOCUMENTS.name, snapshots=snapshots).select(
        *(*_KEYS, "title", "digest", "language_score", "source", "metadata"),
        # A number means the same in every session's time zone.
        F.unix_micros("date").alias("microseconds"),
    )

    bucket = F.lit("all")
    for number, name in enumerate(BUCKETS if "ccnet_bucket" in signals.columns else ()):
        bucket = F.when(F.col("ccnet_bucket") == number, name).otherwise(bucket)
    names = [F.lit(part) for name in snapshots for part in (name, published_snapshot(name))]
    edited = F.col("kept_lines").isNotNull() | F.col("splices").isNotNull()
    return (
        rows.select(*own, edited.alias("edited"))
        .join(documents, _KEYS, "inner")
        .join(signals, _KEYS, "inner")
        .withColumn("bucket", bucket)
        .withColumn("published_snapshot", F.create_map(*names)[F.col("snapshot")])
    )
