"""`export`: the corpus as files for a trainer, or as a dataset on the Hugging Face Hub."""

import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from decimal import Decimal
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from redpajama_spark.cli.options import (
    ConfigFlag,
    JsonFlag,
    LakeFlag,
    ReleaseFlag,
    SetFlag,
    WorkDirFlag,
    open_job,
)
from redpajama_spark.errors import UsageError, require
from redpajama_spark.export.options import FORMATS, ExportOptions
from redpajama_spark.text.terminal import byte_size, emit, plural, table

if TYPE_CHECKING:
    from redpajama_spark.export.destination import Destination
    from redpajama_spark.export.run import OnProgress
    from redpajama_spark.job.progress import Display
    from redpajama_spark.lake.store import LakeStore

Key = TypeVar("Key")
Value = TypeVar("Value")
_TOKEN_UNITS = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9, "t": 10**12}
_BYTE_UNITS = {"": 1, "b": 1} | {
    prefix + suffix: base**power
    for power, prefix in enumerate("kmg", 1)
    for suffix, base in (("", 1000), ("b", 1000), ("ib", 1024))
}


def _flag(name: str, metavar: str, help: str) -> Any:
    return typer.Option(name, metavar=metavar, help=help)


def export(
    lake: LakeFlag,
    out: Annotated[str, _flag("--out", "PLACE", "A folder, a URI, or hf://datasets/OWNER/NAME.")],
    format: Annotated[str, _flag("--format", "NAME", ", ".join(FORMATS))] = "parquet",
    release: ReleaseFlag = None,
    languages: Annotated[
        list[str] | None, _flag("--language", "CODE", "Only this language. May repeat.")
    ] = None,
    snapshots: Annotated[
        list[str] | None, _flag("--snapshot", "NAME", "Only this snapshot. May repeat.")
    ] = None,
    tokenizer: Annotated[
        str | None, _flag("--tokenizer", "NAME", "A Hub name, a tokenizer.json or its folder.")
    ] = None,
    eos_token: Annotated[
        str | None, _flag("--eos-token", "TEXT", "The end token, if the tokenizer names none.")
    ] = None,
    sequence_length: Annotated[
        int | None, _flag("--sequence-length", "N", "Pack examples of exactly N tokens.")
    ] = None,
    shard_size: Annotated[
        str, _flag("--shard-size", "SIZE", "Text in a shard, before compression or tokenising.")
    ] = "256MB",
    seed: Annotated[int, _flag("--seed", "N", "Fixes the shuffle and the sample.")] = 0,
    validation: Annotated[
        float, _flag("--validation", "SHARE", "The share of pages to hold out, such as 0.01.")
    ] = 0.0,
    max_tokens: Annotated[
        str | None, _flag("--max-tokens", "N", "A sample of at most N tokens, such as 10B.")
    ] = None,
    weights: Annotated[
        list[str] | None, _flag("--weight", "CODE=N", "A language's share. `other` is the rest.")
    ] = None,
    max_epochs: Annotated[
        int, _flag("--max-epochs", "N", "Repeat a language up to N times to fill its share.")
    ] = 1,
    upsample: Annotated[
        list[str] | None, _flag("--upsample", "SIZE=N", "N copies from this cluster size up.")
    ] = None,
    compression: Annotated[str, _flag("--compression", "gzip|zstd", "Of JSON lines.")] = "gzip",
    public: Annotated[
        bool, typer.Option("--public", help="Make a new Hub dataset public.")
    ] = False,
    squash_history: Annotated[
        bool, typer.Option("--squash-history", help="Erase the Hub dataset's history, for good.")
    ] = False,
    config: ConfigFlag = None,
    assignments: SetFlag = None,
    work_dir: WorkDirFlag = None,
    as_json: JsonFlag = False,
) -> None:
    """Write the corpus as shards for a trainer, or upload it to the Hugging Face Hub."""
    options = ExportOptions(
        format=format.lower(),
        compression=compression.lower(),
        shard_size=_amount("--shard-size", shard_size, _BYTE_UNITS, "256MB"),
        seed=seed,
        validation=validation,
        sequence_length=sequence_length,
        max_tokens=None
        if max_tokens is None
        else _amount("--max-tokens", max_tokens, _TOKEN_UNITS, "10B"),
        weights=_pairs("--weight", weights, str, float, "en=3"),
        max_epochs=max_epochs,
        upsample=_pairs("--upsample", upsample, int, int, "5=2"),
    )
    options.require_tokenizer_if_needed(tokenizer)
    if eos_token is not None and tokenizer is None:
        raise UsageError("--eos-token needs --tokenizer.")
    if options.format == "tfrecord":
        require("google_crc32c", "tokenize")
    require("pyspark", "local")
    from redpajama_spark.export import run
    from redpajama_spark.export.from_lake import corpus_of, lake_language
    from redpajama_spark.export.tokenizer import load_tokenizer
    from redpajama_spark.lake.versions import pinned

    job = open_job(lake, work_dir, config, assignments)
    with pinned(job.lake, release) as version, _progress(job.display) as on_progress:
        options = replace(
            options,
            languages=tuple(sorted({lake_language(job.lake, code) for code in _items(languages)})),
            weights=_pairs(
                "--weight", weights, lambda c: lake_language(job.lake, c), float, "en=3"
            ),
        )
        destination = _destination(out, options, job.lake, public, squash_history)
        loaded = None if tokenizer is None else load_tokenizer(tokenizer, eos_token)
        corpus = corpus_of(version, _items(snapshots), options, job.models)
        manifest, written = run.export(corpus, options, loaded, destination, on_progress)

    counts = {name: manifest[name] for name in manifest.keys() - {"lineage", "plan", "shards"}}
    result = {"out": destination.location, "version": version.name, **dict(sorted(counts.items()))}
    emit(result | {"shards": len(manifest["shards"]), "shards_written": written}, as_json, _render)


