import json
import tracemalloc

import pytest

from redpajama_spark.config.crawl import CrawlSettings
from redpajama_spark.config.files import read_mapping
from redpajama_spark.errors import UsageError
from redpajama_spark.inputs.resolve import resolve_inputs
from redpajama_spark.models.store import ModelStore
from redpajama_spark.models.wordlists import word_lists
from redpajama_spark.scores.user_files import lines_of
from tests.inputs.reading import pages, read

WIDE = ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"]
ENCODINGS = ["utf-8", "utf-8-sig", "cp1252", *WIDE]


@pytest.fixture
def saved(tmp_path):
    def save(content, name="typed"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
        return str(tmp_path / name)

    return save


def list_lines(path):
    return [line for _, line in lines_of(ModelStore().require(path))]


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_settings_lists_and_listings_read_alike_in_every_encoding(saved, encoding):
    data = saved(b'{"text": "a"}\n', "café€.jsonl")

    assert read_mapping(saved("name: café€\r\n".encode(encoding))) == {"name": "café€"}
    assert list_lines(saved("a.org\r\ncafé€.fr".encode(encoding))) == ["a.org", "café€.fr"]
    (source,) = resolve_inputs([saved("café€.jsonl\r\n".encode(encoding))], CrawlSettings())
    assert source.uri == data


def test_a_list_joined_from_files_in_different_encodings_is_read_line_by_line(saved):
    joined = b"".join("café.fr\n".encode(name) for name in ("utf-8", "cp1252", "utf-8-sig"))

    assert list_lines(saved(joined)) == ["café.fr"] * 3


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_long_list_is_never_held_whole(saved, encoding):
    file = ModelStore().require(saved((("é" * 999 + "\n") * 2000).encode(encoding)))

    tracemalloc.start()
    count = sum(line == "é" * 999 for _, line in lines_of(file))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert count == 2000 and peak < 1 << 20


def test_utf16_that_is_cut_inside_a_character_is_refused_by_name(saved, tmp_path, monkeypatch):
    path = saved("one\ntwo\n".encode("utf-16")[:-1], "ldnoobw/en.txt")
    monkeypatch.setenv("REDPAJAMA_SPARK_MODELS", str(tmp_path))

    with pytest.raises(UsageError, match=r"en\.txt is not text"):
        list_lines(path)
    with pytest.raises(UsageError, match=r"en\.txt is not text"):
        word_lists(ModelStore(), "en")


def test_jsonl_that_starts_with_zeros_is_not_taken_for_utf32(saved):
    rows = "".join(json.dumps({"text": text}) + "\n" for text in ("lost", "kept")).encode()

    assert [page.text for page in pages(read(saved(bytes(8) + rows[8:])))] == ["kept"]
