"""A transformer classifier in ONNX form, loaded once for a worker and run on batches by length."""

import json
import os
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from redpajama_spark.errors import UsageError, require
from redpajama_spark.models.store import ModelFile
from redpajama_spark.models.tokenizing import Encoder, encoder

_GPU, _CPU = "CUDAExecutionProvider", "CPUExecutionProvider"
# On one core, a larger batch only falls out of the processor's cache.
_BATCH_TOKENS = {_CPU: 1024, _GPU: 32_768}
# A text is padded to a multiple of this, so its score does not depend on its neighbours.
_LENGTH_STEP = 8
# Nearly every text fills the model's input within this many characters for each token.
_CHARS_FOR_A_TOKEN = 8
_INPUTS = ("input_ids", "attention_mask", "token_type_ids")


@dataclass(frozen=True)
class Transformer:
    model: ModelFile
    tokenizer: ModelFile
    max_tokens: int
    pad_id: int
    batch_tokens: int | None = None

    def logits(self, texts: pa.Array) -> NDArray[Any]:
        """Return a row for each text, of which there must be at least one."""
        session, documents = _session(self.model), self.token_ids(texts)
        types = {
            one.name: np.int32 if "int32" in one.type else np.int64 for one in session.get_inputs()
        }
        outputs = [one.name for one in session.get_outputs()]
        output = "logits" if "logits" in outputs else outputs[0]
        budget = self.batch_tokens or _BATCH_TOKENS.get(session.get_providers()[0], 1024)
        by_length = defaultdict(list)
        for row, ids in enumerate(documents):
            padded = -(-max(len(ids), 1) // _LENGTH_STEP) * _LENGTH_STEP
            by_length[min(padded, self.max_tokens)].append(row)
        order, parts = [], []
        for length, rows in by_length.items():
            size = max(1, budget // length) if "attention_mask" in types else 1
            for start in range(0, len(rows), size):
                some = [documents[row] for row in rows[start : start + size]]
                # A model without a mask would read the padding.
                given = self._padded(some, length if "attention_mask" in types else len(some[0]))
                feed = {name: given[name].astype(kind, copy=False) for name, kind in types.items()}
                parts.append(session.run([output], feed)[0])
            order += rows
        return np.concatenate(parts).astype(np.float64)[np.argsort(order)]

    def token_ids(self, texts: pa.Array) -> list[NDArray[Any]]:
        """The rest of a long text is not even tokenised."""
        encode, clip = (
            _encoder(self.tokenizer, self.max_tokens),
            self.max_tokens * _CHARS_FOR_A_TOKEN,
        )
        starts = pc.utf8_slice_codeunits(texts.fill_null(""), 0, clip).to_pylist()
        documents = encode(starts)
        for row, ids in enumerate(documents):
            if len(ids) < self.max_tokens and len(starts[row]) == clip:
                documents[row] = encode([texts[row].as_py()])[0]
        return documents

    def _padded(self, documents: list[NDArray[Any]], length: int) -> dict[str, NDArray[Any]]:
        mask = np.arange(length) < np.array(list(map(len, documents)))[:, None]
        ids = np.full(mask.shape, self.pad_id, np.int64)
        ids[mask] = np.concatenate(documents)
        return dict(zip(_INPUTS, (ids, mask, np.zeros_like(ids)), strict=True))


def runtime() -> Any:
    # Its wheels otherwise report to their maker over the network.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    return require("onnxruntime", "onnx")


def forget_models() -> None:
    """Free what the driver loaded only to check it."""
    _session.cache_clear()


@lru_cache(maxsize=8)
def _session(file: ModelFile) -> Any:
    onnx = runtime()
    options = onnx.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    providers = [name for name in (_GPU, _CPU) if name in onnx.get_available_providers()]
    path = str(file.local_path())
    try:
        session = onnx.InferenceSession(path, options, providers=providers)
    except Exception as error:
        raise UsageError(
            f"'{file.name}' cannot be loaded ({' '.join(str(error).split())[:300]}). It must be a "
            "whole ONNX model with its weights in the one file, which limits it to 2 GB."
        ) from error
    names = [one.name for one in session.get_inputs()]
    if "input_ids" not in names or not set(names) <= set(_INPUTS):
        raise UsageError(
            f"'{file.name}' takes {', '.join(names)}. Give a text classifier, which takes "
            f"{', '.join(_INPUTS)} or the first of them."
        )
    return session


@lru_cache(maxsize=8)
def _encoder(file: ModelFile, max_tokens: int) -> Encoder:
    require("tokenizers", "onnx")
    truncation = {"direction": "Right", "max_length": max_tokens, "strategy": "LongestFirst"}
    try:
        definition = json.loads(file.local_path().read_bytes())
        definition |= {"truncation": truncation | {"stride": 0}, "padding": None}
        return encoder(json.dumps(definition), as_model_input=True)
    except Exception as error:
        raise UsageError(f"'{file.name}' is not a tokenizer ({error}). Fetch it again.") from error
