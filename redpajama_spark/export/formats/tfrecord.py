"""TFRecord files of `tf.train.Example`, written without TensorFlow."""

import struct

import numpy as np
import pyarrow as pa

from redpajama_spark.engine.tasks import Batches
from redpajama_spark.errors import require
from redpajama_spark.export.files import Shard
from redpajama_spark.export.formats.registry import Format

# Field numbers in TensorFlow's feature.proto.
_BYTES_LIST, _INT64_LIST = 1, 3
_CRC32C = "google_crc32c", "tokenize"


def _write(chunks: Batches, shard: Shard) -> None:
    """Write `id` and `input_ids`, or `id` and `text` if there are no tokens."""
    crc32c = require(*_CRC32C).value

    def checked(content: bytes) -> bytes:
        crc = crc32c(content)
        return content + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)

    with shard.create(f"{shard.stem}.tfrecord") as stream:
        for chunk in chunks:
            present = chunk.schema.names
            names = ["id", "input_ids" if "input_ids" in present else "text"]
            columns = [_features(name, chunk[name]) for name in names if name in present]
            examples = (_field(1, b"".join(features)) for features in zip(*columns, strict=True))
            stream.write(
                b"".join(checked(struct.pack("<Q", len(e))) + checked(e) for e in examples)
            )


def _features(name: str, column: pa.Array) -> list[bytes]:
    """Return each row's entry in the map of features."""
    if pa.types.is_list(column.type):
        kind, values = _INT64_LIST, _packed_varints(column)
    else:
        kind, values = _BYTES_LIST, column.cast(pa.binary()).to_pylist()
    key = _field(1, name.encode())
    return [_field(1, key + _field(2, _field(kind, _field(1, value)))) for value in values]


def _packed_varints(rows: pa.ListArray) -> list[bytes]:
    """Encode each list of non-negative numbers seven bits to a byte, lowest first."""
    values = rows.flatten().to_numpy()
    width = max(1, -(-int(values.max(initial=0)).bit_length() // 7))
    groups = np.empty((len(values), width), np.uint8)
    needed = np.ones((len(values), width + 1), bool)
    for place in range(width):
        needed[:, place + 1] = more = values >> 7 * place > 0x7F
        groups[:, place] = (values >> 7 * place) & 0x7F | more * np.uint8(0x80)
    content = groups[needed[:, :width]]
    # Each number ends with its only byte below 0x80.
    ends = np.concatenate([[0], np.flatnonzero(content < 0x80) + 1])
    offsets = rows.offsets.to_numpy()
    return [part.tobytes() for part in np.split(content, ends[offsets[1:-1] - offsets[0]])]


def _field(number: int, content: bytes) -> bytes:
    """Encode a length-delimited protobuf field."""
    header, length = bytearray([number << 3 | 2]), len(content)
    while length > 0x7F:
        header.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes([*header, length]) + content


TFRECORD = Format(_write, token_type=lambda vocabulary: "int64", requires=_CRC32C)
