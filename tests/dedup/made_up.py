"""Signature rows with known relations, made without any text."""

import hashlib

import numpy as np
import pyarrow as pa

SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "text_hash": pa.binary(),
        "digest": pa.string(),
        "minhash": pa.binary(),
        "snapshot": pa.string(),
        "language": pa.string(),
    }
)
SPARK_SCHEMA = ", ".join(f"{field.name} {field.type}" for field in SCHEMA)


def fresh(random):
    return random.integers(2**32, size=128, dtype=np.uint32)


def changed(values, count, random):
    """Return a signature that differs from `values` in exactly `count` places."""
    result = values.copy()
    result[random.choice(128, count, replace=False)] = fresh(random)[:count]
    return result


def row(id, values=None, text=None, digest=None, snapshot="s", language="en"):
    """Rows with equal `text`, or with no text and equal values, are exact copies."""
    minhash = None if values is None else values.astype("<u4").tobytes()
    text_hash = hashlib.md5(minhash if text is None else text.encode()).digest()
    return id, text_hash, digest, minhash, snapshot, language


def table(rows):
    return pa.Table.from_pylist([dict(zip(SCHEMA.names, r, strict=True)) for r in rows], SCHEMA)


def clusters(duplicates):
    """Return the set of member ids for each cluster id."""
    found = {}
    for member in duplicates:
        found.setdefault(member["cluster_id"], set()).add(member["id"])
    return found
