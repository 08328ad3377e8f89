"""Made-up robots.txt responses, and a crawl of them."""

import gzip

from redpajama_spark.testing.warc import Page, write_warc

CRAWL = "CC-MAIN-2025-05"
NO_BOTS = "User-agent: GPTBot\nDisallow: /"


def robots(host, body=NO_BOTS, scheme="https", **more):
    return Page(f"{scheme}://{host}/robots.txt", body, "text/plain", **more)


def redirect(url, location):
    return Page(url, "", status=301, http_headers={"Location": location})


def write_robots_crawl(base, files):
    """Write a WARC file for each list of responses, and their listing. Return the files."""
    folder = f"crawl-data/{CRAWL}"
    keys = [f"{folder}/segments/0/robotstxt/part-{n:05}.warc.gz" for n in range(len(files))]
    written = [write_warc(base / key, one, CRAWL) for key, one in zip(keys, files, strict=True)]
    (base / folder / "robotstxt.paths.gz").write_bytes(gzip.compress("\n".join(keys).encode()))
    return written
