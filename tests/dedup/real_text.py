"""Pairs of real texts with a known Jaccard similarity, which is computed here, on strings."""

import bisect
import hashlib
import re

import numpy as np
import pyarrow as pa
from warcio import ArchiveIterator

from redpajama_spark.config.dedup import MinHashSettings
from redpajama_spark.signals.signatures import signatures
from redpajama_spark.text.buffers import utf8_buffers


def wet_texts(shared_data):
    texts = []
    for path in sorted((shared_data / "crawl").rglob("*.wet.gz")):
        with path.open("rb") as stream:
            records = (r for r in ArchiveIterator(stream) if r.rec_type == "conversion")
            texts += [record.content_stream().read().decode() for record in records]
    return texts


def passages(texts, unit, length):
    """Cut texts into lists of `length` matches of `unit`, of which no two share much."""
    seen, found = set(), []
    for text in texts:
        units = re.findall(unit, text.lower())
        for start in range(0, len(units) - length + 1, length):
            passage = units[start : start + length]
            if len(shingles(passage) - seen) > 0.9 * length:
                found.append(passage)
                seen |= shingles(passage)
    return found


def shingles(units):
    return set(zip(*(units[start:] for start in range(5)), strict=False))


def jaccard(these, those):
    these, those = shingles(these), shingles(those)
    return len(these & those) / len(these | those)


def near_copy(passage, similarity, filler, random):
    """Replace one stretch of `passage`: the longest that leaves it `similarity` or more alike."""
    place = random.random()

    def replaced(stretch):
        start = int(place * (len(passage) - stretch))
        return [*passage[:start], *filler[:stretch], *passage[start + stretch :]]

    stretches = range(len(passage) // 2)
    too_long = bisect.bisect(stretches, -similarity, key=lambda n: -jaccard(passage, replaced(n)))
    return replaced(too_long - 1)


def signature_rows(texts):
    """Return rows of `signatures` for a dict of id to text."""
    minhashes = signatures(utf8_buffers(pa.array(texts.values())), MinHashSettings()).to_pylist()
    return [
        (id, hashlib.md5(text.encode()).digest(), None, minhash, "s", "en")
        for (id, text), minhash in zip(texts.items(), minhashes, strict=True)
    ]


def invented(alphabet, length, seed, joiner=""):
    """Return text of random characters or words."""
    return joiner.join(np.random.default_rng(seed).choice(list(alphabet), length))
