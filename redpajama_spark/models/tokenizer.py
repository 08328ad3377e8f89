"""A tokenizer that the driver loads once and ships to the executors."""

import hashlib
import json
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from redpajama_spark import storage
from redpajama_spark.decoding import decode_typed
from redpajama_spark.errors import UsageError, require
from redpajama_spark.models.cache import is_offline
from redpajama_spark.models.tokenizing import Encoder, encoder

_MAX_FILE_BYTES = 256 << 20
_Files = Callable[[str], str | None]


@dataclass(frozen=True)
class Tokenizer:
    name: str
    sha256: str
    eos_token: str
    eos_id: int
    largest_id: int
    definition: str = field(repr=False, compare=False)
    # A special token's id -> the ids of its characters, which replace it when a text spells it.
    spellings: dict[int, list[int]] = field(repr=False, compare=False)
    # What to hand to transformers' `from_pretrained`, and whether that can load it.
    pretrained_name: str = field(compare=False)
    is_pretrained: bool = field(compare=False)

    def describe(self, token_type: Callable[[int], str] | None) -> dict[str, Any]:
        """Return a manifest's entry. `token_type` is that of the export's format."""
        names = ("name", "sha256", "eos_token", "eos_id", "largest_id")
        dtype = token_type and token_type(self.largest_id + 1)
        return {name: getattr(self, name) for name in names} | {"dtype": dtype}

    def encode(self, texts: pa.Array) -> pa.ListArray:
        """Return each text's ids, as int32, with the end token last and no other special token."""
        documents = _encoder(self)(texts.to_pylist())
        ids, ends = _joined(documents, self.eos_id)
        # Unigram and word-level models have special tokens in their own vocabulary too.
        wanted = list(self.spellings)
        # Special tokens are mostly numbered together, and comparing is quicker than looking up.
        may_be_special = (ids >= min(wanted, default=1)) & (ids <= max(wanted, default=0))
        may_be_special[ends[1:] - 1] = False
        places = np.flatnonzero(may_be_special)
        if len(special := places[np.isin(ids[places], wanted)]):
            for row in np.unique(np.searchsorted(ends, special, "right") - 1):
                documents[row] = np.array(
                    [part for id in documents[row] for part in self.spellings.get(id, [id])], int
                )
            ids, ends = _joined(documents, self.eos_id)
        return pa.ListArray.from_arrays(ends, ids)


def load_tokenizer(name: str, eos_token: str | None = None, only_counts: bool = False) -> Tokenizer:
    """Load a tokenizer.json, a folder that holds one, or a model's tokenizer from the Hub.

    With `only_counts` any special token will do for the end token, as no id is kept.
    """
    uri, find = locate_tokenizer(name, "--tokenizer")
    definition = _read_json(uri)
    loaded = _parse(definition, uri)
    vocabulary: dict[str, int] = loaded.get_vocab()
    eos_token = eos_token or _configured_end_token(find, vocabulary)
    if eos_token is None and only_counts:
        special_tokens = (one["content"] for one in definition.get("added_tokens") or [])
        eos_token = next(special_tokens, max(vocabulary, key=vocabulary.__getitem__))
    if eos_token is None:
        raise UsageError(
            f"{name} has no tokenizer_config.json or config.json that names its end-of-text "
            "token. Name it with --eos-token, such as --eos-token '</s>'."
        )
    if eos_token not in vocabulary:
        raise UsageError(f"{name} has no token {eos_token!r}. Name the end token with --eos-token.")

    added = definition.get("added_tokens") or []
    for token in added:
        token["special"] = token.get("special") or token["content"] == eos_token
    special = {eos_token, *(token["content"] for token in added if token["special"])}
    model = definition["model"]
    unknown = vocabulary.get(model.get("unk_token"), model.get("unk_id"))
    spellings = {
        vocabulary[token]: [id for c in token if (id := vocabulary.get(c, unknown)) is not None]
        for token in special
        if len(token) > 1 and vocabulary[token] != unknown
    }
    # Never truncate or pad, and turn dropout off so that a text always gives the same ids.
    definition |= {"truncation": None, "padding": None}
    if model.get("dropout"):
        model["dropout"] = None
    pretrained_name, is_pretrained = _as_pretrained(name, uri, find)
    return Tokenizer(
        name=name,
        sha256=hashlib.sha256(storage.read_bytes(uri)).hexdigest(),
        eos_token=eos_token,
        eos_id=vocabulary[eos_token],
        largest_id=max(vocabulary.values()),
        definition=json.dumps(definition),
        spellings=spellings,
        pretrained_name=pretrained_name,
        is_pretrained=is_pretrained,
    )


