import csv
import json
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from redpajama_spark.errors import UsageError
from redpajama_spark.inputs.field_names import FieldNames
from redpajama_spark.inputs.fields import from_fields
from tests.inputs.reading import read, url

FEBRUARY = datetime(2024, 2, 1, tzinfo=UTC)


def write_csv(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        for row in rows:
            writer.writerow(
                {k: json.dumps(v) if isinstance(v, dict) else v for k, v in row.items()}
            )


def write_arrow(path, rows):
    table = pa.Table.from_pylist(rows)
    with pa.ipc.new_stream(str(path), table.schema) as writer:
        writer.write_table(table)


WRITERS = {
    "jsonl": lambda path, rows: path.write_text("\n".join(map(json.dumps, rows))),
    "json": lambda path, rows: path.write_text(json.dumps(rows, indent=1)),
    "parquet": lambda path, rows: pq.write_table(pa.Table.from_pylist(rows), path),
    "arrow": write_arrow,
    "csv": write_csv,
}


@pytest.fixture(params=WRITERS)
def saved(request, tmp_path):
    def save(*rows):
        path = tmp_path / f"rows.{request.param}"
        WRITERS[request.param](path, rows)
        return path

    return save


@pytest.mark.parametrize("as_string", [False, True])
def test_named_fields_are_found_in_nested_values_and_in_json_strings(saved, as_string):
    inner = {"Body": "The text", "from": {"link": url(1), "seen": "2024-02-01"}, "key": 7}
    file = saved({"text": "Not this", "doc": json.dumps(inner) if as_string else inner})
    names = FieldNames("doc.body", None, "doc.from.link", "DOC.from.seen", "doc.key")

    [page] = read(file, names=names)

    assert (page.text, page.url, page.date, page.imported_id) == ("The text", url(1), FEBRUARY, "7")
    assert "The text" not in page.metadata and json.loads(page.metadata)["text"] == "Not this"


def test_a_file_without_text_is_refused_with_its_fields_and_the_flag(saved):
    with pytest.raises(UsageError, match=r"only 'url', 'content'.*--text-field content\.$"):
        read(saved({"url": url(1), "content": "The text"}))


@pytest.mark.parametrize("role", ["url", "date", "id"])
def test_a_misspelt_field_is_refused_before_anything_is_read(saved, role):
    file = saved({"text": "The text", "meta": {"link": url(1)}})

    with pytest.raises(UsageError, match=rf"no field 'meta.lnik', .*'meta.link'.*--{role}-field"):
        read(file, names=FieldNames(**{role: "meta.lnik"}))


def test_a_column_of_html_is_offered_for_extraction_and_read_as_unicode(saved):
    html = '<meta charset="latin-1"><p>Größe'
    file = saved({"raw_html": html, "url": url(1)})

    with pytest.raises(UsageError, match="--html-field raw_html"):
        read(file)
    [page] = read(file, names=FieldNames(html="raw_html"))
    assert (page.html, page.text, page.metadata) == (html.encode(), None, None)
    assert "utf-8" in page.content_type


def test_a_field_may_lie_in_a_list_or_a_map_or_have_dots_in_its_name(tmp_path):
    columns = {
        "turns": [[{"says": "First"}, {"says": "Second"}]],
        "headers": pa.array([[("link", url(1))]], pa.map_(pa.string(), pa.string())),
        "a.b": ["own"],
    }
    pq.write_table(pa.table(columns), tmp_path / "rows")

    [page] = read(tmp_path / "rows", names=FieldNames("turns.1.says", url="headers.link", id="a.b"))

    assert (page.text, page.url, page.imported_id) == ("Second", url(1), "own")


@pytest.mark.parametrize(
    ("own", "kept"), [("doc-1", "doc-1"), (0, "0"), (3.0, "3"), ("", None), ([1], None)]
)
def test_an_own_id_is_kept_as_text_and_stays_in_the_metadata(own, kept):
    page = from_fields(1, {"text": "a", "ID": own}, "line")

    assert page.imported_id == kept and json.loads(page.metadata) == {"ID": own}


@pytest.mark.parametrize(
    ("fields", "warned"),
    [
        ({"url": url(1), "date": "2024-02-01"}, []),
        ({"url": None, "date": None}, []),
        ({"url": " ", "date": ""}, []),
        ({"url": float("nan"), "date": float("nan")}, []),
        ({"url": None, "meta": {"url": url(1)}}, []),
        ({"url": [url(1)]}, ["url"]),
        ({"url": "N/A"}, ["url"]),
        ({"metadata": '{"url": 7}'}, ["url"]),
        ({"url": "http://[", "date": "01/02/2024"}, ["url", "date"]),
        ({"date": 1706745600}, ["date"]),
    ],
)
def test_only_a_url_or_date_that_is_there_and_unreadable_is_warned_of(fields, warned):
    page = from_fields(1, {"text": "a", **fields}, "line")

    assert [kind for kind, _ in page.warnings] == warned


@pytest.mark.parametrize("stamp", [1706745600, 1706745600_000, "1706745600", 1706745600.25])
def test_a_named_date_field_may_hold_unix_time(stamp):
    page = from_fields(1, {"text": "a", "seen": stamp}, "line", FieldNames(date="seen"))

    assert page.date == FEBRUARY and not page.warnings


def test_names_come_back_from_the_flags_that_a_lake_records():
    names = FieldNames(text="the 'body'", date="--url-field")

    assert FieldNames.from_flags(names.flags()) == names and FieldNames().flags() is None
