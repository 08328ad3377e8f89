"""Writers of the flat token files that Megatron and nanotron map into memory."""

import struct
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from redpajama_spark.engine.tasks import Batches
from redpajama_spark.export.files import ShardFiles
from redpajama_spark.export.tokenizer import Tokenizer

_MEGATRON_CODES = {"uint16": 8, "int32": 4}


def token_type(format: str, tokenizer: Tokenizer) -> str | None:
    """Return the integer type in which a format stores this tokenizer's ids, if it stores them."""
    vocabulary = tokenizer.largest_id + 1
    return {
        # Megatron's own rule.
        "megatron": "uint16" if vocabulary < 65_500 else "int32",
        "nanotron": "uint16" if vocabulary <= 65_536 else "uint32",
        "parquet": "int32",
        "tfrecord": "int64",
    }.get(format)


def write_megatron(chunks: Batches, files: ShardFiles, stem: str, tokenizer: Tokenizer) -> None:
    dtype = np.dtype(token_type("megatron", tokenizer))
    lengths = _write_tokens(chunks, files, f"{stem}.bin", dtype)
    count = len(lengths)
    index = [
        b"MMIDIDX\0\0" + struct.pack("<QBQQ", 1, _MEGATRON_CODES[dtype.name], count, count + 1),
        lengths.astype("<i4").tobytes(),
        ((np.cumsum(lengths) - lengths) * dtype.itemsize).astype("<i8").tobytes(),
        np.arange(count + 1, dtype="<i8").tobytes(),
    ]
    files.write(f"{stem}.idx", b"".join(index))


def write_nanotron(chunks: Batches, files: ShardFiles, stem: str, tokenizer: Tokenizer) -> None:
    dtype = np.dtype(token_type("nanotron", tokenizer))
    ends = np.cumsum(_write_tokens(chunks, files, f"{stem}.ds", dtype))
    files.write(f"{stem}.ds.index", ends.astype("<u8").tobytes())
    metadata = f"{tokenizer.name}|{dtype.itemsize}\n{ends[-1]}\n{ends[-1]:,} tokens"
    files.write(f"{stem}.ds.metadata", metadata.encode())


def _write_tokens(
    chunks: Batches, files: ShardFiles, path: str, dtype: np.dtype[Any]
) -> NDArray[np.int64]:
    """Write all ids back to back, and return the length of each row."""
    lengths = []
    with files.create(path) as stream:
        for chunk in chunks:
            stream.write(chunk["input_ids"].flatten().to_numpy().astype(dtype.newbyteorder("<")))
            lengths.append(pc.list_value_length(chunk["input_ids"]).to_numpy())
    return np.concatenate(lengths, dtype=np.int64)
