import gzip
import json
from pathlib import Path

import pytest

from redpajama_spark.errors import UsageError
from redpajama_spark.inputs.resolve import resolve_inputs
from tests.inputs.packing import tar_of, zip_of
from tests.inputs.reading import QUICK, read_saved, reasons

TEXT = "Größe, text and url\n\npage.html\n"
LINE = '{"text": "a"}\n'
FILES = {
    "a.jsonl": LINE,
    "b.csv": "text\nb\n",
    "c.json": json.dumps([{"text": "c"}], indent=1),
    "d.zip": zip_of({"d.txt": "d"}),
    "e.html": "<p>e",
    "f.txt": "f",
    "g.md": "# g",
    "h.pdf": "%PDF-1.4",
    "README.md": f"A row looks like this:\n\n```\n{LINE}```\n",
    "picture.png": b"\x89PNG",
}


def folder_of(folder, files):
    for name in files:
        content = files[name] if isinstance(files, dict) else FILES[name]
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def names_read(*inputs, **options):
    return [Path(source.uri).name for source in resolve_inputs(inputs, QUICK, **options)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(("name", "format"), [("a.TXT", None), ("a.md", "markdown")])
def test_a_text_file_is_one_document_however_it_was_saved(tmp_path, name, format, encoding):
    [page] = read_saved(tmp_path / name, TEXT.replace("\n", "\r\n").encode(encoding))

    assert (page.text, page.format, page.imported_id) == (TEXT, format, name)
    assert bool(page.warnings) == (encoding == "cp1252")


def test_html_and_pdf_are_handed_to_extraction_as_they_are(tmp_path):
    [page] = read_saved(tmp_path / "a.html.gz", gzip.compress(b"<p>caf\xe9"))
    [pdf] = read_saved(tmp_path / "download", b"%PDF-1.4 ...")

    assert (page.html, pdf.pdf) == (b"<p>caf\xe9", b"%PDF-1.4 ...")


def test_a_document_past_the_limit_is_refused_or_if_compressed_rejected(tmp_path):
    with pytest.raises(UsageError, match=r"is one document.*limits\.max_record_bytes"):
        read_saved(tmp_path / "a.txt", "a" * 2000, max_record_bytes=1000)
    items = read_saved(tmp_path / "a.txt.gz", gzip.compress(b"a" * 2000), max_record_bytes=1000)
    assert reasons(items) == ["record_too_large"]


@pytest.mark.parametrize("pattern", ["", "*"])
@pytest.mark.parametrize(
    ("first", "expected"),
    [(0, ["a.jsonl"]), (1, ["b.csv", "c.json", "d.zip"]), (4, ["README.md", *list(FILES)[4:8]])],
)
def test_a_folder_gives_only_the_files_of_its_first_precedence(tmp_path, first, expected, pattern):
    folder = folder_of(tmp_path, list(FILES)[first:])

    assert names_read(folder / pattern) == expected
    assert names_read(folder / pattern, limit=1) == expected[:1]


def test_the_warning_shows_the_glob_that_reads_what_stayed_out(tmp_path, caplog):
    folder = folder_of(tmp_path, ["a.jsonl", "e.html"])

    assert names_read(folder) == ["a.jsonl"]
    glob = caplog.text.partition("--input '")[2].partition("'")[0]
    assert (
        names_read(folder, glob) == names_read(folder, folder / "e.html") == ["a.jsonl", "e.html"]
    )


def test_a_tar_that_passes_for_jsonl_stays_part_of_its_folder(tmp_path):
    folder = folder_of(tmp_path, {"a.jsonl": LINE, "b.tar": tar_of({"b.jsonl": LINE * 3})})

    assert names_read(folder) == ["a.jsonl", "b.tar"]


@pytest.mark.parametrize("data", [{"a.jsonl": '{"body": "a"}'}, {"a.csv": "body\na"}])
def test_a_readme_is_not_read_in_place_of_data_that_lacks_a_text_field(tmp_path, data):
    with pytest.raises(UsageError, match="--text-field body"):
        names_read(folder_of(tmp_path, data | {"README.md": "# Data"}))


def test_a_list_of_data_files_is_a_listing_and_a_text_that_names_one_is_not(tmp_path):
    lists = {"list.txt": "b.csv\nc.json\n", "note.txt": "See b.csv\nIt has the rows."}
    folder = folder_of(folder_of(tmp_path, ["b.csv", "c.json"]), lists)

    assert names_read(folder / "list.txt") == ["b.csv", "c.json"]
    assert names_read(folder / "note.txt") == ["note.txt"]
