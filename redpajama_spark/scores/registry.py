"""Turns settings into scorers, and finds every model that they need before any work starts."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING

from redpajama_spark.config.models import (
    ClassifierEntry,
    ModelEntry,
    PerplexitySettings,
    ScoreSettings,
)
from redpajama_spark.errors import UsageError, require
from redpajama_spark.models.catalog import CCNET_CUTOFFS
from redpajama_spark.models.store import ModelFile, ModelStore
from redpajama_spark.scores import columns as score_columns
from redpajama_spark.scores.ccnet_fields import CCNetScorer
from redpajama_spark.scores.classifiers import ClassifierScorer
from redpajama_spark.scores.dsir import DsirScorer
from redpajama_spark.scores.lists import list_scorers
from redpajama_spark.scores.perplexity import PerplexityScorer
from redpajama_spark.scores.scorer import Scorer
from redpajama_spark.scores.ut1 import Ut1Scorer

if TYPE_CHECKING:
    from redpajama_spark.config.settings import Settings

log = logging.getLogger(__name__)

_Builder = Callable[[ModelStore], Scorer | None]


def scorers(settings: "Settings", store: ModelStore) -> list[Scorer]:
    """Return a scorer for each `scores_<name>` table that the settings ask for."""
    found = [*model_scorers(settings.scores, store), *list_scorers(settings, store)]
    if settings.ccnet.enabled:
        found.insert(0, CCNetScorer(score_columns.CCNET_COLUMNS))
    _refuse_clashes(found)
    return found


def model_scorers(settings: ScoreSettings, store: ModelStore) -> list[Scorer]:
    """Return the scorers that need a model, or one error that names every unusable model."""
    found, problems = [], []
    for off_switch, build in _builders(settings):
        try:
            found.append(build(store))
        except UsageError as error:
            problems.append(f"{error} To do without it: --set {off_switch}=null")
    if problems:
        raise UsageError("\n".join(problems))
    _warn_absent(tuple(name for name in settings.file_names() if not store.find(name)))
    return [scorer for scorer in found if scorer]


@cache
def _warn_absent(names: tuple[str, ...]) -> None:
    if names:
        log.warning(
            "No scores from these optional models, which `train` can make: %s", ", ".join(names)
        )


def _builders(settings: ScoreSettings) -> Iterator[tuple[str, _Builder]]:
    if settings.perplexity.languages:
        yield "scores.perplexity", partial(_perplexity, settings.perplexity)
    if settings.ut1:
        yield "scores.ut1", partial(_ut1, settings.ut1)
    for name, classifier in settings.classifiers.items():
        yield f"scores.classifiers.{name}", partial(_classifier, name, classifier)
    for name, entry in settings.dsir.items():
        yield f"scores.dsir.{name}", partial(_dsir, name, entry)


def perplexity_models(
    settings: PerplexitySettings, language: str, store: ModelStore
) -> tuple[ModelFile, ModelFile]:
    """Return a language's SentencePiece model and its KenLM model."""
    # Before gigabytes are downloaded for libraries that are not there.
    require("sentencepiece", "perplexity")
    require("kenlm", "perplexity")
    tokenizer, model = settings.file_names(language)
    return store.require(tokenizer), store.require(model)


def _perplexity(settings: PerplexitySettings, store: ModelStore) -> Scorer:
    tokenizers, models, cutoffs = {}, {}, {}
    for code in settings.languages:
        tokenizers[code], models[code] = perplexity_models(settings, code, store)
        if code in settings.cutoffs:
            cutoffs[code] = settings.cutoffs[code]
        elif code in CCNET_CUTOFFS and models[code].name == f"ccnet/{code}.arpa.bin":
            cutoffs[code] = float(CCNET_CUTOFFS[code][0]), float(CCNET_CUTOFFS[code][1])
        else:
            log.warning("ccnet_bucket is null for '%s' until `train cutoffs` fits cut-offs.", code)
    return PerplexityScorer(score_columns.PERPLEXITY_COLUMNS, tokenizers, models, cutoffs)


def _ut1(archive: str, store: ModelStore) -> Scorer:
    return Ut1Scorer(score_columns.UT1_COLUMNS, store.require(archive))


def _classifier(name: str, entry: ClassifierEntry, store: ModelStore) -> Scorer | None:
    models = _models(entry, store)
    columns = score_columns.classifier_columns(name)
    return ClassifierScorer(columns, models, entry.label) if models else None


def _dsir(name: str, entry: ModelEntry, store: ModelStore) -> Scorer | None:
    models = _models(entry, store)
    return DsirScorer(score_columns.dsir_columns(name), models) if models else None


def _models(entry: ModelEntry, store: ModelStore) -> dict[str, ModelFile]:
    resolve = store.find if entry.optional else store.require
    return {code: file for code, name in entry.file_names().items() if (file := resolve(name))}


def _refuse_clashes(found: Sequence[Scorer]) -> None:
    tables = [f"table scores_{scorer.name}" for scorer in found]
    columns = [f"column {column}" for scorer in found for column in scorer.schema.names]
    for name, count in Counter(tables + columns).items():
        if count > 1:
            raise UsageError(f"Two entries in the settings would fill the {name}. Rename one.")
