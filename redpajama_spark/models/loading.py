"""Loads each model once per process. Spark reuses its Python workers, so tasks share them."""

from functools import cache
from typing import TYPE_CHECKING, Any

from redpajama_spark.errors import UsageError, require
from redpajama_spark.models.fasttext.layout import contents_of, read_layout
from redpajama_spark.models.store import ModelFile

if TYPE_CHECKING:
    from redpajama_spark.models.fasttext.classifier import Classifier


@cache
def fasttext_labels(file: ModelFile) -> tuple[str, ...]:
    """Return a classifier's labels, after checking that its file is whole."""
    return read_layout(contents_of(file.local_path()), file.name).labels


@cache
def fasttext_model(file: ModelFile) -> "Classifier":
    # Numba is slow to import, and the driver seldom needs it.
    from redpajama_spark.models.fasttext.classifier import Classifier

    return Classifier(contents_of(file.local_path()), file.name)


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
