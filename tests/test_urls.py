import random
import time
from collections import defaultdict
from urllib.parse import urlsplit

import pytest
from pyspark.sql import functions as F

from redpajama_spark.lake import page_keys
from redpajama_spark.lake.removals import Takedowns
from redpajama_spark.urls import (
    domain_target,
    host_and_port,
    host_of,
    page_key,
    page_names,
    url_target,
)
from tests.reference import first_urls

ORDINARY = (
    ["http://", "https://", "HTTPS://"],
    ["", "www.", "WWW.", "blog."],
    ["site.example", "Site.Example", "xn--bcher-kva.example", "10.0.0.1"],
    ["", "", ":80", ":443", ":8080"],
    ["", "/", "/aB", "/Ab/", "/caf%C3%A9", "/a%20b", "/a%2Fb", "/a,b;c=(d)", "/a//b.html"],
    ["", "", "?", "?id=1&Q=%26", "?utm_source=x", "?a=1&fbclid=2&b=3", "?ref=x&gclid=y"],
    ["", "#top"],
)
STARTS = ["http://", "HTTPS://www.", "//", "", " http://me@", "ftp:", "file:///", "http://http:"]
HOSTS = [
    *["a.example"] * 8,
    *("A.example.", "a.example:80", "a.example:0443", "a.example:8080", "a.example:", "[::1]:80"),
    *("www.www.a.example", "BÜCHER.example", "xn--bcher-kva.example", "b%C3%BCcher.example"),
    *("ａ。example", "x" * 260 + ".a.example", "", "a_b.☃.example", "\ufffd.example"),
]
PIECES = [
    *"//??&&=#pP%é É|+\n",
    *("%2F", "%2f", "%3F", "%26", "%3D", "%23", "%25", "%70", "%50", "%2570", "%20", "%7C", "%E9"),
    *("%C3%A9", "%c3%89", "#!", "#/", "Σ", "ς", "utm_source=", "?UTM_ID=x", "%75tm_id=", "?gclid="),
    *("?srsltid=x%26p", "?srsltid=x&p"),
]


def ordinary_urls(count):
    draw = random.Random(1)
    return ["".join(map(draw.choice, ORDINARY)) for _ in range(count)]


def odd_urls(count, hosts=HOSTS, after_host=("/", "/", "?", "#")):
    draw = random.Random(2)
    return [
        draw.choice(STARTS)
        + draw.choice(hosts)
        + draw.choice(after_host)
        + "".join(draw.choices(PIECES, k=draw.randrange(5)))
        for _ in range(count)
    ]


def groups(urls, key):
    alike = defaultdict(list)
    for url in urls:
        alike[key(url)].append(url)
    return [group for name, group in alike.items() if name and len(group) > 1]


def takedown_of(url):
    return Takedowns(frozenset({url_target(url)}))


@pytest.mark.parametrize(
    ("url", "key"),
    [
        (" HTTPS://me@WWW.Example.org:443/A/b/?utm_source=x#top", "example.org/A/b"),
        ("http://example.org./", "example.org"),
        ("example.org/a?id=1&fbclid=2&utm_source_platform=3&b=4", "example.org/a?id=1&b=4"),
        ("example.org/a?srsltid=Af&ref=x&source=y", "example.org/a?ref=x&source=y"),
        ("http://example.org:8080/a/?Q=1&gclid=2", "example.org:8080/a?Q=1"),
        ("http://wwwx.org/?utm_id=1#!/inbox", "wwwx.org/#!/inbox"),
        ("a.org/%7euser/caf%c3%a9/é x%2fy%", "a.org/~user/caf%C3%A9/%C3%A9%20x%2Fy%25"),
        ("https://Straße.example/", "xn--strae-oqa.example"),
        ("https://ΟΔΟΣ-1.example/", "xn---1-k9b7bby.example"),
        ("mailto:ann@a.org", "mailto:ann@a.org"),
        (" ", None),
    ],
)
def test_a_page_has_one_spelling(url, key):
    assert page_key(url) == key


@pytest.mark.parametrize(
    "query", ["?utm_source=x", "?srsltid=AfmB", "/?UTM_Campaign=Q%26A&_gl=1*x", "?gbraid=1#top"]
)
def test_a_takedown_ignores_tracking_parameters_on_either_side(query):
    page = "https://a.example/p"

    assert takedown_of(page).covering(page + query)
    assert takedown_of(page + query).covering(page)
    assert not takedown_of(page + query).covering(page + "?id=2")


