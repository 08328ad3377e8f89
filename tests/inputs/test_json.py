import gzip
import json
import random

import pandas as pd
import pytest

from redpajama_spark.errors import SourceFailed, UsageError
from redpajama_spark.inputs import compression
from tests.inputs.reading import pages, prose, read_saved, reasons, rejects, texts, url

ROWS = [
    {"url": url(n), "text": f'Größe {n} "}}], \\ 中文\n😀', "tags": [{"a": n}]} for n in range(3)
]
LINES = [json.dumps(row, ensure_ascii=False) for row in ROWS]
INDENTED = json.dumps(ROWS, indent=2, ensure_ascii=False)
FRAME = pd.DataFrame(ROWS)
# These need no `.json` in their name.
PLAIN = {
    "one_line": json.dumps(ROWS),
    "indented": INDENTED,
    "row_per_line": "[\n" + ",\n".join(LINES) + "\n]\n",
    "trailing_comma": "[" + ",\n".join(LINES) + ",\n]",
    "bom_crlf": INDENTED.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf16": INDENTED.encode("utf-16"),
    "gzip": gzip.compress(INDENTED.encode()),
    "jq": "\n".join(json.dumps(row, indent=2) for row in ROWS),
    "lines_with_commas": ",\n".join(LINES),
    "no_line_breaks": "".join(LINES),
    "joined_arrays": json.dumps(ROWS[:1]) + "\n" + json.dumps(ROWS[1:]),
    "wrapped_indented": json.dumps({"version": 1, "tags": ["a"], "data": ROWS}, indent=1),
}
SAVED = {
    **PLAIN,
    "wrapped": json.dumps({"about": {"n": 3}, "train": ROWS[:2], "none": [], "test": ROWS[2:]}),
    "by_id": json.dumps({f"doc{n}": row for n, row in enumerate(ROWS)}),
    "lists": json.dumps({"url": list(FRAME.url), "text": list(FRAME.text)}),
    **{how: FRAME.to_json(orient=how) for how in ("columns", "index", "split", "table", "records")},
}


@pytest.fixture
def rows(tmp_path):
    return lambda content, name="a.json", **limits: read_saved(tmp_path / name, content, **limits)


@pytest.mark.parametrize("piece", [1 << 20, 5])
@pytest.mark.parametrize("form", SAVED)
def test_json_reads_the_same_however_it_is_laid_out(rows, monkeypatch, form, piece):
    monkeypatch.setattr(compression, "_PIECE", piece)

    items = rows(SAVED[form], "a" if form in PLAIN else "a.json")

    assert [(page.position, page.url, page.text) for page in items] == [
        (n + 1, row["url"], row["text"]) for n, row in enumerate(ROWS)
    ]


@pytest.mark.parametrize("how", ["columns", "index", "split", "table", "records"])
def test_a_table_longer_than_the_probe_is_read_whole(rows, how):
    written = [prose(n) for n in range(150)]

    assert (
        texts(rows(pd.DataFrame({"n": range(150), "text": written}).to_json(orient=how))) == written
    )


def test_an_array_of_strings_and_a_single_object_are_texts(rows):
    assert texts(rows('["One", "Two"]')) == ["One", "Two"]
    assert texts(rows(json.dumps({"replies": [{"text": "No"}], "text": "One"}, indent=1))) == [
        "One"
    ]


@pytest.mark.parametrize("first", ["", "[my export]\n", '["text"]\n'])
def test_json_lines_keep_their_line_numbers_under_any_name(rows, first):
    items = rows(first + "\n\n".join(LINES))

    assert [page.position - bool(first) for page in pages(items)] == [1, 3, 5]


def test_bad_elements_are_rejects_with_their_numbers_and_cost_no_others(rows):
    large, deep = json.dumps({"text": '"]' * 3000}).encode(), b"[" * 1500 + b"]" * 1500
    elements = [b'{"text": "One"}', b"null", b'{"text": oops}', b'{"text": "caf\xe9"}', large, deep]

    items = rows(
        b"[" + b",".join([*elements, b"{}", b'{"text": "Two"}']) + b"]", max_record_bytes=4000
    )

    assert [(page.position, page.text) for page in pages(items)] == [(1, "One"), (8, "Two")]
    assert reasons(items) == [
        *("invalid_json", "invalid_json", "invalid_unicode", "record_too_large"),
        *("invalid_json", "missing_text"),
    ]
    assert all(reject.detail.startswith(f"element {reject.position}:") for reject in rejects(items))


@pytest.mark.parametrize("piece", [1 << 20, 3])
def test_an_array_cut_off_anywhere_gives_its_whole_rows_and_is_damaged(rows, monkeypatch, piece):
    monkeypatch.setattr(compression, "_PIECE", piece)
    content = ("[" + ",".join(LINES) + "]").encode()
    for end in range(len(LINES[0].encode()) + 1, len(content)):
        *whole, reject = rows(content[:end])

        assert texts(whole) == [
            r["text"] for r, s in zip(ROWS, LINES, strict=True) if s.encode() in content[:end]
        ]
        assert (reject.reason, reject.damage) == ("truncated_record", True)


def test_random_damage_ends_in_rejects_or_a_refusal_and_never_in_a_crash(rows):
    chance = random.Random(0)
    for _ in range(400):
        content = bytearray(
            chance.choice([one for one in SAVED.values() if isinstance(one, str)]).encode()
        )
        for _ in range(chance.randint(1, 4)):
            content[chance.randrange(len(content))] = chance.choice(b'"[]{},:\\ \n1')
        try:
            positions = [item.position for item in rows(content)]
        except UsageError:
            continue
        assert positions == sorted(set(positions)) != []


def test_a_table_by_columns_that_is_too_large_to_hold_says_how_to_save_it(rows):
    content = pd.DataFrame({"text": [prose(n) for n in range(99)]}).to_json()

    with pytest.raises(SourceFailed, match="orient='records'"):
        rows(content, max_record_bytes=80_000)


def test_a_title_above_an_array_costs_no_row_or_is_named(rows):
    assert len(pages(rows("My export\n" + PLAIN["row_per_line"]))) == 3
    with pytest.raises(UsageError, match="remove the title"):
        rows("My export\n" + json.dumps([{"text": "One"}], indent=1))


def test_an_object_without_rows_is_refused_with_its_fields(rows):
    with pytest.raises(UsageError, match="only 'name', 'size'"):
        rows(json.dumps({"name": "settings", "size": 3}, indent=1))
