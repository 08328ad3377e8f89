"""Run a Hugging Face tokenizer, whichever version of its library is installed."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from redpajama_spark.errors import require

Encoder = Callable[[list[str]], list[NDArray[Any]]]


def encoder(definition: str, as_model_input: bool) -> Encoder:
    """Load a tokenizer.json's content, on one thread: Spark already uses every core.

    With `as_model_input` the ids are those that transformers would give a model. Without it no
    special token is added, and one that a text spells is taken for plain text.
    """
    tokenizers = require("tokenizers", "tokenize")
    loaded = tokenizers.Tokenizer.from_str(definition)
    options = {"add_special_tokens": as_model_input}
    if not hasattr(loaded, "compile"):
        # Before tokenizers 1.0.
        os.environ["TOKENIZERS_PARALLELISM"] = "false"
        loaded.encode_special_tokens = not as_model_input
        encode = getattr(loaded, "encode_batch_fast", loaded.encode_batch)
        return lambda texts: [np.array(one.ids, int) for one in encode(texts, **options)]

    tokenizers.set_max_threads(1)
    compiled = loaded.compile()
    options["encode_special_tokens"] = not as_model_input
    return lambda texts: [
        np.from_dlpack(one.ids_dlpack) for one in compiled.encode_batch(texts, **options)
    ]
