"""Small corpora and tokenizers, and plain readers of what is exported."""

import gzip
import json
import struct

import numpy as np
import pyarrow as pa

from redpajama_spark.export.destination import Folder
from redpajama_spark.export.plan import folder_layout
from redpajama_spark.export.run import Corpus, export
from redpajama_spark.export.shards import ShardWriter

SCHEMA = pa.schema(
    [(name, pa.string()) for name in ("id", "url", "text", "language", "snapshot")]
    + [("cluster_size", pa.int64())]
)
SPARK_SCHEMA = (
    "id string, url string, text string, language string, snapshot string, cluster_size long"
)
TEXTS = [
    "Plain words.\n",
    "  naïve 你好 😀\r\n\u2028\x00",
    'It ends with "</s>" or <s>.',
    "x" * 300,
]
BYTE_START, BYTE_END = 256, 257


def documents(count, **columns):
    """Rows of about 100 bytes. A column is given as a function of the row's number."""
    columns = {
        "id": lambda n: f"{n:032x}",
        "url": lambda n: f"https://example.org/{n}",
        "text": lambda n: f"Document {n}. " + "word " * (8 + n % 20),
        "language": lambda n: "de" if n % 4 == 0 else "en",
        "snapshot": lambda n: "one",
        "cluster_size": lambda n: 1,
    } | columns
    return [{name: columns[name](n) for name in SCHEMA.names} for n in range(count)]


def as_corpus(spark, rows, partitions=2, identity="corpus"):
    frame = spark.createDataFrame([tuple(row.values()) for row in rows], SPARK_SCHEMA)
    frame = frame.selectExpr("*", "octet_length(text) AS text_bytes")
    return Corpus(lambda: frame.repartition(partitions), identity, {"recipe": {"name": "mine"}})


def to_folder(corpus, folder, options, tokenizer=None):
    return export(corpus, options, tokenizer, Folder(str(folder), folder_layout(options.format)))


def shard_rows(rows, stem, batch_rows=100):
    table = pa.Table.from_pylist(rows, SCHEMA).append_column("copy", pa.repeat(1, len(rows)))
    return iter(table.append_column("shard", pa.repeat(stem, len(rows))).to_batches(batch_rows))


def write_shard(folder, rows, options, tokenizer=None, batch_rows=100):
    """Write one shard as an executor would, without Spark."""
    store = Folder(str(folder), folder_layout(options.format)).store()
    writer = ShardWriter(options, tokenizer, {}, store, receipts="")
    return writer.write("shard", shard_rows(rows, "shard", batch_rows))


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def json_rows(folder, pattern="*.jsonl.gz"):
    paths = sorted(folder.rglob(pattern))
    return [
        json.loads(line) for p in paths for line in gzip.decompress(p.read_bytes()).splitlines()
    ]


def megatron_rows(stem):
    index = stem.with_suffix(".idx").read_bytes()
    magic, version, code, count, documents = struct.unpack_from("<9sQBQQ", index)
    assert (magic, version, documents) == (b"MMIDIDX\0\0", 1, count + 1)
    lengths = np.frombuffer(index, "<i4", count, 34)
    starts = np.frombuffer(index, "<i8", count, 34 + 4 * count)
    assert np.frombuffer(index[34 + 12 * count :], "<i8").tolist() == list(range(count + 1))
    tokens, dtype = stem.with_suffix(".bin").read_bytes(), {8: "<u2", 4: "<i4"}[code]
    return [np.frombuffer(tokens, dtype, *at).tolist() for at in zip(lengths, starts, strict=True)]


def nanotron_rows(stem):
    heading, count, _ = stem.with_suffix(".ds.metadata").read_text().split("\n")
    tokens = np.fromfile(stem.with_suffix(".ds"), f"<u{heading.rpartition('|')[2]}")
    ends = np.fromfile(stem.with_suffix(".ds.index"), "<u8").tolist()
    assert ends[-1] == int(count) == len(tokens)
    return [part.tolist() for part in np.split(tokens, ends[:-1])]


def save_tokenizer(folder, model, added, end="</s>", **parts):
    """Write a tokenizer.json; `added` maps each added token to its id and whether it is special."""
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    tokens = [{"id": id, "content": t, "special": s, **flags} for t, (id, s) in added.items()]
    definition = {"version": "1.0", "model": model, "added_tokens": tokens, **parts}
    (folder / "tokenizer.json").write_text(json.dumps(definition))
    if end:
        (folder / "tokenizer_config.json").write_text(json.dumps({"eos_token": end}))
    return folder / "tokenizer.json"


def byte_tokenizer(folder, end="</s>", end_is_special=True):
    """Each byte is the token of that number. It adds its own start and end, and truncates."""
    shown = [*range(33, 127), *range(161, 173), *range(174, 256)]
    hidden = [byte for byte in range(256) if byte not in shown]
    vocabulary = {chr(b): b for b in shown} | {chr(256 + n): b for n, b in enumerate(hidden)}
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False}
    return save_tokenizer(
        folder,
        {"type": "BPE", "vocab": vocabulary, "merges": []},
        {"<s>": (BYTE_START, True), "</s>": (BYTE_END, end_is_special)},
        end,
        pre_tokenizer=byte_level,
        decoder=byte_level,
        post_processor={"type": "BertProcessing", "cls": ["<s>", 256], "sep": ["</s>", 257]},
        truncation={"max_length": 8, "strategy": "LongestFirst", "stride": 0, "direction": "Right"},
    )


def as_ids(text):
    return [*text.encode(), BYTE_END]
