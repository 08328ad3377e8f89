"""Writes RedPajama-V2's published layout from golden rows, as the original code would."""

import gzip
import json

import pyarrow as pa
import pyarrow.parquet as pq

BANDS = ["signature_sim1.0", "signature_sim0.9", "signature_sim0.8", "signature_sim0.7"]
SCORES = {
    "ccnet_perplexity": 321.5,
    "ccnet_bucket": 1.0,
    "rps_doc_ut1_blacklist": 0,
    "rps_doc_ml_wikiref_score": 0.25,
    "rps_doc_ml_wikipedia_score": None,
    "rps_doc_books_importance": -12.5,
}


def write_lines(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress("".join(json.dumps(r) + "\n" for r in records).encode(), 1))


def read_lines(path):
    return [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]


def edit_lines(path, edit):
    write_lines(path, edit(read_lines(path)))


def write_shard(root, key, rows, duplicates=()):
    """Write the four files of `key`, or only the documents of a tail. Return their paths."""
    paths = {
        "documents": root / f"documents/{key}.json.gz",
        "quality_signals": root / f"quality_signals/{key}.signals.json.gz",
        "minhash": root / f"minhash/{key}.minhash.parquet",
        "duplicates": root / f"duplicates/{key}.duplicates.parquet",
    }
    write_lines(paths["documents"], (_document(key, n, row) for n, row in enumerate(rows)))
    if key.endswith("_tail"):
        return paths
    ids = [f"{key}.json.gz/{number}" for number in range(len(rows))]
    write_lines(paths["quality_signals"], map(_signals, ids, rows))
    signatures = {"id": ids} | {
        band: pa.array([_bands(row["minhash"][band]) for row in rows], pa.list_(pa.binary()))
        for band in BANDS
    }
    listed = {"doc_id": pa.array([ids[number] for number in duplicates], pa.string())}
    for kind, columns in (("minhash", signatures), ("duplicates", listed)):
        paths[kind].parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(columns), paths[kind])
    return paths


def _bands(in_hex):
    return in_hex and list(map(bytes.fromhex, in_hex))


def _document(key, number, row):
    return {
        "url": row["url"],
        "date_download": "2023-01-26T21:16:04Z",
        "digest": f"sha1:{key}{number}",
        "length": len(row["text"]),
        "nlines": row["text"].count("\n") + 1,
        "title": f"Title {number}",
        "raw_content": row["text"],
        "original_nlines": 900,
        "original_length": 90_000,
        "line_ids": [0, 2],
        "language": row["language"],
        "language_score": 0.91,
        "perplexity": 777.7,
        "bucket": key.rpartition("_")[2],
    }


def _signals(document_id, row):
    scores = {key: [[0, len(row["text"]), value]] for key, value in SCORES.items()}
    return {
        "id": document_id,
        "metadata": {"url": row["url"]},
        "quality_signals": scores | row["quality_signals"],
    }