def _destination(
    out: str, options: ExportOptions, lake: "LakeStore", public: bool, squash_history: bool
) -> "Destination":
    from redpajama_spark.export.destination import Folder
    from redpajama_spark.export.hub import Hub
    from redpajama_spark.export.plan import folder_layout
    from redpajama_spark.fingerprints import fingerprint

    if not out.strip():
        raise UsageError("--out is empty. Give a folder, a URI, or hf://datasets/OWNER/NAME.")
    if out.lower().startswith("hf:"):
        if options.format != "parquet" or options.sequence_length:
            raise UsageError("The Hub takes --format parquet, without --sequence-length.")
        return Hub(out, lake.work("uploads", fingerprint(out.rstrip("/"))), public, squash_history)
    if public or squash_history:
        raise UsageError("--public and --squash-history need --out hf://datasets/OWNER/NAME.")
    return Folder(out, folder_layout(options.format))


def _items(given: list[str] | None) -> list[str]:
    """A flag may repeat, or hold a list with commas."""
    return [item.strip() for each in given or [] for item in each.split(",")]


def _pairs(
    flag: str,
    given: list[str] | None,
    key: Callable[[str], Key],
    value: Callable[[str], Value],
    example: str,
) -> dict[Key, Value]:
    pairs = {}
    for item in _items(given):
        left, _, right = item.partition("=")
        try:
            name, amount = key(left.strip()), value(right)
        except ValueError:
            raise UsageError(f"{flag} '{item}' must look like {example}.") from None
        if name in pairs:
            raise UsageError(f"{flag} gives {name} twice. Give it once.")
        pairs[name] = amount
    return pairs


def _amount(flag: str, given: str, units: Mapping[str, int], example: str) -> int:
    plain = given.lower().replace("_", "").strip()
    parts = re.fullmatch(r"(\d{1,18}(?:\.\d+)?(?:e\d\d?)?) *([a-z]*)", plain)
    if not parts or parts[2] not in units:
        raise UsageError(f"{flag} '{given}' must be a number, perhaps with a unit: {example}.")
    return int(Decimal(parts[1]) * units[parts[2]])


@contextmanager
def _progress(display: "Display") -> Iterator["OnProgress"]:
    from redpajama_spark.job.progress import Progress

    started = time.monotonic()

    def show(step: str, done: int, total: int) -> None:
        seconds = time.monotonic() - started
        display(Progress("export", step, "shards", done, total, 0, 0, 0, seconds, 0, None))

    try:
        yield show
    finally:
        display(None)


def _render(result: Mapping[str, Any]) -> Iterator[str]:
    columns = [name for name in ("documents", "tokens", "examples") if name in result]
    rows = [
        (split, *(totals[name] for name in columns), byte_size(totals["bytes"]))
        for split, totals in result["splits"].items()
    ]
    yield from table([("Split", *map(str.capitalize, columns), "Size"), *rows])
    if dropped := result.get("tokens_dropped"):
        yield f"{plural(dropped, 'token')} at the ends of shards filled no example."
    shards = f"{plural(result['shards'], 'shard')} of {result['format']}"
    if kept := result["shards"] - result["shards_written"]:
        shards += f" ({kept:,} there already)"
    yield f"Version {result['version']} is in {result['out']}, as {shards}."
