import json

import pytest

from redpajama_spark.ingest.parts import LEAST_PART_BYTES
from redpajama_spark.testing import warc
from tests.inputs.indexes import write_indexes
from tests.pipeline.helpers import prose
from tests.platforms.platforms import connect, platforms_with_one_in_ci


@pytest.mark.parametrize("start", platforms_with_one_in_ci(connect))
def test_selections_named_fields_and_split_files_work_on_every_platform(start, tmp_path):
    pages = [warc.Page(f"https://{'abc'[n % 3]}.example/{n}", prose(n)) for n in range(12)]
    warc.write_crawl(tmp_path / "base", [pages[:6], pages[6:]])
    write_indexes(tmp_path / "base", warc.SNAPSHOT, lambda url: "pol" if "//a." in url else "eng")
    crawl = ["--input", warc.SNAPSHOT, "--set", f"crawl.base={tmp_path / 'base'}"]
    padding = " " * (LEAST_PART_BYTES // 40)
    rows = (json.dumps({"id": n, "body": prose(n)}) + padding + "\n" for n in range(100))
    (tmp_path / "large.jsonl").write_text("".join(rows))

    with start(tmp_path) as platform:
        where = "content_languages = 'pol' AND year(fetch_time) = 2024"
        polish = platform.json("ingest", *crawl, "--where", where)
        wider = platform.json("ingest", *crawl, "--site", "a.example,b.example")
        whole = platform.json("ingest", *crawl)
        platform.command("ingest", "--input", tmp_path / "large.jsonl", "--text-field", "body")
        stored = platform.stored().rows("documents")

    counts = [(result["documents"], result["read_in_part"]) for result in (polish, wider, whole)]
    assert counts == [(4, 2), (8, 2), (12, 0)]
    assert sorted(row["url"] for row in stored if row["url"]) == sorted(p.url for p in pages)
    assert [(row["imported_id"], row["text"]) for row in stored if not row["url"]] == [
        (str(n), prose(n)) for n in range(100)
    ]