def test_a_takedown_covers_all_that_the_first_release_did():
    alike = groups(odd_urls(40_000), first_urls.url_target)

    for first, *others in alike:
        for asked, stored in [*((first, url) for url in others), (others[0], first)]:
            assert takedown_of(asked).covering(stored), (asked, stored)
    assert len(alike) > 1000


def test_a_takedown_covers_every_url_with_the_same_key():
    for first, *others in groups(odd_urls(40_000), page_key):
        if all(map(page_names, [first, *others])):
            assert all(map(takedown_of(first).covering, [first, *others])), (first, others)


def test_a_recorded_target_still_covers_what_it_did():
    for url in odd_urls(20_000, [*HOSTS, "straße.example", "οδος.example", "a\u200db.example"]):
        for target in first_urls.url_target(url), first_urls.domain_target(url):
            if target and first_urls.covering({target}, url):
                assert Takedowns(frozenset({target}), has_old_hosts=True).covering(url), url


def test_a_recorded_target_gains_the_wider_match_and_is_not_decoded_again():
    asked = ["a.example/p?srsltid=x", "a.example/100%2570"]
    recorded = Takedowns(frozenset(map(first_urls.url_target, asked)), has_old_hosts=True)

    assert recorded.covering("https://a.example/p?utm_id=1") == "a.example/p?srsltid=x"
    assert recorded.covering("https://a.example/100%2570?gclid=1")
    assert not recorded.covering("https://a.example/100p")


def test_a_sharp_s_is_another_site_than_a_double_s():
    sharp, double = (
        Takedowns(frozenset({domain_target(name)})) for name in ("straße.de", "strasse.de")
    )
    urls = ["http://xn--strae-oqa.de/", "http://www.Straße.de/a", "http://strasse.de/"]

    assert [bool(sharp.covering(url)) for url in urls] == [True, True, False]
    assert [bool(double.covering(url)) for url in urls] == [False, False, True]


@pytest.mark.parametrize("piece", ["/", "?&", "@", ":0", "é.", "%", "&utm_a"])
def test_a_very_long_url_takes_little_time(piece):
    started = time.process_time()
    for url in f"http://a{piece * 30_000}x", f"http://a/?{piece * 30_000}x":
        assert page_key(url) and url_target(url)
    assert time.process_time() - started < 2


def spelled(spark, urls, *columns):
    frame = spark.createDataFrame([(url,) for url in urls], "url string")
    return frame.select("url", *columns).collect()


def test_spark_spells_every_url_as_python_does(spark):
    url = F.col("url")
    urls = [*ordinary_urls(2000), *odd_urls(10_000, after_host=["/", ""]), None, ""]
    urls.append("a.org/" + "%C3%A9" * 20_000)

    for row, key, host, rest in spelled(
        spark, urls, page_keys.page_key(url), *page_keys.name_parts(url)
    ):
        assert key == page_key(row), row
        assert not (host and rest) or [host + rest] == page_names(row), row


def test_spark_finds_the_host_and_port_that_python_does(spark):
    urls = [*odd_urls(3000), *ordinary_urls(500), "", None]

    rows = spelled(spark, urls, page_keys.host_and_port(F.col("url")))

    assert [host for _, host in rows] == [host_and_port(url) for url, _ in rows]


def test_an_ordinary_url_keeps_its_first_key_and_never_reaches_python(spark, monkeypatch):
    monkeypatch.setattr("redpajama_spark.urls.page_key", lambda url: url and "from Python")
    keys = page_keys.page_key(F.col("url")), F.expr(first_urls.normalised_url())

    rows = spelled(spark, [*ordinary_urls(3000), "http://bücher.example/"], *keys)

    assert [key for _, key, first in rows if key != first] == ["from Python"]


def test_a_lake_of_the_first_release_keeps_its_split_key(spark):
    keys = page_keys.split_key(F.col("url"), 1), F.expr(first_urls.normalised_url())

    assert all(key == first for _, key, first in spelled(spark, [*odd_urls(3000), None], *keys))


def test_the_host_is_the_one_that_urlsplit_finds():
    rng, pieces = random.Random(0), [*"ab.-/:@?#A9\t\n é[", "www.", ".org", "/"]
    for _ in range(5000):
        url = rng.choice(["http://", "https://"]) + "".join(rng.choices(pieces, k=rng.randrange(7)))
        try:
            expected = (urlsplit(url).hostname or "").rstrip(".") or None
        except ValueError:
            expected = None

        assert host_of(url) == expected, url
