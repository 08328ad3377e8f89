"""Scores from transformer classifiers, such as FineWeb-Edu's, through ONNX Runtime."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from redpajama_spark import storage
from redpajama_spark.config.own_scores import OnnxEntry
from redpajama_spark.errors import RedPajamaError, UsageError, did_you_mean, require
from redpajama_spark.models.cache import is_offline
from redpajama_spark.models.store import ModelFile, ModelStore
from redpajama_spark.models.transformer import Transformer, forget_models, runtime
from redpajama_spark.scores.column_scorer import ColumnScorer
from redpajama_spark.scores.columns import ScoreColumn
from redpajama_spark.scores.kind import Entry, Kind
from redpajama_spark.scores.value_types import nan_as_null

_USUAL_FILES = ("model.onnx", "onnx/model.onnx")
_USUAL_TOKENS = 512
_EXPORT = "`optimum-cli export onnx --task text-classification --model NAME FOLDER` makes one."


@dataclass(frozen=True)
class OnnxScorer(ColumnScorer):
    transformer: Transformer
    labels: tuple[str, ...]
    label: str | None
    is_multi_label: bool

    def depends_on(self) -> Any:
        model = self.transformer
        files = model.model.sha256, model.tokenizer.sha256
        return files, model.max_tokens, self.labels, self.label, self.is_multi_label

    def score(self, documents: pa.RecordBatch, language: str) -> Sequence[Any] | None:
        if not len(documents):
            return None
        logits = self.transformer.logits(documents["text"]).reshape(len(documents), -1)
        if len(self.labels) == 1:
            return [nan_as_null(pa.array(logits[:, 0]))]
        others = np.logaddexp(0, logits) if self.is_multi_label else _log_sum(logits)
        likeliest = logits.argmax(axis=1)
        scored = likeliest if self.label is None else self.labels.index(self.label)
        probabilities = np.exp(logits - others)[np.arange(len(logits)), scored]
        return [nan_as_null(pa.array(probabilities)), pa.array(self.labels).take(likeliest)]


def _log_sum(logits: Any) -> Any:
    return np.logaddexp.reduce(logits, axis=1, keepdims=True)


def _scorer(entry: Entry, store: ModelStore) -> OnnxScorer:
    given: OnnxEntry = entry.value
    notes = dict(entry.notes)
    if "labels" not in notes:
        entry.require_computing()
        runtime()
        notes = _described(given)
    elif entry.is_replaceable:
        # If the original has gone, the lake's copy is still there.
        with suppress(UsageError):
            notes = _described(given)
    model, tokenizer = (
        store.require_for(entry.setting, name, entry.is_replaceable) for name in notes["files"]
    )
    transformer = Transformer(
        model, tokenizer, notes["max_tokens"], notes["pad_id"], given.batch_tokens
    )
    if "labels" not in notes:
        names = notes.pop("names")
        notes["labels"] = [names.get(str(n), f"LABEL_{n}") for n in range(_classes(transformer))]
    labels = tuple(notes["labels"])
    if given.label is not None and given.label not in labels[: len(labels) * (len(labels) > 1)]:
        raise UsageError(
            f"{entry.setting}.label is '{given.label}'. Leave it out"
            + (f", or give one of {', '.join(labels[:20])}" * (len(labels) > 1))
            + f".{did_you_mean(given.label, labels)}"
        )
    entry.notes.update(notes)
    columns = tuple(
        ScoreColumn(f"{entry.name}_{part}", kind, entry.name, entry.setting, f"The model's {part}")
        for part, kind in [("score", pa.float64()), ("label", pa.string())][: len(labels)]
    )
    return OnnxScorer(columns, transformer, labels, given.label, notes["is_multi_label"])


def _described(given: OnnxEntry) -> dict[str, Any]:
    find = _finder(given.model)
    wanted = [given.file] if given.file else _USUAL_FILES
    model = next(filter(None, map(find, wanted)), None)
    if not model:
        raise UsageError(
            f"{given.model} has no {' or '.join(wanted)}. Name its ONNX file with `file`. If it "
            f"has none, {_EXPORT}"
        )
    if not (tokenizer := find("tokenizer.json")):
        raise UsageError(f"{given.model} has no tokenizer.json. Put the model's own beside it.")
    config, limits = (_read_json(find(name)) for name in ("config.json", "tokenizer_config.json"))
    most = min(
        int(limits.get("model_max_length") or 2**31), config.get("max_position_embeddings") or 2**31
    )
    if given.max_tokens and given.max_tokens > most:
        raise UsageError(f"{given.model} reads {most:,} tokens at most. Lower max_tokens.")
    return {
        "files": [model, tokenizer],
        "max_tokens": given.max_tokens or min(most, _USUAL_TOKENS),
        "pad_id": config.get("pad_token_id") or 0,
        "names": config.get("id2label") or {},
        "is_multi_label": config.get("problem_type") == "multi_label_classification",
    }


def _classes(transformer: Transformer) -> int:
    """Try the model on a text of full length, so that it cannot fail in the middle of a run."""
    file: ModelFile = transformer.model
    try:
        logits = transformer.logits(pa.array(["a " * transformer.max_tokens, "Hello there."]))
    except RedPajamaError:
        raise
    except Exception as error:
        raise UsageError(
            f"'{file.name}' does not give one row of scores for a text "
            f"({' '.join(str(error).split())[:200]}). It needs a classification head, and inputs "
            f"of any length up to max_tokens: {_EXPORT}"
        ) from error
    finally:
        forget_models()
    if logits.ndim > 2:
        raise UsageError(f"'{file.name}' has no classification head. {_EXPORT}")
    return int(logits[0].size)


def _finder(model: str) -> Callable[[str], str | None]:
    """Return a function that gives the path or URI of one of the model's files, if it has that."""
    if storage.exists(model):
        folder = storage.absolute(model)
        if folder.endswith(".onnx"):
            raise UsageError(f"{model} is a file. Give its folder as `model`, and it as `file`.")
        return lambda name: uri if storage.exists(uri := storage.join(folder, name)) else None
    if model.startswith((".", "/", "~")) or "://" in model:
        raise UsageError(f"There is no folder {model}. Give one, or a name on the Hub.")
    hub, errors = (require(name, "onnx") for name in ("huggingface_hub", "huggingface_hub.errors"))

    def download(name: str) -> str | None:
        with suppress(errors.EntryNotFoundError):
            return str(hub.hf_hub_download(model, name, local_files_only=is_offline()))
        return None

    try:
        hub.hf_hub_download(model, "config.json", local_files_only=is_offline())
    except Exception as error:
        why = "REDPAJAMA_SPARK_OFFLINE is set" if is_offline() else str(error).partition("\n")[0]
        raise UsageError(
            f"'{model}' is no folder, and could not be fetched from the Hub ({why}). Check the "
            "name, log in if the model is gated, or give a folder."
        ) from error
    return download


def _read_json(uri: str | None) -> dict[str, Any]:
    try:
        return dict(json.loads(storage.read_bytes(uri))) if uri else {}
    except (ValueError, TypeError) as error:
        raise UsageError(f"{uri} is not a JSON object ({error}). Fetch it again.") from error


KIND = Kind(_scorer, chooses_columns=True)
