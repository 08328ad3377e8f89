import json
import shutil
from collections import Counter

import pytest

from redpajama_spark.testing import TemporaryLake
from redpajama_spark.testing.servers import FaultyServer
from tests.inputs import reading
from tests.inputs.indexes import bytes_asked, write_indexes
from tests.pipeline.helpers import inputs


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "pages"), [("warc", 1401), ("wet", 1400)])
def test_every_real_page_is_accounted_for(lake, shared_data, kind, pages):
    listing = shared_data / "crawl" / "crawl-data" / "CC-MAIN-2024-10" / f"{kind}.paths.gz"

    funnel = lake.command("run", *inputs(listing), "--json").json

    rows = {table: len(lake.rows(table)) for table in lake.versions()}
    assert rows["documents"] + rows["rejects"] == pages
    assert rows["documents"] == rows["signals"] == rows["signatures"] == funnel["documents"]
    assert rows["corpus"] == funnel["kept"] > pages / 4


@pytest.mark.slow
def test_the_indexes_give_what_a_whole_run_has_and_fetch_little_else(lake, shared_data, tmp_path):
    crawl, base = "CC-MAIN-2024-10", tmp_path / "base"
    shutil.copytree(shared_data / "crawl", base, copy_function=shutil.copyfile)
    (base / "crawl-data" / crawl).chmod(0o755)
    base.chmod(0o755)
    texts = (page for file in base.rglob("*.wet.gz") for page in reading.pages(reading.read(file)))
    languages = {
        page.url: json.loads(page.metadata or "{}").get("identified_languages") for page in texts
    }
    rows = write_indexes(base, crawl, languages.get, lines_in_block=100)
    lake.command("ingest", *inputs(crawl), "--set", f"crawl.base={base}")
    site, _ = Counter(row["url_host_name"].removeprefix("www.") for row in rows).most_common(1)[0]
    selections = {
        ("--where", "content_languages = 'pol'"): lambda row: row["content_languages"] == "pol",
        ("--site", site): lambda row: f".{row['url_host_name']}".endswith(f".{site}"),
    }
    for flags, is_chosen in selections.items():
        part, chosen = TemporaryLake(tmp_path / flags[0]), list(filter(is_chosen, rows))
        with FaultyServer(base) as server:
            part.command("ingest", *inputs(crawl), *flags, "--set", f"crawl.base={server.url}")

        urls, size = (
            {row["url"] for row in chosen},
            sum(row["warc_record_length"] for row in chosen),
        )
        assert (
            part.rows("documents") == [d for d in lake.rows("documents") if d["url"] in urls] != []
        )
        assert size <= bytes_asked(server) <= 2 * size
        print(flags, len(chosen), len(part.rows("documents")), size, bytes_asked(server))
