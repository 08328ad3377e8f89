import gzip

import pytest

from redpajama_spark.config.crawl import CrawlSettings, LimitSettings
from redpajama_spark.errors import UsageError
from redpajama_spark.inputs.fields import from_fields
from redpajama_spark.inputs.formats import registry
from redpajama_spark.inputs.formats.base import InputFormat
from redpajama_spark.inputs.reader import read_source
from redpajama_spark.inputs.records import Reject
from redpajama_spark.inputs.resolve import resolve_inputs

NOTES = b"#notes\nhttp://a.org/1 First page\nhttp://a.org/2 Second page\n"


def read_notes(file, options):
    content = b"".join(piece.data for piece in options.pieces(file))
    if not content.startswith(b"#notes\n"):
        yield Reject(1, None, "bad_framing", "no heading", damage=True)
        return
    for number, line in enumerate(content.decode().splitlines()[1:], start=1):
        url, _, text = line.partition(" ")
        yield from_fields(number, {"url": url, "text": text}, "line")


@pytest.fixture(autouse=True)
def notes_format(monkeypatch):
    notes = InputFormat(
        kind="notes",
        label="Notes",
        suffixes=("notes",),
        matches=lambda start: start.head.startswith(b"#notes\n"),
        read=read_notes,
    )
    monkeypatch.setattr(registry, "FORMATS", [notes, *registry.FORMATS])


def read_all(path):
    (source,) = resolve_inputs([path], CrawlSettings())
    assert (source.kind, source.holds_html) == ("notes", False)
    return list(read_source(source, CrawlSettings(), LimitSettings()))


@pytest.mark.parametrize("given", ["data/a.notes.gz", "data", "data/*.gz", "list.txt", "no-suffix"])
def test_a_registered_format_is_read_by_name_folder_glob_listing_and_content(tmp_path, given):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "a.notes.gz").write_bytes(gzip.compress(NOTES))
    (tmp_path / "list.txt").write_text("data/a.notes.gz\n")
    (tmp_path / "no-suffix").write_bytes(NOTES)

    assert [(page.position, page.url, page.text) for page in read_all(tmp_path / given)] == [
        (1, "http://a.org/1", "First page"),
        (2, "http://a.org/2", "Second page"),
    ]


def test_a_damaged_file_in_a_folder_goes_to_the_format_that_its_suffix_names(tmp_path):
    (tmp_path / "a.NOTES").write_bytes(NOTES[3:])

    assert [reject.detail for reject in read_all(tmp_path)] == ["no heading"]


def test_the_error_for_an_unknown_file_names_every_registered_format(tmp_path):
    (tmp_path / "letter").write_text("Dear reader")

    with pytest.raises(
        UsageError, match=r"is not a Notes, WARC, ARC, WET, Parquet, .* or JSONL file"
    ):
        read_all(tmp_path / "letter")
