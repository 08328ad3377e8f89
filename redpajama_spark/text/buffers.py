"""Converting between Arrow arrays and the NumPy arrays that kernels read and write."""

import mmap
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from redpajama_spark.errors import UsageError

Bytes = NDArray[np.uint8]
Int32s = NDArray[np.int32]
Int64s = NDArray[np.int64]
UInt32s = NDArray[np.uint32]
UInt64s = NDArray[np.uint64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

# A batch is processed in pieces of this size, which bounds the memory for scratch arrays.
PIECE_BYTES = 1 << 22
PIECE_ROWS = 1 << 14
PIECE_LINES = 1 << 18
_SLICE_BYTES = 1 << 17
_is_frugal = ContextVar("is_frugal", default=False)


class Utf8(NamedTuple):
    """Text `row` is `data[offsets[row]:offsets[row + 1]]`; a null text is empty."""

    data: Bytes
    offsets: Int64s


def as_texts(texts: Iterable[str | None] | pa.Array | pa.ChunkedArray) -> pa.Array:
    """Return any collection of strings as one Arrow array of valid UTF-8.

    A lone surrogate, which UTF-8 cannot hold, becomes U+FFFD.
    """
    if isinstance(texts, pa.Array | pa.ChunkedArray):
        return _checked(texts)
    if isinstance(texts, str | bytes | dict | pa.Table) or not isinstance(texts, Iterable):
        raise UsageError(f"texts must be a list or column of strings, not {type(texts).__name__}.")
    strings = list(texts)
    try:
        try:
            return pa.array(strings, pa.large_string(), from_pandas=True)
        except UnicodeEncodeError:
            mended = [_without_surrogates(text) for text in strings]
            return pa.array(mended, pa.large_string(), from_pandas=True)
    except pa.ArrowException as error:
        raise UsageError(f"texts must hold only strings and None: {error}") from error


def _without_surrogates(text: Any) -> Any:
    if not isinstance(text, str):
        return text
    # UTF-32 keeps one unit per code point, so offsets into the text stay right.
    return text.encode("utf-32-le", "surrogatepass").decode("utf-32-le", "replace")


def _checked(texts: Any) -> pa.Array:
    kind = texts.type.value_type if pa.types.is_dictionary(texts.type) else texts.type
    if str(kind) not in ("string", "large_string", "string_view", "null"):
        raise UsageError(f"texts must be strings, not {texts.type}. Cast the column first.")
    if isinstance(texts, pa.ChunkedArray):
        texts = texts.cast(pa.large_string()).combine_chunks()
    elif texts.type != pa.string():
        texts = texts.cast(pa.large_string())
    try:
        texts.validate(full=True)
    except pa.ArrowInvalid:
        # Spark lets any bytes into a string column, and kernels trust what they decode.
        rows = texts.cast(pa.large_binary()).to_pylist()
        mended = [None if row is None else row.decode("utf-8", "replace") for row in rows]
        return pa.array(mended, pa.large_string())
    return texts


def utf8_buffers(texts: pa.Array) -> Utf8:
    """Return the bytes of a string or large_string array, uncopied, with offsets from 0."""
    if texts.null_count:
        texts = pc.fill_null(texts, "")  # Arrow allows bytes under a null.
    offsets = _offsets(texts)
    buffer = texts.buffers()[2]
    data = np.frombuffer(b"" if buffer is None else buffer, np.uint8)[offsets[0] : offsets[-1]]
    # Numba treats a writable array as another type, and would compile each kernel twice.
    data.flags.writeable = False
    return Utf8(data, offsets - offsets[0])


def _offsets(texts: pa.Array) -> Int64s:
    if len(texts) == 0:
        return np.zeros(1, np.int64)
    width = np.int32 if texts.type == pa.string() else np.int64
    offsets = np.frombuffer(texts.buffers()[1], width, texts.offset + len(texts) + 1)
    return offsets[texts.offset :].astype(np.int64)


def pieces(texts: pa.Array, size: int = PIECE_BYTES) -> Iterator[pa.Array]:
    """Cut `texts` into slices of at most `size` bytes and PIECE_LINES lines, or of one text."""
    offsets = _offsets(texts)
    start = 0
    while True:
        fitting = int(np.searchsorted(offsets, offsets[start] + size, "right")) - 1
        stop = min(max(fitting, start + 1), start + PIECE_ROWS, len(texts))
        while stop - start > 1 and _newlines(texts[start:stop]) > PIECE_LINES:
            stop = (start + stop) // 2
        yield texts.slice(start, stop - start)
        if stop == len(texts):
            return
        start = stop


def _newlines(texts: pa.Array) -> int:
    data = utf8_buffers(texts).data
    # In slices, the flags stay in the cache and need no fresh pages.
    slices = (data[at : at + _SLICE_BYTES] for at in range(0, len(data), _SLICE_BYTES))
    return sum(int(np.count_nonzero(part == ord("\n"))) for part in slices)


def scratch(size: int, dtype: Any = np.int32) -> NDArray[Any]:
    """Return an uninitialised array from Arrow's pool, which, unlike malloc, reuses pages."""
    length = size * np.dtype(dtype).itemsize
    if length and _is_frugal.get():
        return np.frombuffer(mmap.mmap(-1, length, access=mmap.ACCESS_COPY), dtype)
    return np.frombuffer(pa.allocate_buffer(length), dtype)


@contextmanager
def scratch_for(texts: pa.Array) -> Iterator[None]:
    """For a text larger than a piece, give each scratch array back to the system once it is freed.

    The pool would hold on to them all, and nearly double the memory that such a text takes.
    """
    is_large = len(texts) == 1 and texts.nbytes > PIECE_BYTES
    if is_large:
        pa.default_memory_pool().release_unused()
    before = _is_frugal.set(is_large)
    try:
        yield
    finally:
        _is_frugal.reset(before)
