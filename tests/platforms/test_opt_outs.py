import pytest

from tests.annotate import opt_outs
from tests.platforms.platforms import catalog, connect, spark35


@pytest.mark.full
@pytest.mark.parametrize("start", [connect, catalog, spark35])
def test_robots_verdicts_and_opt_outs_are_the_same_on_every_platform(start, tmp_path):
    opt_outs.write_robots(tmp_path / "robots")
    pages = opt_outs.write_pages(tmp_path / "pages.warc.gz")
    with start(tmp_path) as platform:
        platform.command("ingest", "--input", pages)

        platform.command("annotate", "--set", f"scores.robots={tmp_path / 'robots'}")

        assert opt_outs.verdicts_in(platform.stored()) == opt_outs.VERDICTS
        query = "SELECT url FROM signals WHERE opted_out AND robots_known"
        assert platform.json("sql", query)["rows"] == [{"url": opt_outs.RESERVED}]
