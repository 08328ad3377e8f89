"""Loads or compiles the kernels without a model file. Their types are the same for every model."""

import struct

import pyarrow as pa

from redpajama_spark.models.fasttext.classifier import Classifier
from redpajama_spark.models.fasttext.layout import HEADER, MAGIC, SUPERVISED, Header, Loss


def classify_sample() -> None:
    for loss in (Loss.HIERARCHICAL_SOFTMAX, Loss.SOFTMAX):
        Classifier(_smallest_model(loss), "warm-up").likeliest(pa.array(["A text."]))


def _smallest_model(loss: Loss) -> bytes:
    header = Header(
        MAGIC, version=12, dim=1, word_ngrams=1, loss=loss, model=SUPERVISED, buckets=0,
        minn=0, maxn=0, entries=2, words=1, labels=1, kept_buckets=-1,
    )  # fmt: skip
    word, label = (b"%d\0" % kind + struct.pack("<qb", 1, kind) for kind in (0, 1))
    matrix = struct.pack("<?2qf", False, 1, 1, 0.0)
    return HEADER.pack(*header) + word + label + matrix + matrix
