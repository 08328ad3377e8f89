import gzip
import json
import random

import pyarrow as pa
import pytest

from redpajama_spark.errors import SourceFailed, UsageError
from redpajama_spark.inputs.formats import arrow
from tests.inputs.reading import pages, prose, read_bytes, read_saved, reasons, texts, url, zeroed

TEXTS = [prose(n, 40) for n in range(200)]
STRINGS = [pa.string(), pa.large_string(), pa.dictionary(pa.int32(), pa.string())]
STRINGS += [pa.string_view()] if pa.cpp_version_info.major >= 19 else []


def saved(new_writer, kind=STRINGS[0], **options):
    columns = {
        "text": pa.array(TEXTS, kind),
        "metadata": pa.StructArray.from_arrays([pa.array(map(url, range(200)), kind)], ["url"]),
        "vector": pa.array([[1.0, 2.0]] * 200, pa.list_(pa.float32(), 2)),
    }
    table, sink = pa.table(columns), pa.BufferOutputStream()
    with new_writer(sink, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, max_chunksize=100)
    return sink.getvalue().to_pybytes()


LAYOUTS = {
    "file": lambda kind: saved(pa.ipc.new_file, kind),
    "feather": lambda kind: saved(pa.ipc.new_file, kind, compression="lz4"),
    "stream": lambda kind: saved(pa.ipc.new_stream, kind),
    "gzip_stream": lambda kind: gzip.compress(saved(pa.ipc.new_stream, kind)),
}


@pytest.mark.parametrize("kind", STRINGS, ids=str)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_and_string_type_gives_rows_that_are_measured_one_by_one(
    tmp_path, layout, kind
):
    items = read_saved(tmp_path / "rows", LAYOUTS[layout](kind), max_record_bytes=2000)

    assert [(page.position, page.text, page.url) for page in items] == [
        (n + 1, text, url(n)) for n, text in enumerate(TEXTS)
    ]
    assert json.loads(items[0].metadata)["vector"] == [1.0, 2.0]


def test_a_cut_off_stream_gives_its_whole_batches_and_is_damaged(tmp_path):
    items = read_saved(tmp_path / "a.arrow", saved(pa.ipc.new_stream)[:-500])

    assert texts(items) == TEXTS[:100] and reasons(items) == ["corrupt_arrow"] and items[-1].damage


def test_a_stream_that_fails_its_gzip_checksum_gives_no_row(tmp_path):
    content = gzip.compress(saved(pa.ipc.new_stream))

    items = read_bytes(tmp_path, zeroed(content, len(content) - 8, 4), "a.arrow.gz", "arrow")

    assert not pages(items) and reasons(items) == ["corrupt_compression"]


def test_a_batch_past_the_limit_fails_the_file_and_says_how_to_save_it(tmp_path, monkeypatch):
    monkeypatch.setattr(arrow, "_LARGEST_BATCH", 10_000)

    with pytest.raises(SourceFailed, match="smaller batches"):
        read_saved(tmp_path / "a.arrow", saved(pa.ipc.new_file))


@pytest.mark.parametrize("layout", ["file", "stream"])
def test_random_damage_ends_in_rejects_or_a_refusal_and_never_in_a_crash(tmp_path, layout):
    chance, sound = random.Random(layout), LAYOUTS[layout](pa.string())
    for _ in range(60):
        content = bytearray(sound)
        content[chance.choice([1, -1]) * chance.randrange(8, 1500)] = chance.randrange(256)
        try:
            assert read_saved(tmp_path / "a.arrow", content)
        except (UsageError, SourceFailed):
            continue
