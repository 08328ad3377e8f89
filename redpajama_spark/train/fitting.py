"""Fits a classifier, a DSIR model or perplexity cut-offs to samples of text. No Spark here."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from redpajama_spark import storage
from redpajama_spark.errors import UsageError
from redpajama_spark.models.fasttext.layout import LABEL_PREFIX
from redpajama_spark.models.store import ModelFile
from redpajama_spark.scores.classifiers import CRAWL_LABEL, as_one_line, classify
from redpajama_spark.scores.dsir import DsirModel, count_features
from redpajama_spark.scores.perplexity import perplexities
from redpajama_spark.train.sample import TextSample

if TYPE_CHECKING:
    from redpajama_spark.models.fasttext.classifier import Classifier

MIN_TEXTS = 10
_REFERENCE_LABEL = f"{LABEL_PREFIX}reference"
MAX_HELD_OUT = 5000
# A small sample is gone through more often, or the model would hardly leave its random start.
_UPDATES, _MIN_EPOCHS = 10_000, 5
_MAX_REPEATS = 5


@dataclass(frozen=True)
class Fit:
    reference_texts: int
    crawl_texts: int
    held_out: int
    """Texts of each kind that were set aside to measure `auc`, and not trained on."""
    auc: float


def fit_classifier(reference: TextSample, crawl: TextSample, out: str, seed: int) -> Fit:
    """Train fastText and save it at `out`. The smaller sample repeats, so both weigh the same."""
    held_out = _held_out(reference, crawl)
    sizes = len(reference) - held_out, len(crawl) - held_out
    count = min(max(sizes), _MAX_REPEATS * min(sizes))
    pairs = islice(
        zip(_forever(reference, held_out), _forever(crawl, held_out), strict=True), count
    )
    labelled = (
        one for pair in pairs for one in zip((_REFERENCE_LABEL, CRAWL_LABEL), pair, strict=True)
    )
    model = train_fasttext(labelled, 2 * count, out, seed)
    scores = [
        [
            one or 0.0
            for batch in sample.batches(0, held_out)
            for one in classify(model, batch, None)
        ]
        for sample in (reference, crawl)
    ]
    return Fit(min(sizes[0], count), min(sizes[1], count), held_out, auc(*scores))


def train_fasttext(
    examples: Iterable[tuple[str, str]], count: int, out: str, seed: int
) -> "Classifier":
    """Train on `count` pairs of a label and a text, and save the model at `out`."""
    import fasttext

    from redpajama_spark.models.fasttext.classifier import Classifier

    with tempfile.TemporaryDirectory() as folder:
        lines, saved = Path(folder, "lines.txt"), Path(folder, "model.bin")
        with lines.open("w", encoding="utf-8") as stream:
            for label, text in examples:
                # A page that quotes the prefix must not bring a label of its own.
                stream.write(f"{label} {as_one_line(text).replace(LABEL_PREFIX, '_label_')}\n")
        model = fasttext.train_supervised(
            str(lines),
            dim=10,
            lr=1.0,
            epoch=max(_UPDATES // count, _MIN_EPOCHS),
            minCount=2,
            seed=seed,
            thread=1,  # With more, no two runs give the same model.
            verbose=0,
        )
        model.save_model(str(saved))
        with saved.open("rb") as source, storage.create_file(out) as target:
            shutil.copyfileobj(source, target)
        del model  # The weights need not be in memory twice.
        return Classifier(saved.read_bytes(), out)


def fit_dsir(reference: TextSample, crawl: TextSample, out: str, seed: int = 0) -> Fit:
    """Count the features of both samples, and save the counts at `out`. Nothing is random."""
    held_out = _held_out(reference, crawl)
    model = DsirModel(*(count_features(sample.batches(held_out)) for sample in (reference, crawl)))
    storage.write_bytes(out, model.to_json())
    scores = [
        [weight for batch in sample.batches(0, held_out) for weight in model.importance(batch)[0]]
        for sample in (reference, crawl)
    ]
    return Fit(len(reference) - held_out, len(crawl) - held_out, held_out, auc(*scores))


# The kinds of score that `train` can fit a model for, by their key in `scores`.
FITTERS = {"classifiers": fit_classifier, "dsir": fit_dsir}


def fit_cutoffs(
    crawl: TextSample, tokenizer: ModelFile, model: ModelFile, percentiles: Sequence[float]
) -> list[float]:
    """Return the perplexities at `percentiles` of the sample; none if it has too few."""
    values = [v for batch in crawl.batches() for v in perplexities(batch, tokenizer, model) if v]
    if len(values) < MIN_TEXTS:
        return []
    return [round(float(value), 1) for value in np.percentile(values, percentiles)]


def auc(positives: Sequence[float], negatives: Sequence[float]) -> float:
    """Return the chance that a positive scores above a negative, with ties counting half."""
    ordered = np.sort(negatives)
    below, not_above = (np.searchsorted(ordered, positives, side) for side in ("left", "right"))
    return round(float((below + not_above).mean() / 2 / len(ordered)), 4)


def _held_out(reference: TextSample, crawl: TextSample) -> int:
    crawl.discard(reference)
    if len(crawl) < MIN_TEXTS:
        raise UsageError(
            f"The lake has {len(crawl)} distinct texts to train on besides the reference texts, "
            f"and at least {MIN_TEXTS} are needed. Ingest more, or widen --language or --snapshot."
        )
    return min(min(len(reference), len(crawl)) // 5, MAX_HELD_OUT)


def _forever(sample: TextSample, start: int) -> Iterator[str]:
    # itertools.cycle would keep every text in memory.
    while True:
        yield from sample.texts(start)
