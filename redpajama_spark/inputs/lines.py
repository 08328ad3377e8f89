"""A text file as UTF-8 pieces or lines, in bounded memory."""

from collections.abc import Iterator

from redpajama_spark.decoding import is_legacy, to_utf8_converter
from redpajama_spark.inputs.compression import Fault, Piece
from redpajama_spark.inputs.records import PageWarning, Reject

_FAULT_DETAILS = {
    Fault.CUT: "the file is cut off here",
    Fault.CORRUPT: "the compressed data is corrupt, so nothing from here on can be trusted",
}


def fault_reject(position: int, place: str, fault: Fault) -> Reject:
    return Reject(position, None, fault.value, f"{place}: {_FAULT_DETAILS[fault]}", damage=True)


def encoding_warnings(content: bytes, place: str) -> tuple[tuple[PageWarning, str], ...]:
    return ((PageWarning.ENCODING, place),) if content and is_legacy(content) else ()


def utf8_parts(pieces: Iterator[Piece]) -> Iterator[bytes | Fault]:
    """Yield the sound bytes, and a fault as the last.

    Nothing after a corrupt member is read: its records could not be given their true numbers.
    """
    convert = None
    for piece in pieces:
        if piece.data and piece.fault is not Fault.CORRUPT:
            convert = convert or to_utf8_converter(piece.data)
            if data := convert(piece.data):
                yield data
        if piece.fault is Fault.CORRUPT or (piece.fault and piece.last):
            yield piece.fault
            return


def lines_of(pieces: Iterator[Piece], limit: int) -> Iterator[bytes | Fault]:
    """Yield lines, keeping little more than `limit` bytes of each, and a fault as the last."""
    partial, after_return = bytearray(), False
    for data in utf8_parts(pieces):
        if isinstance(data, Fault):
            yield data
            return
        parts = (data.removeprefix(b"\n") if after_return else data).splitlines(keepends=True)
        after_return = data.endswith(b"\r")
        for part in parts:
            ended = part.endswith((b"\n", b"\r"))
            if ended and not partial:
                yield part
                continue
            # Of what is dropped, CSV needs to know whether it leaves a quote open.
            partial += part if len(partial) <= limit else b'"' * (part.count(b'"') % 2)
            if ended:
                yield bytes(partial)
                partial.clear()
    if partial:
        yield bytes(partial)
