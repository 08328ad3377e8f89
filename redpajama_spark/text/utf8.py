"""Reading and writing one code point of valid UTF-8, inside kernels."""

from redpajama_spark.text.buffers import Bytes
from redpajama_spark.text.jit import helper


@helper
def read_char(data: Bytes, at: int) -> tuple[int, int]:
    """Return the code point that starts at byte `at`, and where the next one starts."""
    lead = data[at] & 0xFF
    if lead < 0x80:
        return lead, at + 1
    second = data[at + 1] & 0x3F
    if lead < 0xE0:
        return (lead & 0x1F) << 6 | second, at + 2
    third = data[at + 2] & 0x3F
    if lead < 0xF0:
        return (lead & 0x0F) << 12 | second << 6 | third, at + 3
    return (lead & 0x07) << 18 | second << 12 | third << 6 | data[at + 3] & 0x3F, at + 4


@helper
def write_char(data: Bytes, at: int, char: int) -> int:
    """Write a code point at byte `at`, and return where the next one goes."""
    if char < 0x80:
        data[at] = char
        return at + 1
    extra = 1 if char < 0x800 else 2 if char < 0x10000 else 3
    data[at] = (0xFF80 >> extra) & 0xFF | char >> 6 * extra
    for index in range(1, extra + 1):
        data[at + index] = 0x80 | char >> 6 * (extra - index) & 0x3F
    return at + extra + 1