def _as_pretrained(name: str, uri: str, find: _Files) -> tuple[str, bool]:
    """transformers takes a Hub name or a local folder, and finds the files by their usual names."""
    if not storage.exists(name):
        return name, True
    folder, _, file = uri.rpartition("/")
    is_configured = bool(find("tokenizer_config.json") or find("config.json"))
    is_loadable = storage.is_local(uri) and file == "tokenizer.json" and is_configured
    return folder if storage.absolute(name) == uri else name, is_loadable


def locate_tokenizer(name: str, setting: str) -> tuple[str, _Files]:
    """Return the URI of tokenizer.json, and a function that finds the files beside it."""
    uri, find = _locate(name, setting)
    if uri is None:
        raise UsageError(f"{setting} {name} has no tokenizer.json. Give one that has.")
    return uri, find


def _locate(name: str, setting: str) -> tuple[str | None, _Files]:
    if storage.exists(name):
        uri = storage.absolute(name)
        files, path = storage.filesystem(uri)
        is_folder = files.isdir(path)
        folder = uri if is_folder else uri.rpartition("/")[0]

        def beside(file: str) -> str | None:
            found = storage.join(folder, file)
            return found if storage.exists(found) else None

        return beside("tokenizer.json") if is_folder else uri, beside
    if name.lower().endswith(".json") or name.startswith((".", "/", "~")) or "://" in name:
        raise UsageError(f"{setting} {name} does not exist. Give a tokenizer.json or a Hub name.")

    hub = require("huggingface_hub", "tokenize")
    errors = require("huggingface_hub.errors", "tokenize")

    def download(file: str) -> str | None:
        try:
            return str(hub.hf_hub_download(name, file, local_files_only=is_offline()))
        except errors.EntryNotFoundError as error:
            # This is also how the client says that it is offline and has no copy.
            if file != "tokenizer.json":
                return None
            raise _not_on_the_hub(name, setting, error) from error
        except Exception as error:
            raise _not_on_the_hub(name, setting, error) from error

    return download("tokenizer.json"), download


def _not_on_the_hub(name: str, setting: str, error: Exception) -> UsageError:
    reason = "REDPAJAMA_SPARK_OFFLINE is set" if is_offline() else str(error).partition("\n")[0]
    return UsageError(
        f"{setting} {name} is no file, and its tokenizer.json could not be fetched from the Hub "
        f"({reason}). Check the name, log in if the model is gated, or give a tokenizer.json."
    )


def _read_json(uri: str) -> dict[str, Any]:
    with storage.open_file(uri) as stream:
        if stream.seek(0, os.SEEK_END) > _MAX_FILE_BYTES:
            raise UsageError(f"{uri} is over 256 MiB, too large for a tokenizer's file.")
    try:
        content = json.loads(decode_typed(storage.read_bytes(uri)))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{uri} is not JSON ({error}). Give the tokenizer's own file.") from error
    if not isinstance(content, dict):
        raise UsageError(f"{uri} is not a JSON object. Give the tokenizer's own file.")
    return content


def _parse(definition: dict[str, Any], uri: str) -> Any:
    tokenizers = require("tokenizers", "tokenize")
    try:
        loaded = tokenizers.Tokenizer.from_str(json.dumps(definition))
        return loaded.compile() if hasattr(loaded, "compile") else loaded
    except Exception as error:
        raise UsageError(f"{uri} is not a tokenizer ({error}). Give a tokenizer.json.") from error


def _configured_end_token(find: _Files, vocabulary: dict[str, int]) -> str | None:
    if uri := find("tokenizer_config.json"):
        token = _read_json(uri).get("eos_token")
        if token := token.get("content") if isinstance(token, dict) else token:
            return str(token)
    if uri := find("config.json"):
        ids = _read_json(uri).get("eos_token_id")
        # Chat models list their end of text first, then their ends of turn.
        wanted = ids[0] if isinstance(ids, list) and ids else ids
        return next((token for token, id in vocabulary.items() if id == wanted), None)
    return None


@lru_cache(maxsize=1)
def _encoder(tokenizer: Tokenizer) -> Encoder:
    return encoder(tokenizer.definition, as_model_input=False)


def _joined(documents: list[NDArray[Any]], eos_id: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return all ids with an end token after each document, and the documents' offsets."""
    end = np.array([eos_id], np.int32)
    parts = [part for document in documents for part in (document, end)]
    offsets = np.cumsum([0, *(len(document) + 1 for document in documents)], dtype=np.int32)
    return np.concatenate(parts or [end[:0]], dtype=np.int32), offsets
