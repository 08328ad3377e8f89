"""RedPajama-V2's published layout: its paths, ids, signal keys and MinHash bands."""

import hashlib
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from redpajama_spark.scores.columns import REDPAJAMA_SCORE_COLUMNS
from redpajama_spark.signals.registry import SIGNALS

# A key is `{snapshot}/{shard}/{language}_{bucket}`, such as `2023-06/0000/en_head`.
PATHS = {
    "documents": "documents/{key}.json.gz",
    "quality_signals": "quality_signals/{key}.signals.json.gz",
    "minhash": "minhash/{key}.minhash.parquet",
    "duplicates": "duplicates/{key}.duplicates.parquet",
}
BUCKETS = ("head", "middle", "tail")
"""By the value of `ccnet_bucket`. Without one, the bucket is `all`."""

MODEL_FREE_SIGNALS = tuple(signal for signal in SIGNALS if signal.name.startswith("rps_"))
SIGNAL_KEYS = (
    *(column.name for column in REDPAJAMA_SCORE_COLUMNS),
    *(signal.name for signal in MODEL_FREE_SIGNALS),
)
_LINE_KEYS = {signal.name for signal in MODEL_FREE_SIGNALS if signal.per_line}
_INTEGER_KEYS = {"rps_doc_word_count", "rps_doc_ut1_blacklist", "rps_lines_num_words"}

WHOLE_SIGNATURE = "signature_sim1.0"
BANDINGS = {
    WHOLE_SIGNATURE: (1, 128),
    "signature_sim0.9": (5, 25),
    "signature_sim0.8": (9, 13),
    "signature_sim0.7": (14, 9),
}


def lake_snapshot(published: str) -> str:
    return f"CC-MAIN-{published}" if re.fullmatch(r"\d{4}-\d\d", published) else published


def published_snapshot(snapshot: str) -> str:
    return snapshot.removeprefix("CC-MAIN-")


def document_id(key: str, row: int) -> str:
    """Return the id of a documents file's line, counted from 0."""
    return f"{key}.json.gz/{row}"


def id_int(document_id: str) -> int:
    """Return the id as an unsigned 64-bit number."""
    return int.from_bytes(hashlib.sha1(document_id.encode()).digest()[:8], "little")


def to_spans(row: Mapping[str, Any]) -> dict[str, list[list[Any]]]:
    """Return all 45 keys as lists of [start, end, score]; null for a column that `row` lacks.

    `row` also has `doc_chars` and `line_ends`.
    """
    ends = row["line_ends"] or [0]
    lines = list(zip([0, *ends], ends, strict=False))
    whole = [(0, row["doc_chars"])]
    spans = {}
    for key in SIGNAL_KEYS:
        kind, value = int if key in _INTEGER_KEYS else float, row.get(key)
        places, scores = (lines, value or []) if key in _LINE_KEYS else (whole, [value])
        spans[key] = [
            [start, end, None if score is None else kind(score)]
            for (start, end), score in zip(places, scores, strict=False)
        ]
    return spans


def from_spans(spans: Mapping[str, list[list[Any]]], text: str) -> dict[str, Any]:
    """Return the values of the keys that `spans` has. A ValueError if it is not about `text`."""
    lines = text.count("\n") + (not text.endswith("\n"))
    values: dict[str, Any] = {}
    for key in SIGNAL_KEYS:
        entries = spans.get(key)
        if not entries:
            continue
        if entries[-1][1] != len(text) or len(entries) != (lines if key in _LINE_KEYS else 1):
            raise ValueError(f"the offsets of {key} do not fit the text")
        scores = [entry[2] for entry in entries]
        values[key] = scores if key in _LINE_KEYS else scores[0]
    return values


def from_band(whole: list[bytes] | None) -> bytes | None:
    """Return the stored signature for a value of the column WHOLE_SIGNATURE."""
    if whole and list(map(len, whole)) != [4 * 128]:
        raise ValueError(f"{WHOLE_SIGNATURE} is not one band of 128 values")
    return _swap_byte_order(whole[0]) if whole else None


def to_bands(signature: bytes | None) -> dict[str, list[bytes] | None]:
    """Cut a stored signature into the four published columns, whose values are big-endian."""
    if signature is None:
        return dict.fromkeys(BANDINGS)
    swapped = _swap_byte_order(signature)
    return {
        column: [swapped[4 * rows * band : 4 * rows * (band + 1)] for band in range(bands)]
        for column, (bands, rows) in BANDINGS.items()
    }


def _swap_byte_order(signature: bytes) -> bytes:
    return np.frombuffer(signature, np.uint32).byteswap().tobytes()


MINHASH_SCHEMA = pa.schema(
    [("shard_id", pa.string()), ("id", pa.string()), ("id_int", pa.uint64())]
    + [(column, pa.list_(pa.binary())) for column in BANDINGS]
)
