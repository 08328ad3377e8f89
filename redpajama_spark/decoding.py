"""Decoding the files that people type: UTF-8, UTF-16 or UTF-32, or else Windows-1252.

Web pages declare their own character sets, which `extract.charsets` handles.
"""

import codecs
import io
import json
from collections.abc import Callable, Iterator
from typing import IO

from resiliparse.parse.encoding import bytes_to_str


def decode_typed(content: bytes) -> str:
    return str(bytes_to_str(content, json.detect_encoding(content), errors="replace"))


def decode_text(content: bytes) -> str:
    """Like `decode_typed`, with every line ending as on Unix."""
    return decode_typed(content).replace("\r\n", "\n").replace("\r", "\n")


def is_legacy(content: bytes) -> bool:
    """Whether `decode_typed` takes this for Windows-1252, which is only a guess."""
    try:
        content.decode(json.detect_encoding(content))
    except UnicodeDecodeError:
        return True
    return False


def typed_lines(stream: IO[bytes], max_chars: int) -> Iterator[str]:
    """Yield the lines of a file that is too large to hold. A longer line comes in parts."""
    encoding = json.detect_encoding(stream.read(4))
    stream.seek(0)
    # This only splits lines. Each is decoded by itself, as lists are often joined with `cat`.
    text = io.TextIOWrapper(stream, encoding, "surrogateescape")
    for line in iter(lambda: text.readline(max_chars), ""):
        yield line if line.isascii() else decode_typed(line.encode(errors="surrogateescape"))


def to_utf8_converter(start: bytes) -> Callable[[bytes], bytes]:
    """Return a function that turns a UTF-16 or UTF-32 file into UTF-8, one piece after another.

    Other files pass unchanged, for a format such as JSON whose reader refuses all but UTF-8.
    """
    encoding = json.detect_encoding(start)
    # Zeros at the start are damage, and the UTF-8 after them can still be read.
    if encoding.startswith("utf-8") or start.startswith(bytes(4)):
        return bytes
    decoder = codecs.getincrementaldecoder(encoding)("replace")
    return lambda piece: decoder.decode(piece).encode()
