"""`train`: fit a model to reference texts and a seeded sample of the lake. No table changes."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Literal

from pydantic import ValidationError

from redpajama_spark import storage
from redpajama_spark.config.language_codes import base_code
from redpajama_spark.config.models import ScoreSettings
from redpajama_spark.errors import UsageError, did_you_mean
from redpajama_spark.job.job import Job
from redpajama_spark.lake.pins import reading
from redpajama_spark.lake.schemas import DOCUMENTS, SCORES_PREFIX, SIGNALS
from redpajama_spark.lake.tables import one_of
from redpajama_spark.lake.views import shown_scores
from redpajama_spark.scores.perplexity import perplexity_models
from redpajama_spark.scores.registry import KINDS
from redpajama_spark.scores.value_types import type_name
from redpajama_spark.train.distilling import distil
from redpajama_spark.train.fitting import FITTERS, MIN_TEXTS, fit_cutoffs
from redpajama_spark.train.sample import TextSample, reference_texts

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


@dataclass(frozen=True)
class Sampling:
    texts: int
    seed: int
    languages: Sequence[str] = ()


def train_scorer(
    job: Job,
    kind: Literal["classifiers", "dsir"],
    name: str,
    references: Sequence[str],
    out: str,
    sampling: Sampling,
) -> dict[str, Any]:
    """Fit a classifier or a DSIR model, and return its settings entry and held-out score."""
    job.lake.require_readable()
    out = storage.absolute(out)
    entry = _checked_entry(kind, name, out, sampling.languages)
    texts = reference_texts(references, job.settings.crawl, job.settings.limits)
    with TextSample(texts, sampling.texts, sampling.seed) as reference:
        if len(reference) < MIN_TEXTS:
            raise UsageError(
                f"--reference has {len(reference)} distinct texts, and at least {MIN_TEXTS} are "
                "needed. Hundreds make a fair model."
            )
        with _sample(_documents(job, sampling.languages), sampling) as crawl:
            fit = FITTERS[kind](reference, crawl, out, sampling.seed)
    return {
        "model": out,
        **asdict(fit),
        "columns": [column.name for column in KINDS[f"scores.{kind}"].columns(name)],
        "settings": {"scores": {kind: {name: entry}}},
    }


def train_from_column(
    job: Job, column: str, name: str, out: str, sampling: Sampling
) -> dict[str, Any]:
    """Fit a classifier to a stored score, on the documents that have a value of it."""
    from pyspark.sql import functions as F

    lake, column, out = job.lake, column.strip().lower(), storage.absolute(out)
    lake.require_readable()
    entry = _checked_entry("classifiers", name, out, sampling.languages)
    scores = shown_scores(lake)
    table = next((table for table, held in scores.items() if column in held), SIGNALS.name)
    schema = lake.tables.definition(table).schema
    if column not in schema.names or not type_name(schema.field(column).type):
        known = [one for held in scores.values() for one in held]
        raise UsageError(
            f"--from {column}: give a stored score or signal with one value for a document."
            f"{did_you_mean(column, set(known) - {column})} "
            f"The scores are: {', '.join(known) or 'none'}."
        )
    if table == SCORES_PREFIX + name:
        raise UsageError(f"--name {name} is taken by the score to imitate. Give another.")
    kind = type_name(schema.field(column).type)
    usable = f"abs(`{column}`) < double('inf')" if kind == "double" else f"`{column}` IS NOT NULL"
    with reading(lake):
        values = lake.tables.read(table, snapshots=job.snapshots).where(usable)
        values = _in_languages(values, sampling.languages).select(
            "id", F.col(column).alias("value")
        )
        chosen = values.orderBy(F.xxhash64("id", F.lit(sampling.seed))).limit(sampling.texts)
        documents = lake.tables.read(DOCUMENTS.name, snapshots=job.snapshots)
        rows = documents.join(F.broadcast(chosen), "id").select("text", "value")
        pairs = map(tuple, rows.repartition(_parts(sampling)).toLocalIterator())
        with TextSample(pairs, sampling.texts, sampling.seed) as sample:
            fit = distil(sample, column, out, sampling.seed)
    columns = [one.name for one in KINDS["scores.classifiers"].columns(name)]
    return {
        "model": out,
        "column": column,
        **fit,
        "columns": columns + [f"{name}_label"] * (kind == "string"),
        "settings": {"scores": {"classifiers": {name: entry}}},
    }


def train_cutoffs(job: Job, sampling: Sampling, percentiles: Sequence[float]) -> dict[str, Any]:
    """Return cut-offs for the perplexity models in the settings, as a settings entry."""
    job.lake.require_readable()
    settings = job.settings.scores.perplexity
    languages = [base_code(code) for code in sampling.languages or settings.languages]
    if not languages:
        raise UsageError("Give --language, or set scores.perplexity.languages.")
    models = {code: perplexity_models(settings, code, job.models) for code in languages}
    cutoffs, sizes = {}, {}
    for code, files in models.items():
        with _sample(_documents(job, [code]), sampling) as crawl:
            cutoffs[code] = fit_cutoffs(crawl, *files, percentiles)
            sizes[code] = len(crawl)
    fitted = {code: values for code, values in cutoffs.items() if values}
    if not fitted:
        raise UsageError(
            f"The lake has fewer than {MIN_TEXTS} texts in {', '.join(languages)}. Ingest more."
        )
    entry = settings.model_dump(mode="json", exclude_defaults=True)
    entry["languages"] = list(dict.fromkeys([*settings.languages, *fitted]))
    entry["cutoffs"] = entry.get("cutoffs", {}) | fitted
    return {"texts": sizes, "cutoffs": fitted, "settings": {"scores": {"perplexity": entry}}}


def _checked_entry(kind: str, name: str, out: str, languages: Sequence[str]) -> dict[str, Any]:
    if os.path.isdir(out):
        raise UsageError(f"--out {out} is a folder. Give the name of a file.")
    entry: dict[str, Any] = {"model": out, **({"languages": list(languages)} if languages else {})}
    try:
        ScoreSettings.model_validate({kind: {name: entry}})
    except ValidationError as error:
        why = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise UsageError(f"Correct --name or --language: {why}.") from None
    return entry


def _documents(job: Job, languages: Sequence[str]) -> "DataFrame":
    return _in_languages(job.lake.tables.read(DOCUMENTS.name, snapshots=job.snapshots), languages)


def _in_languages(documents: "DataFrame", languages: Sequence[str]) -> "DataFrame":
    if not languages:
        return documents
    wanted = set(map(base_code, languages))
    stored = (row[0] for row in documents.select("language").distinct().collect())
    return documents.where(
        one_of("language", [code for code in stored if base_code(code) in wanted])
    )


def _sample(documents: "DataFrame", sampling: Sampling) -> TextSample:
    return TextSample(_sampled_texts(documents, sampling), sampling.texts, sampling.seed)


def _sampled_texts(documents: "DataFrame", sampling: Sampling) -> Iterator[str]:
    """The ids alone decide the sample, so no text outside it is sorted or shuffled."""
    from pyspark.sql import functions as F

    draw = F.xxhash64("id", F.lit(sampling.seed))
    drawn = documents.select(draw.alias("draw")).orderBy("draw").limit(sampling.texts)
    last = drawn.agg(F.max("draw")).collect()[0][0]
    if last is not None:
        chosen = documents.where(draw <= last).select("text")
        yield from (row[0] for row in chosen.repartition(_parts(sampling)).toLocalIterator())


def _parts(sampling: Sampling) -> int:
    # Few partitions, since fetching each is a job, and small ones, since each is held whole.
    return 1 + sampling.texts // 5000
