"""Turn a corpus's rows into RedPajama-V2's published records, with null for what is unknown."""

import json
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime, timedelta
from typing import Any

import pyarrow as pa

from redpajama_spark.config.dedup import MinHashSettings
from redpajama_spark.models.wordlists import WordLists
from redpajama_spark.redpajama_v2 import layout
from redpajama_spark.scores.ut1 import source_domains

Row = dict[str, Any]
MEASURED = ["doc_chars", "line_ends", *(signal.name for signal in layout.MODEL_FREE_SIGNALS)]
# An exported corpus has no duplicates left to list.
NO_DUPLICATES = pa.table({n: pa.array([], pa.string()) for n in ("shard_id", "doc_id", "digest")})


def published_records(
    chunks: Iterable[pa.RecordBatch], key: str, word_lists: Mapping[str, WordLists]
) -> Iterator[tuple[Iterable[Row], Iterable[Row], pa.Table]]:
    """Yield the documents, quality signals and MinHash bands of each chunk of the shard `key`."""
    shard_id, written = f"{key}.json.gz", 0
    for chunk in chunks:
        rows = _rows(chunk, word_lists)
        ids = [layout.document_id(key, written + place) for place in range(len(rows))]
        names = [{"id": id, "id_int": layout.id_int(id)} for id in ids]
        written += len(rows)
        named = list(zip(names, rows, strict=True))
        bands = [n | {"shard_id": shard_id} | layout.to_bands(r["minhash"]) for n, r in named]
        signals = (name | _signals(row, shard_id) for name, row in named)
        yield map(_document, rows), signals, pa.Table.from_pylist(bands, layout.MINHASH_SCHEMA)


def listings(keys: Iterable[str]) -> dict[str, bytes]:
    """Return the path and content of each list of keys."""
    listed: dict[str, str] = {}
    for key in sorted(keys):
        snapshot, _, name = key.split("/")
        language, _, bucket = name.rpartition("_")
        part = "head_middle" if bucket in ("head", "middle") else bucket
        path = f"listings/{language}-{snapshot}-{part}.txt"
        listed[path] = f"{listed.get(path, '')}{key}\n"
    return {path: content.encode() for path, content in listed.items()}


def _rows(chunk: pa.RecordBatch, word_lists: Mapping[str, WordLists]) -> list[Row]:
    """Return the rows of one language, each with the signals and signature of its exported text."""
    from redpajama_spark.signals.measure import measure
    from redpajama_spark.signals.signatures import signatures
    from redpajama_spark.text.buffers import as_texts, utf8_buffers

    rows: list[Row] = chunk.select([n for n in chunk.schema.names if n != "input_ids"]).to_pylist()
    # The published bands mean this scheme, whichever the lake uses.
    texts = utf8_buffers(as_texts(chunk["text"]))
    minhashes = signatures(texts, MinHashSettings(scheme="redpajama-v2")).to_pylist()
    domains = source_domains(chunk["url"]).to_pylist()
    for row, minhash, domain in zip(rows, minhashes, domains, strict=True):
        row.update(minhash=minhash, source_domain=domain, metadata=_as_object(row["metadata"]))

    # Stored signals describe the page before the recipe cut its lines or masked anything.
    if edited := [row for row in rows if row["edited"]]:
        lists = word_lists.get(edited[0]["language"], WordLists(None, None))
        measured = measure(pa.array([row["text"] for row in edited]), lists, None)
        for row, signals in zip(edited, measured.select(MEASURED).to_pylist(), strict=True):
            row.update(signals)
            row["metadata"].pop("line_ids", None)
            for name, value in _lengths(row["text"]).items():
                if row.get(f"ccnet_{name}") is not None:
                    row[f"ccnet_{name}"] = value
    return rows


def _as_object(metadata: str | None) -> Row:
    parsed = json.loads(metadata or "{}")
    return parsed if isinstance(parsed, dict) else {}


def _iso_date(microseconds: int | None) -> str | None:
    if microseconds is None:
        return None
    return f"{(datetime(1970, 1, 1) + timedelta(microseconds=microseconds)).isoformat()}Z"


def _lengths(text: str) -> Row:
    return {"length": len(text), "nlines": text.count("\n") + 1}


def _document(row: Row) -> Row:
    kept = ("cc_segment", "original_nlines", "original_length", "line_ids")
    return {
        "url": row["url"],
        "date_download": _iso_date(row["microseconds"]),
        "digest": row["digest"],
        **_lengths(row["text"]),
        "source_domain": row["source_domain"],
        "title": row["title"],
        "raw_content": row["text"],
        **{name: row["metadata"].get(name) for name in kept},
        "cc_segment": _segment(row),
        "language": row["language"],
        "language_score": row["language_score"],
        "perplexity": row.get("ccnet_perplexity"),
        "bucket": row["bucket"],
    }


def _signals(row: Row, shard_id: str) -> Row:
    metadata = {
        "cc_segment": _segment(row),
        "cc_net_source": shard_id,
        "url": row["url"],
        "source_domain": row["source_domain"],
        "language": row["language"],
        "snapshot_id": row["published_snapshot"],
    }
    return {"metadata": metadata, "quality_signals": layout.to_spans(row)}


def _segment(row: Row) -> str | None:
    own = row["source"] if row["source"].startswith("crawl-data/") else None
    segment: str | None = row["metadata"].get("cc_segment", own)
    return segment
