import json
import struct

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from tfrecord import example_pb2
from tfrecord.writer import TFRecordWriter

from redpajama_spark.export.options import ExportOptions
from redpajama_spark.export.run import Corpus
from redpajama_spark.export.shards import even_chunks
from redpajama_spark.models.tokenizer import Tokenizer, load_tokenizer
from tests.export.samples import (
    TEXTS,
    as_ids,
    byte_tokenizer,
    contents,
    documents,
    json_rows,
    megatron_rows,
    nanotron_rows,
    save_tokenizer,
    to_folder,
    write_shard,
)

ROWS = documents(len(TEXTS), text=TEXTS.__getitem__, url=lambda n: None)


def examples(stem):
    """Read a TFRecord file with TensorFlow's schema, checking every checksum."""
    content = stem.with_suffix(".tfrecord").read_bytes()
    while content:
        (length,) = struct.unpack_from("<Q", content)
        record = content[12 : 12 + length]
        assert content[8:12] == TFRecordWriter.masked_crc(content[:8])
        assert content[12 + length : 16 + length] == TFRecordWriter.masked_crc(record)
        yield example_pb2.Example.FromString(record).features.feature
        content = content[16 + length :]


READERS = {
    "megatron": megatron_rows,
    "nanotron": nanotron_rows,
    "parquet": lambda stem: pq.read_table(f"{stem}.parquet")["input_ids"].to_pylist(),
    "tfrecord": lambda stem: [list(e["input_ids"].int64_list.value) for e in examples(stem)],
}


@pytest.mark.parametrize("format", READERS)
def test_token_formats_hold_each_document(tmp_path, tokenizer, format):
    receipt = write_shard(tmp_path, ROWS, ExportOptions(format), tokenizer)

    assert READERS[format](tmp_path / "shard") == [*map(as_ids, TEXTS)]
    assert receipt["tokens"] == sum(len(as_ids(text)) for text in TEXTS)


@pytest.mark.parametrize("format", READERS)
def test_packed_examples_have_one_length_and_the_rest_is_counted(tmp_path, tokenizer, format):
    ids = [id for text in TEXTS for id in as_ids(text)]

    receipt = write_shard(tmp_path, ROWS, ExportOptions(format, sequence_length=50), tokenizer)

    assert READERS[format](tmp_path / "shard") == np.reshape(ids[:350], (7, 50)).tolist()
    assert (receipt["tokens"], receipt["tokens_dropped"]) == (350, len(ids) - 350)


@pytest.mark.parametrize("format", READERS)
def test_the_width_follows_the_largest_id_not_the_base_vocabulary(tmp_path, format):
    words = {"</s>": 0, "?": 1} | {f"w{n}": n for n in range(2, 65_000)}
    added = {"</s>": (0, True)} | {f"<{n}>": (n, False) for n in range(65_000, 66_000)}
    model = {"type": "WordLevel", "vocab": words, "unk_token": "?"}
    path = save_tokenizer(tmp_path, model, added, pre_tokenizer={"type": "WhitespaceSplit"})
    rows = documents(1, text=lambda n: "w127 w128 w16384 <65999> </s>")

    write_shard(tmp_path, rows, ExportOptions(format), load_tokenizer(str(path)))

    assert READERS[format](tmp_path / "shard") == [[127, 128, 16384, 65_999, 1, 1, 1, 1, 0]]


def test_text_formats_hold_each_document(tmp_path):
    for format in ("jsonl", "parquet", "tfrecord"):
        write_shard(tmp_path, ROWS, ExportOptions(format))
    write_shard(tmp_path, ROWS, ExportOptions("dolma", compression="zstd"))

    assert json_rows(tmp_path) == pq.read_table(tmp_path / "shard.parquet").to_pylist() == ROWS
    assert [e["text"].bytes_list.value[0].decode() for e in examples(tmp_path / "shard")] == TEXTS
    dolma = map(json.loads, pa.input_stream(tmp_path / "shard.jsonl.zst").read().splitlines())
    assert [(row["id"], row["text"], row["source"]) for row in dolma] == [
        (row["id"], row["text"], "one") for row in ROWS
    ]


@pytest.mark.parametrize("format", ["jsonl", "parquet"])
def test_the_bytes_do_not_depend_on_arrow_batches(tmp_path, format):
    rows = documents(900, text=lambda n: f"{n} " * 2000)

    for batch_rows in (7, 1000):
        write_shard(tmp_path / f"{batch_rows}", rows, ExportOptions(format), None, batch_rows)

    assert contents(tmp_path / "7") == contents(tmp_path / "1000")


def test_chunks_are_bounded_and_lose_nothing():
    texts = ["x" * length for length in np.random.default_rng(0).integers(3000, size=200)]

    chunks = list(even_chunks(iter(pa.table({"text": texts}).to_batches(13)), size=5000))

    assert [text for chunk in chunks for text in chunk["text"].to_pylist()] == texts
    assert max(chunk.nbytes for chunk in chunks) < 5000 + 3000


@pytest.mark.parametrize("format", ["jsonl", *READERS])
def test_a_shard_that_fails_halfway_leaves_no_file(tmp_path, tokenizer, monkeypatch, format):
    encode, calls = Tokenizer.encode, []

    def fail_the_second_time(self, texts):
        calls.append(texts)
        return encode(self, texts.slice(0, 1).take([0] * len(texts))) if len(calls) < 2 else 1 / 0

    monkeypatch.setattr(Tokenizer, "encode", fail_the_second_time)
    rows = documents(3, text=lambda n: "x" * (n and 5 << 20))

    with pytest.raises(ZeroDivisionError):
        write_shard(tmp_path, rows, ExportOptions(format), tokenizer)

    assert contents(tmp_path) == {}


@pytest.mark.parametrize(
    "given", ["words/tokenizer.json", "{cwd}/words/tokenizer.json", "{cwd}/words"]
)
def test_nanotron_names_the_tokenizers_folder_which_transformers_can_load(
    tmp_path, monkeypatch, given
):
    (tmp_path / "words").mkdir()
    byte_tokenizer(tmp_path / "words")
    monkeypatch.chdir(tmp_path)
    tokenizer = load_tokenizer(given.format(cwd=tmp_path))

    write_shard(tmp_path, ROWS, ExportOptions("nanotron"), tokenizer)

    assert (tmp_path / "shard.ds.metadata").read_text().startswith(f"{tmp_path}/words|2\n")
    assert tokenizer.is_pretrained


@pytest.mark.parametrize(
    ("format", "file", "end", "is_warned"),
    [
        ("nanotron", "tokenizer.json", "</s>", False),
        ("nanotron", "tokenizer.json", None, True),
        ("nanotron", "mine.json", "</s>", True),
        ("megatron", "mine.json", None, False),
    ],
)
def test_a_tokenizer_that_nanotron_cannot_load_gets_a_warning_before_any_work(
    tmp_path, caplog, format, file, end, is_warned
):
    path = byte_tokenizer(tmp_path, end).rename(tmp_path / file)
    tokenizer = load_tokenizer(str(path), "</s>")

    def read():
        raise InterruptedError

    with pytest.raises(InterruptedError):
        to_folder(Corpus(read, "corpus"), tmp_path / "out", ExportOptions(format), tokenizer)

    assert ("the trainer cannot load" in caplog.text) == is_warned
