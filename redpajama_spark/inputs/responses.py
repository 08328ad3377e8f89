"""HTTP responses as archives store them: status, headers, and a body to decode.

Crawlers often decode a body and keep its headers, so the bytes decide whether to decode it.
"""

import re
import zlib
from dataclasses import dataclass

import pyarrow as pa

from redpajama_spark.config.crawl import LimitSettings
from redpajama_spark.inputs.compression import GZIP_MAGIC, ZSTD_MAGIC
from redpajama_spark.inputs.records import Unusable

_STATUS_LINE = re.compile(rb"\s{0,8}HTTP/[\d.]{1,8} +(\d{3})", re.IGNORECASE)
_HEAD_END = re.compile(rb"\n\r?\n")
_HEADER = re.compile(
    rb"\n(content-(?:type|encoding|length)|transfer-encoding|location|x-robots-tag|tdm-reservation)"
    rb" ?:((?:[^\n]|\n[ \t])*+)",
    re.IGNORECASE,
)
# Every value of these counts. Of any other header that repeats, the last does.
_LISTS = ("x-robots-tag", "tdm-reservation")
_CHUNK_SIZE = re.compile(rb"(?:\r?\n)?([0-9a-fA-F]{1,8})[ \t]*(?:;[^\n]{0,256})?\r?\n")
_LOOKS_DECODED = re.compile(rb"\xff\xfe|\xfe\xff|[^\x00-\x08\x0e-\x1a\x1c-\x1f]{1,256}\Z")
_MOST_LAYERS = 3


@dataclass(slots=True)
class Response:
    status: int
    headers: dict[str, str]  # Only those that `_HEADER` names.
    stored_body: memoryview


def parse_response(block: memoryview, limits: LimitSettings) -> Response | None:
    """Return the response in a record's block; None if it does not start with a status line."""
    status = _STATUS_LINE.match(block)
    if not status:
        return None
    blank_line = _HEAD_END.search(block, status.end(), limits.max_header_bytes)
    if not blank_line and len(block) > limits.max_header_bytes:
        detail = f"HTTP headers over {limits.max_header_bytes:,} bytes (limits.max_header_bytes)"
        raise Unusable("headers_too_large", detail)
    end = blank_line.end() if blank_line else len(block)
    found = [
        # Split as bytes: in Latin-1, two bytes that occur inside UTF-8 characters are spaces.
        (name.decode().lower(), b" ".join(value.split()).decode("latin-1"))
        for name, value in _HEADER.findall(block[:end])
    ]
    headers = dict(found)
    for listed in filter(headers.__contains__, _LISTS):
        headers[listed] = ",".join(value for name, value in found if name == listed)
    return Response(int(status[1]), headers, block[end:])


def decode_body(response: Response, limits: LimitSettings) -> tuple[bytes | memoryview, bool]:
    """Undo chunking and compression. Return the body, and whether it is complete."""
    stored, complete = response.stored_body, True
    headers = response.headers
    codings = f"{headers.get('content-encoding', '')} {headers.get('transfer-encoding', '')}"
    names = [name for name in codings.lower().replace(",", " ").split() if name != "identity"]
    stated = headers.get("content-length", "")
    if not names and stated.isdecimal() and len(stated) < 19:
        if int(stated) == len(stored) - 2 and bytes(stored[:2]) == b"\r\n":
            stored = stored[2:]  # CC-MAIN-2018-34 has one blank line too many.
        complete = int(stated) <= len(stored)
    # A view saves a copy, but would keep alive any other records that share its buffer.
    is_alone = 2 * len(stored) > len(memoryview(stored.obj))
    if is_alone and not names and not bytes(stored[:4]).startswith((GZIP_MAGIC, ZSTD_MAGIC)):
        return stored, complete
    body = bytes(stored)
    if "chunked" in names:
        names.remove("chunked")
        body, complete = _join_chunks(body)
    for _ in range(_MOST_LAYERS + 1):
        decoded = _decompress(body, names.pop() if names else "", limits.max_decompressed_bytes)
        if decoded is None:
            return body, complete
        body, complete = decoded[0], complete and decoded[1]
    raise Unusable("bad_content_encoding", f"compressed more than {_MOST_LAYERS} times over")


def _join_chunks(body: bytes) -> tuple[bytes, bool]:
    joined, at = bytearray(), 0
    while size := _CHUNK_SIZE.match(body, at):
        if not (length := int(size[1], 16)):
            return (bytes(joined), True) if joined or len(body) < 16 else (body, True)
        at = size.end() + length
        joined += body[size.end() : at]
    # If parsing failed at the end, the body was cut off. If earlier, it was never chunked.
    return (bytes(joined), False) if joined and len(body) - at < 12 else (body, True)


def _decompress(body: bytes, coding: str, limit: int) -> tuple[bytes, bool] | None:
    """Undo one layer of compression; None if there is none."""
    try:
        if body.startswith(GZIP_MAGIC):
            decoded = _inflate(body, 31, limit)
        elif body.startswith(ZSTD_MAGIC):
            decoded = _read_stream(body, "zstd", limit)
        elif coding == "deflate":
            has_zlib_header = body[:1] and body[0] & 15 == 8 and int.from_bytes(body[:2]) % 31 == 0
            decoded = _inflate(body, 15 if has_zlib_header else -15, limit)
        elif coding == "br":
            decoded = _read_stream(body, "brotli", limit)
        else:
            return None
    except (zlib.error, OSError) as error:
        if _LOOKS_DECODED.match(body[:256]):
            return None
        raise Unusable("bad_content_encoding", f"the body does not decompress: {error}") from None
    if len(decoded[0]) > limit:
        detail = f"the body decompresses to over {limit:,} bytes (limits.max_decompressed_bytes)"
        raise Unusable("body_too_large", detail)
    # Deflate and Brotli have no signature, and plain text can pass for the start of either.
    return None if not decoded[1] and _LOOKS_DECODED.match(body[:256]) else decoded


def _inflate(body: bytes, window_bits: int, limit: int) -> tuple[bytes, bool]:
    output, view, at = bytearray(), memoryview(body), 0
    inflater = zlib.decompressobj(window_bits)
    while at < len(body) and len(output) <= limit:
        if inflater.eof:
            if not body.startswith(GZIP_MAGIC, at):
                return bytes(output), window_bits > 0
            inflater = zlib.decompressobj(window_bits)
        step = view[at : at + 4096]
        output += inflater.decompress(step)
        at += len(step) - len(inflater.unused_data)
    return bytes(output), inflater.eof


def _read_stream(body: bytes, codec: str, limit: int) -> tuple[bytes, bool]:
    output = bytearray()
    try:
        with pa.CompressedInputStream(pa.BufferReader(body), codec) as stream:
            while len(output) <= limit and (more := stream.read(16 << 10)):
                output += more
    except OSError as error:
        if not output or "Truncated" not in str(error):
            raise
        return bytes(output), False
    return bytes(output), True
