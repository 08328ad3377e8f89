import random

from redpajama_spark.lake.removals import Takedowns
from redpajama_spark.upkeep.matching import candidates, covered_by
from redpajama_spark.urls import domain_target, url_target

PARTS = (
    ["http://", "HTTPS://", "//", "", " http://", "\thttps://", "ftp:", "http:/", "a/b//"],
    ["", "", "user@", "a:b@c@", "é@"],
    ["", "www.", "WWW.", "www.www.", "sub.", "a.b.", ".", "x" * 260 + ".", "K."],
    ["site.example", "SITE.example.", "bücher.example", "xn--bcher-kva.example", "[::1]", "b.test"],
    ["", "", ":80", ":", ":٨", ":x", "\n"],
    ["", "/", "/p", "/P/", "/%70", "/ü", "/%C3%BC", "?q", "/?q", "/p/?q", "/p?/?", "/a b", "/p\n"],
    ["", "", "", "?utm_source=x", "&SRSLTID=1&r", "?gclid=a%26b"],
    ["", "", "#top", "#é", " ", "//"],
)


def frame_of(spark, urls):
    return spark.createDataFrame(list(enumerate(urls)), "number long, url string")


def test_spark_finds_exactly_the_pages_that_python_would(spark):
    draw = random.Random(0)
    urls = ["".join(map(draw.choice, PARTS)) for _ in range(6000)]
    pages = {url_target(url) for url in draw.sample(urls, 40)} - {None}
    takedowns = Takedowns(frozenset({*pages, domain_target("b.test"), "sub.site.example"}))

    found = covered_by(takedowns, frame_of(spark, [*urls, None])).collect()

    expected = [(n, takedowns.covering(url)) for n, url in enumerate(urls)]
    assert sorted((row.number, row.target) for row in found) == [e for e in expected if e[1]]
    assert 500 < len(found) < 5000


def test_python_sees_no_ordinary_url_that_is_not_taken_down(spark):
    urls = [
        "https://www.site.example/p/",
        "https://site.example/other",
        "https://other.example/caf%C3%A9",
        "https://other.example/café",
    ]

    found = candidates(Takedowns(frozenset({"site.example/p"})), frame_of(spark, urls))

    assert [row.url for row in found.collect()] == urls[:1]


def test_a_page_comes_with_every_target_that_covers_it(spark):
    targets = ["site.example/p", "site.example/p?srsltid=recorded", "site.example"]
    urls = ["https://site.example/p?fbclid=1", "https://old.example/p"]
    takedowns = Takedowns(frozenset([*targets, "old.example/p?utm_source=recorded"]))

    found = covered_by(takedowns, frame_of(spark, urls)).sort("number").collect()

    assert [row.targets for row in found] == [targets, ["old.example/p?utm_source=recorded"]]


def test_a_domain_covers_its_front_page_with_a_query():
    takedowns = Takedowns(frozenset({"site.example", url_target("other.example/?p=1")}))

    assert takedowns.covering("https://blog.site.example/?p=1") == "site.example"
    assert takedowns.covering("https://blog.other.example/?p=1") is None
