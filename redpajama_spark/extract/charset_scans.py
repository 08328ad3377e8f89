"""The passes over a whole page that choosing and decoding its charset need."""

import numpy as np

from redpajama_spark.text.buffers import Bytes, Int32s
from redpajama_spark.text.byte_masks import between, count_bits, equal, store_block
from redpajama_spark.text.jit import helper, kernel
from redpajama_spark.text.utf8 import byte_at, write_char
from redpajama_spark.text.windows import WIDTH, load_window, run_length

_SAMPLE_BYTES, _MAX_STRETCHES = 4096, 200
# A stretch has this many non-ASCII bytes at most, with short gaps, and ends in a little ASCII.
_STRETCH_BYTES, _MAX_GAP, _MAX_TAIL = 401, 60, 30
_LT, _GT, _SPACE = b"<> "


def count_utf8(data: bytes) -> tuple[int, int]:
    """Count the non-ASCII characters that are valid UTF-8, and the U+FFFD that decoding adds."""
    return _count_utf8(np.frombuffer(data, np.uint8))


def non_ascii_sample(html: bytes) -> bytes:
    """Return the stretches that tell charsets apart, however much markup comes first."""
    sample = np.empty(_SAMPLE_BYTES, np.uint8)
    return sample[: _sample(np.frombuffer(html, np.uint8), sample)].tobytes()


def transcoded(data: bytes, chars: Int32s) -> bytes:
    """Return as UTF-8 the text in which ASCII is itself, and each other byte is `chars[byte]`."""
    utf8 = np.empty(3 * len(data) + WIDTH, np.uint8)
    return utf8[: _transcode(np.frombuffer(data, np.uint8), chars, utf8)].tobytes()


@kernel
def _count_utf8(data: Bytes) -> tuple[int, int]:
    good = sequences = 0
    for at in range(0, len(data), WIDTH):
        first = load_window(data, at)
        non_ascii = between(first, 0x80, 0xFF)
        if not non_ascii:
            continue
        # The masks below mark the lead bytes whose first two, three and four bytes are valid.
        second = load_window(data, at + 1)
        two = between(first, 0xC2, 0xF4) & between(second, 0x80, 0xBF)
        # Overlong forms, surrogates, and code points past the last.
        below_a0, below_90 = between(second, 0, 0x9F), between(second, 0, 0x8F)
        two &= ~(equal(first, 0xE0) & below_a0 | equal(first, 0xED) & ~below_a0)
        two &= ~(equal(first, 0xF0) & below_90 | equal(first, 0xF4) & ~below_90)
        needs_three, needs_four = between(first, 0xE0, 0xFF), between(first, 0xF0, 0xFF)
        three = two & needs_three & between(load_window(data, at + 2), 0x80, 0xBF)
        four = three & needs_four & between(load_window(data, at + 3), 0x80, 0xBF)
        good += count_bits(two & ~needs_three | three & ~needs_four | four)
        # The valid start of a character is replaced as one, like any other stray byte.
        sequences += count_bits(non_ascii) - count_bits(two) - count_bits(three) - count_bits(four)
    return good, sequences - good


@kernel
def _sample(html: Bytes, sample: Bytes) -> int:
    size = end = 0
    for _ in range(_MAX_STRETCHES):
        start = end
        while start < len(html) and byte_at(html, start) < 0x80:
            start += run_length(between(load_window(html, start), 0, 0x7F))
        if start >= len(html) or size == len(sample):
            break
        if size:
            sample[size] = _SPACE
            size += 1
        end = _stretch_end(html, start)
        for at in range(start, min(end, start + len(sample) - size)):
            sample[size] = html[at]
            size += 1
    return size


@helper
def _stretch_end(html: Bytes, at: int) -> int:
    count = 0
    while True:
        count += 1
        text_end = at = at + 1
        while at < len(html) and at - text_end < _MAX_GAP:
            byte = byte_at(html, at)
            if byte >= 0x80 or byte in (_LT, _GT):
                break
            at += 1
        if count == _STRETCH_BYTES or at == len(html) or byte_at(html, at) < 0x80:
            return min(at, text_end + _MAX_TAIL)


@kernel
def _transcode(data: Bytes, chars: Int32s, utf8: Bytes) -> int:
    at = size = 0
    while at < len(data):
        byte = byte_at(data, at)
        if byte >= 0x80:
            at, size = at + 1, write_char(utf8, size, chars[byte])
            continue
        window = load_window(data, at)
        store_block(utf8, size, window)
        length = min(run_length(between(window, 0, 0x7F)), len(data) - at)
        at, size = at + length, size + length
    return size
