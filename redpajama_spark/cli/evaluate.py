"""The `evaluate` command."""

import textwrap
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

import typer

from redpajama_spark.cli.diff import FirstSide, SampleFlag, SecondSide, sample_note
from redpajama_spark.cli.options import (
    ConfigFlag,
    JsonFlag,
    LakeFlag,
    SetFlag,
    SnapshotFlag,
    WorkDirFlag,
    open_job,
)
from redpajama_spark.text.terminal import byte_size, emit, plural, table

ReferenceFlag = Annotated[
    list[str],
    typer.Option("--reference", help="Good texts from outside: JSONL, Parquet, WET or .txt."),
]
WordsFlag = Annotated[
    int, typer.Option(min=1, max=5_000_000, help="Train each model on this many words at most.")
]
SeedFlag = Annotated[int, typer.Option(min=0, max=2**32, help="Chooses the draws.")]


def evaluate(
    a: FirstSide,
    b: SecondSide,
    lake: LakeFlag,
    references: ReferenceFlag,
    words: WordsFlag = 500_000,
    seed: SeedFlag = 0,
    sample: SampleFlag = None,
    snapshot: SnapshotFlag = None,
    config: ConfigFlag = None,
    assignments: SetFlag = None,
    work_dir: WorkDirFlag = None,
    as_json: JsonFlag = False,
) -> None:
    """Rank A and B by how well a small model trained on each predicts reference texts."""
    from redpajama_spark.report.corpora import opened
    from redpajama_spark.report.evaluate import evaluate as rank
    from redpajama_spark.report.selection import parse_share

    share = parse_share(sample)
    job = open_job(lake, work_dir, config, assignments, snapshot=snapshot)
    with opened(job, a, b) as sides:
        emit(rank(job, sides, references, words, seed, share), as_json, render_evaluation)


def render_evaluation(result: Mapping[str, Any]) -> Iterator[str]:
    sides, level = (result["a"], result["b"]), f"{result['confidence']:.0%} interval"
    yield from (f"{name}  {side['label']}" for name, side in zip("AB", sides, strict=True))
    yield ""
    shares = {
        "Training text that repeats": "duplicate_share",
        "Documents that had copies": "had_copies_share",
        "Documents in the top 10 domains": "top_domains_share",
    }
    yield from table(
        [
            ("", "A", "B"),
            ("Bits per byte (lower is better)", *(f"{s['bits_per_byte']:.4f}" for s in sides)),
            (f"  {level}", *("{:.4f} to {:.4f}".format(*s["interval"]) for s in sides)),
            *((key.title(), *(side[key] for side in sides)) for key in ("documents", "words")),
            *((label, *(f"{side[key]:.1%}" for side in sides)) for label, key in shares.items()),
        ]
    )
    yield from sample_note(result)
    yield ""
    better, difference = result["better"], result["difference"]
    verdict = "A tie" if better == "tie" else f"{better.upper()} is better"
    low, high = difference["interval"]
    yield (
        f"{verdict}. B - A is {difference['bits_per_byte']:+.4f} bits per byte "
        f"(paired {level} {low:+.4f} to {high:+.4f})."
    )
    yield ""
    reference = result["reference"]
    yield from textwrap.wrap(
        f"{result['models']} models a side, on {plural(result['words_per_model'], 'word')} each, "
        f"predicted {plural(reference['texts'], 'text')} ({byte_size(reference['bytes'])}). "
        + result["caveat"],
        width=100,
    )
