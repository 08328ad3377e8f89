"""Loads each model once per process. Spark reuses its Python workers, so tasks share them."""

import mmap
import struct
from functools import cache
from typing import Any

from redpajama_spark.errors import UsageError, require
from redpajama_spark.models.store import ModelFile

LABEL_PREFIX = "__label__"
_FASTTEXT_MAGIC = 793712314
# Magic, version, 12 settings and a sampling rate; entries, words, labels, tokens, pruned n-grams.
_FASTTEXT_HEADER = struct.Struct("<2i12id3i2q")


@cache
def fasttext_labels(file: ModelFile) -> tuple[str, ...]:
    """Return a classifier's labels, after checking that its file is whole.

    This reads the vocabulary only, so the driver never holds gigabytes of weights. fastText
    itself loads some truncated files without complaint, and never returns from others.
    """
    try:
        with file.local_path().open("rb") as stream:
            return _read_labels(stream)
    except (ValueError, struct.error) as error:
        raise UsageError(
            f"'{file.name}' is not a whole fastText classifier. Fetch or train it again."
        ) from error


def _read_labels(stream: Any) -> tuple[str, ...]:
    with mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
        magic, *_, entries, words, labels, _, pruned = _FASTTEXT_HEADER.unpack_from(data)
        if magic != _FASTTEXT_MAGIC or labels < 1:
            raise ValueError("no classifier")
        at, names = _FASTTEXT_HEADER.size, []
        for entry in range(entries):
            end = data.find(b"\0", at)
            if end < 0:
                raise ValueError("vocabulary cut short")
            if entry >= words:
                names.append(data[at:end].decode())
            at = end + 10  # The terminator, a count and a type.
        at += 8 * max(pruned, 0)
        quantized_input = data[at : at + 1] == b"\1"
        at = _skip_matrix(data, at + 1, quantized_input)
        at = _skip_matrix(data, at + 1, quantized_input and data[at : at + 1] == b"\1")
        if at > len(data):
            raise ValueError("weights cut short")
    return tuple(names)


def _skip_matrix(data: Any, at: int, quantized: bool) -> int:
    if not quantized:
        rows, columns = struct.unpack_from("<2q", data, at)
        return int(at + 16 + 4 * rows * columns)
    has_norms, rows, _, code_bytes = struct.unpack_from("<?2qi", data, at)
    at += 21 + code_bytes
    for skipped in (0, rows)[: 1 + has_norms]:
        (dimension,) = struct.unpack_from("<i", data, at + skipped)
        at += skipped + 16 + 4 * 256 * dimension
    return int(at)


@cache
def fasttext_model(file: ModelFile) -> Any:
    import fasttext

    return fasttext.load_model(str(file.local_path()))


@cache
def sentencepiece_model(file: ModelFile) -> Any:
    sentencepiece = require("sentencepiece", "perplexity")
    try:
        return sentencepiece.SentencePieceProcessor(model_file=str(file.local_path()))
    except (OSError, RuntimeError) as error:
        raise UsageError(
            f"'{file.name}' is not a SentencePiece model. Fetch or train it again."
        ) from error


@cache
def kenlm_model(file: ModelFile) -> Any:
    """Map a binary model lazily, so that all workers of a machine share one copy."""
    kenlm = require("kenlm", "perplexity")
    config = kenlm.Config()
    config.load_method = kenlm.LoadMethod.LAZY
    config.show_progress = False
    config.arpa_complain = kenlm.ARPALoadComplain.NONE
    try:
        return kenlm.Model(str(file.local_path()), config)
    except (OSError, UnicodeDecodeError) as error:
        raise UsageError(
            f"'{file.name}' is not a whole KenLM model. Fetch or build it again."
        ) from error
