"""Pages, robots.txt files, and the verdicts that they must give on any platform."""

from redpajama_spark.testing.warc import Page, write_warc
from tests.scores.robots_crawl import redirect, robots, write_robots_crawl

PRIVATE = "User-agent: CCBot\nDisallow: /private\nAllow: /private/open"
LATER = "2025-01-20T00:00:00Z"
UNKNOWN, ALLOWED, BLOCKED = (False, False), (True, False), (True, True)
VERDICTS = {
    "https://absent.org/": UNKNOWN,
    "https://closed.org/a": BLOCKED,
    "http://CLOSED.org.:80/b": BLOCKED,
    "https://closed.org/robots.txt": ALLOWED,
    "https://www.closed.org/": UNKNOWN,
    "https://closed.org:8443/": UNKNOWN,
    "https://me@bücher.example/": BLOCKED,
    "https://gone.org/": ALLOWED,
    "https://failing.org/": BLOCKED,
    "https://reopened.org/": ALLOWED,
    "http://moved.org/private": BLOCKED,
    "https://five.org/": BLOCKED,
    "https://six.org/": UNKNOWN,
    "https://lost.org/": UNKNOWN,
    "https://half-lost.org/": BLOCKED,
    "https://other.org/x": BLOCKED,
    "https://other.org/private": ALLOWED,
    **{f"https://large.org/private/{n}": BLOCKED for n in range(10)},
    **{f"https://large.org/private/open/{n}": ALLOWED for n in range(10)},
}
LICENSED, RESERVED = "https://absent.org/", "https://gone.org/"


def _chain(host, redirects):
    urls = [f"https://{host}/robots.txt", *(f"https://{host}/{n}" for n in range(redirects))]
    return [*map(redirect, urls[:-1], urls[1:]), Page(urls[-1], "User-agent: *\nDisallow: /")]


def write_robots(base):
    first = [
        robots("closed.org"),
        robots("xn--bcher-kva.example"),
        robots("gone.org", status=404),
        robots("failing.org", "", status=503),
        robots("reopened.org", "", "http", date=LATER),
        redirect("http://moved.org/robots.txt", "https://large.org:443/robots.txt"),
        redirect("https://lost.org/robots.txt", "/nowhere"),
        redirect("http://half-lost.org/robots.txt", "/robots.txt"),
    ]
    second = [
        robots("reopened.org"),
        robots("half-lost.org"),
        robots("large.org", PRIVATE, date=LATER),
        robots("other.org", "User-agent: *\nDisallow: /x"),
    ]
    third = [robots("large.org"), *_chain("five.org", 5), *_chain("six.org", 6)]
    return write_robots_crawl(base, [first, second, third])


def write_pages(path):
    link = '<a href="https://creativecommons.org/licenses/by-sa/4.0/">Licence</a>'
    pages = [
        Page(
            url,
            f"<p>This is the page with the number {n}.</p>" + link * (url == LICENSED),
            http_headers={"tdm-reservation": "1"} if url == RESERVED else {},
        )
        for n, url in enumerate(VERDICTS)
    ]
    return write_warc(path, pages)


def verdicts_in(lake):
    urls = {row["id"]: row["url"] for row in lake.rows("documents")}
    rows = lake.rows("scores_robots")
    assert len(rows) == len({row["id"] for row in rows})
    return {urls[row["id"]]: (row["robots_known"], row["robots_blocked"]) for row in rows}
