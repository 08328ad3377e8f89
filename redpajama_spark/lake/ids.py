"""A document's id: 16 hex digits for its snapshot and source, then 16 for its position."""

import hashlib


def id_prefix(snapshot: str, source: str) -> str:
    return hashlib.sha256(f"{snapshot}\n{source}".encode()).hexdigest()[:16]


def document_id(prefix: str, position: int) -> str:
    return f"{prefix}{position:016x}"
