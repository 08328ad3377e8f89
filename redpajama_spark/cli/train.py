"""`train classifier`, `train dsir` and `train cutoffs`."""

import json
import shlex
from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any, Literal

import typer

from redpajama_spark.cli.options import (
    ConfigFlag,
    JsonFlag,
    LakeFlag,
    SetFlag,
    SnapshotFlag,
    WorkDirFlag,
    open_job,
)
from redpajama_spark.errors import UsageError
from redpajama_spark.text.terminal import emit, plural

train = typer.Typer(
    help="Fit a classifier, a DSIR model or perplexity cut-offs to your own data.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

ReferenceFlag = Annotated[
    list[str],
    typer.Option("--reference", help="Texts of the kind you want: JSONL, Parquet, WET or .txt."),
]
NameFlag = Annotated[str, typer.Option(help="The entry's name, which names its column too.")]
OutFlag = Annotated[str | None, typer.Option(help="The model's file. Default: here, by --name.")]
LanguageFlag = Annotated[
    list[str] | None, typer.Option("--language", help="Sample and score only this language.")
]
TextsFlag = Annotated[int, typer.Option(min=10, max=2_000_000, help="Most texts in a sample.")]
SeedFlag = Annotated[int, typer.Option(min=0, max=2**31 - 1, help="Chooses the samples.")]


def _scorer_command(kind: Literal["classifiers", "dsir"], suffix: str) -> Callable[..., None]:
    def command(
        references: ReferenceFlag,
        lake: LakeFlag,
        name: NameFlag = "reference",
        out: OutFlag = None,
        languages: LanguageFlag = None,
        texts: TextsFlag = 75_000,
        seed: SeedFlag = 0,
        snapshot: SnapshotFlag = None,
        config: ConfigFlag = None,
        assignments: SetFlag = None,
        work_dir: WorkDirFlag = None,
        as_json: JsonFlag = False,
    ) -> None:
        from redpajama_spark.train.run import Sampling, train_scorer

        job = open_job(lake, work_dir, config, assignments, snapshot=snapshot)
        sampling = Sampling(texts, seed, _codes(languages))
        result = train_scorer(job, kind, name, references, out or name + suffix, sampling)
        emit(result, as_json, _render_scorer)

    return command


train.command("classifier", help="Train fastText to tell reference texts from the lake's.")(
    _scorer_command("classifiers", ".model.bin")
)
train.command("dsir", help="Count the word features of reference texts and of the lake's.")(
    _scorer_command("dsir", ".dsir.json")
)


@train.command()
def cutoffs(
    lake: LakeFlag,
    languages: LanguageFlag = None,
    head: Annotated[float, typer.Option(help="The percentile at which the head ends.")] = 30,
    middle: Annotated[float, typer.Option(help="The percentile at which the middle ends.")] = 60,
    texts: TextsFlag = 10_000,
    seed: SeedFlag = 0,
    snapshot: SnapshotFlag = None,
    config: ConfigFlag = None,
    assignments: SetFlag = None,
    work_dir: WorkDirFlag = None,
    as_json: JsonFlag = False,
) -> None:
    """Find the perplexities that divide the lake into head, middle and tail."""
    from redpajama_spark.train.run import Sampling, train_cutoffs

    if not 0 <= head <= middle <= 100:
        raise UsageError(
            f"--head is {head} and --middle is {middle}: give 0 ≤ head ≤ middle ≤ 100."
        )
    job = open_job(lake, work_dir, config, assignments, snapshot=snapshot)
    result = train_cutoffs(job, Sampling(texts, seed, _codes(languages)), (head, middle))
    emit(result, as_json, _render_cutoffs)


def _codes(languages: list[str] | None) -> list[str]:
    return " ".join(languages or ()).replace(",", " ").split()


def _render_scorer(result: Mapping[str, Any]) -> Iterator[str]:
    reference = plural(result["reference_texts"], "reference text")
    yield f"# Trained on {reference} and {result['crawl_texts']:,} from the lake."
    yield f"# Held-out AUC: {result['auc']:.3f}, on {result['held_out']:,} more texts of each kind."
    yield f"# The entry below gives recipes {' and '.join(result['columns'])}."
    yield from _render_settings(result["settings"])


def _render_cutoffs(result: Mapping[str, Any]) -> Iterator[str]:
    for code, texts in result["texts"].items():
        verdict = "" if code in result["cutoffs"] else ", too few for cut-offs"
        yield f"# {code}: {plural(texts, 'text')}{verdict}"
    yield from _render_settings(result["settings"])


def _render_settings(settings: Mapping[str, Any]) -> Iterator[str]:
    """All that is printed is valid YAML, so it can be saved as a settings file."""
    import yaml

    [(group, entry)] = settings["scores"].items()
    assignment = shlex.quote(f"scores.{group}={json.dumps(entry)}")
    yield f"# Add it to your settings file, or give annotate or run: --set {assignment}"
    yield yaml.safe_dump(settings, sort_keys=False, default_flow_style=None, width=1000).rstrip()
