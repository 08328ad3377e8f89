import gzip
import json

import pytest

from redpajama_spark.testing.servers import FaultyServer
from tests.extract import pdfs
from tests.inputs.packing import zip_of
from tests.inputs.reading import url, zeroed
from tests.pipeline.helpers import contents, inputs, prose


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def test_named_fields_reach_the_table_and_explain_finds_the_own_id(lake, tmp_path):
    rows = [
        {"key": f"doc/{n}", "page": f"<nav>Menu</nav><p>{prose(n)}</p>", "link": link, "seen": seen}
        for n, (link, seen) in enumerate([(url(0), "2024-02-01"), ("N/A", "soon"), (None, "later")])
    ]
    file = inputs(write_rows(tmp_path / "a.jsonl", rows))
    flags = ["--html-field=page", "--url-field=link", "--date-field=seen", "--id-field=key"]

    warned = lake.command("ingest", *file, *flags).stderr

    stored = [(row["imported_id"], row["text"]) for row in lake.rows("documents")]
    assert stored == [(f"doc/{n}", prose(n)) for n in range(3)]
    assert "The URL of 1 page cannot be read, such as 'N/A' in /" in warned
    assert "The date of 2 pages cannot be read, such as 'soon'" in warned
    assert json.loads(lake.rows("sources")[0]["warnings"]) == {"date": 2, "url": 1}
    assert lake.command("explain", "doc/0", "--json").json["url"] == url(0)
    assert "Nothing is new" in lake.command("ingest", *file, *flags).stderr
    assert (
        "took it in with --html-field page"
        in lake.command("ingest", *file, flags[0], expect=1).stderr
    )


@pytest.mark.slow
def test_a_file_that_gave_nothing_is_read_again_under_other_names(lake, tmp_path):
    file = inputs(write_rows(tmp_path / "a.jsonl", [{"text": None, "body": prose(1)}]))
    lake.command("ingest", *file)

    lake.command("ingest", *file, "--text-field", "body")

    assert [row["text"] for row in lake.rows("documents")] == [prose(1)] and not lake.rows(
        "rejects"
    )


@pytest.mark.slow
def test_a_repaired_file_is_read_again_under_the_names_that_it_was_read_with(lake, tmp_path):
    file = write_rows(tmp_path / "a.jsonl", [{"body": prose(n)} for n in range(3)])
    whole = file.read_bytes()
    file.write_bytes(whole[:-50])
    lake.command("ingest", *inputs(file), "--text-field", "body")
    file.write_bytes(whole)

    lake.command("ingest", "--retry", "damaged")

    assert len(lake.rows("documents")) == 3


@pytest.mark.slow
@pytest.mark.parametrize("is_packed", [False, True])
def test_loose_files_become_documents_that_are_found_by_name(lake, tmp_path, is_packed):
    files = {
        "a.html": f"<title>Mill</title><nav>Menu</nav><p>{prose(1)}</p>".encode(),
        "b.md": f"# Mill\n\n{prose(2)}".encode(),
        "c.pdf": pdfs.drawn([(100, pdfs.SENTENCE)]),
        "d.txt": prose(3).encode(),
    }
    (tmp_path / "in").mkdir()
    for name, content in ({"all.zip": zip_of(files)} if is_packed else files).items():
        (tmp_path / "in" / name).write_bytes(content)

    lake.command("run", *inputs(tmp_path / "in"))

    assert {row["imported_id"]: (row["text"], row["format"]) for row in lake.rows("documents")} == {
        "a.html": (prose(1), None),
        "b.md": (files["b.md"].decode(), "markdown"),
        "c.pdf": (pdfs.SENTENCE, None),
        "d.txt": (prose(3), None),
    }
    assert lake.command("explain", "a.html", "--json").json["title"] == "Mill"


@pytest.mark.slow
def test_a_large_stream_is_fetched_once_and_stores_nothing_if_its_checksum_fails(lake, tmp_path):
    rows = [{"text": prose(n), "padding": prose(-n) * 120} for n in range(120)]
    content = gzip.compress(write_rows(tmp_path / "a", rows).read_bytes(), 0)
    (tmp_path / "sound.jsonl.gz").write_bytes(content)
    (tmp_path / "broken.jsonl.gz").write_bytes(zeroed(content, len(content) - 8, 4))

    with FaultyServer(tmp_path) as server:
        lake.command(
            "ingest", *inputs(*(f"{server.url}/{n}.jsonl.gz" for n in ("sound", "broken")))
        )

    tables = contents(lake)
    assert {(s["status"], s["documents"]) for s in tables["sources"]} == {
        ("done", 120),
        ("damaged", 0),
    }
    assert len(tables["documents"]) == 120 and len(tables["rejects"]) == 1
    # The first looks at its start.
    assert len(server.requests_for("sound.jsonl.gz")) == 2


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--input", "a", "--text-field", "a", "--html-field", "b"], "not both"),
        (["--input", "a", "--url-field", ""], "--url-field is empty"),
        (["--retry", "damaged", "--text-field", "a"], "applies to the files of --input"),
    ],
)
def test_flags_for_fields_that_make_no_sense_are_refused(lake, flags, message):
    assert message in lake.command("ingest", *flags, expect=2).stderr
