import pytest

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
