import gzip
import random
from urllib.parse import urlsplit

import pytest

from redpajama_spark.errors import RedPajamaError, UsageError
from redpajama_spark.inputs import cdxj
from redpajama_spark.testing.servers import FaultyServer
from tests.inputs.indexes import bytes_asked, cdxj_line, surt, write_cdxj
from tests.inputs.reading import quick

CRAWL = "CC-MAIN-2024-30"


def lines_of(urls):
    places = {"warc_filename": "crawl-data/warc/a.warc.gz", "warc_record_length": 1}
    return [
        cdxj_line({"url": url, "url_surtkey": surt(url), "warc_record_offset": n, **places})
        for n, url in enumerate(urls)
    ]


def offsets_of(base, *sites):
    found = cdxj.records_of_sites(CRAWL, sites, quick(base=str(base)), set())
    return sorted(offset for _, chosen in found for offset in chosen.records[:, 0].tolist())


@pytest.mark.parametrize("step", [32 << 10, 50])
@pytest.mark.parametrize("lines_in_block", [1, 7, 1000])
def test_a_site_gives_its_own_and_its_subdomains_pages_wherever_blocks_begin(
    tmp_path, monkeypatch, step, lines_in_block
):
    monkeypatch.setattr(cdxj, "_STEP", step)
    chance = random.Random(lines_in_block)
    sites = ["a.com", "b.org", "ab.org", "b-c.org", "b1.org", "x.b.org", "b.org.uk", "z.zw"]
    hosts = [*sites, "www.b.org", "b.org:8080", "y.x.b.org"]
    urls = [f"https://{chance.choice(hosts)}/{n}" for n in range(150)]
    write_cdxj(tmp_path, CRAWL, lines_of(urls), lines_in_block)

    for site in [*sites, "org", "aa.aa", "c.org", "zz.zz"]:
        is_on_site = [f".{urlsplit(url).hostname}".endswith(f".{site}") for url in urls]
        assert offsets_of(tmp_path, site) == [n for n, on in enumerate(is_on_site) if on], site
    assert offsets_of(tmp_path, "b.org", "x.b.org") == offsets_of(tmp_path, "b.org")


def test_a_look_up_fetches_a_small_part_of_a_large_index(tmp_path, monkeypatch):
    monkeypatch.setattr(cdxj, "_STEP", 256)
    write_cdxj(tmp_path, CRAWL, lines_of(f"https://site{n}.org/" for n in range(3000)), 2, 500)
    size = next(tmp_path.rglob("cluster.idx")).stat().st_size

    with FaultyServer(tmp_path) as server:
        assert offsets_of(server.url, "site1234.org") == [1234]

    assert bytes_asked(server, "cluster.idx") < size / 10 and len(server.requests_for(".gz")) <= 4


def test_a_missing_or_corrupt_index_is_named(tmp_path):
    with pytest.raises(UsageError, match=r"needs the CDXJ index of CC-MAIN-2024-30.*cluster\.idx"):
        offsets_of(tmp_path, "a.org")
    write_cdxj(tmp_path, CRAWL, lines_of(["https://a.org/"]))
    next(tmp_path.rglob("cdx-*")).write_bytes(bytes(500))
    with pytest.raises(RedPajamaError, match="is corrupt"):
        offsets_of(tmp_path, "a.org")


def test_common_crawls_own_lines_give_their_pages_without_robots_txt(shared_data, tmp_path):
    file = shared_data / "recipes" / "filtered_CC-MAIN-2024-30_cdx-00187.gz"
    lines = gzip.decompress(file.read_bytes()).splitlines()
    write_cdxj(tmp_path, CRAWL, lines, 100)

    hosts = {urlsplit(cdxj.parse_line(line).url).hostname.removeprefix("www.") for line in lines}

    assert (len(lines), len(hosts)) == (1140, 2) and len(offsets_of(tmp_path, *hosts)) == 1114
