"""A page's licence and opt-outs, from its markup and its HTTP headers."""

import json
import time

import pytest

from redpajama_spark.extract.opt_outs import is_opted_out
from redpajama_spark.extract.pages import extract_page
from redpajama_spark.testing import warc
from tests.inputs.reading import pages, read, read_bytes

SITE = "https://creativecommons.org"
BY, SA, ND, NC = (f"{SITE}/licenses/{code}/4.0/" for code in ("by", "by-sa", "by-nd", "by-nc"))


def license_of(html):
    return extract_page(html.encode(), None, "main").license


def link(url):
    return f'<a href="{url}">Licence</a>'


def json_ld(value):
    return f'<script type="application/ld+json">{json.dumps(value)}</script>'


def opted_out(page):
    extracted = extract_page(page.html, page.content_type, "main")
    return is_opted_out(page.opt_outs, extracted.opt_outs)


@pytest.mark.parametrize(
    ("url", "name"),
    [
        (SA, "cc-by-sa-4.0"),
        ("//www.CreativeCommons.ORG/Licenses/BY-NC-SA/3.0/de/deed.en", "cc-by-nc-sa-3.0"),
        ("creativecommons.org/licenses/by-nc-nd/2.5", "cc-by-nc-nd-2.5"),
        (f"{SITE}/licenses/by-nd-nc/1.0/", "cc-by-nc-nd-1.0"),
        (f"{SITE}/publicdomain/zero/1.0/", "cc-zero-1.0"),
        (f"{SITE}/publicdomain/mark/1.0/", "cc-mark-1.0"),
        (f"{SITE}/publicdomain/certification/1.0/us/", "cc-certification-1.0"),
        ("/out?to=https%3A%2F%2Fcreativecommons%2Eorg%2flicenses%2Fby%2F4.0", "cc-by-4.0"),
        ("https:&#x2F;&#x2F;creativecommons.org&#x2F;licenses&#47;by&#47;4.0", "cc-by-4.0"),
        (f"{SITE}/about/", None),
        (f"{SITE}/licenses/by/", None),
        (f"{SITE}/licenses/sampling/1.0/", None),
        ("https://notcreativecommons.org/licenses/by/4.0/", None),
    ],
)
def test_a_licence_is_named_by_its_code_and_version(url, name):
    assert license_of(link(url)) == license_of(link(f" {url}")) == name


@pytest.mark.parametrize(
    "html",
    [
        f'<meta name="license" content="{BY}">',
        f"<META CONTENT = '{BY}' PROPERTY = 'OG:License' />",
        f"<link href={BY} rel=license>",
        f'<A title="a > b"\nHREF="{BY}">',
        json_ld({"license": BY}).replace("/licenses/", r"\/licenses\/"),
        json_ld([{"license": {"@id": BY}}]),
        json_ld({"@graph": [{"name": "x"}, {"license": ["/terms", {"url": BY}]}]}),
        json_ld({"image": {"@type": "ImageObject", "license": NC}, "about": {"license": BY}}),
        json_ld({"citation": {"license": NC}, "license": BY}),
    ],
)
def test_a_licence_is_found_however_its_tag_is_written(html):
    assert license_of(html) == "cc-by-4.0"


@pytest.mark.parametrize(
    "html",
    [
        f"<!-- {link(BY)} -->",
        f"<p>See {BY}</p>",
        f"<script>map.credit = '{link(BY)}'</script>",
        f"<textarea>{link(BY)}</textarea>",
        f'<a href="/" title="{BY}">',
        f'<img src="{BY}88x31.png">',
        f'<meta name="description" content="{BY}">',
        f'<a name="license" content="{BY}">',
        json_ld({"description": BY, "license": [1, None, {"url": 2}]}),
        json_ld({"license": BY})[:-20] + "</script>",
    ],
)
def test_a_mention_is_no_licence(html):
    assert license_of(html) is None


def test_the_most_trusted_kind_of_tag_wins_wherever_it_stands():
    tags = [link(NC), f"<link href={ND}>", json_ld({"license": SA})]
    tags += [f"<meta name=license content={BY}>", "<meta name=license content=Ours>"]

    found = [license_of("".join(tags[:count])) for count in range(1, 6)]

    assert found == ["cc-by-nc-4.0", "cc-by-nd-4.0", "cc-by-sa-4.0", "cc-by-4.0", "cc-by-4.0"]


@pytest.mark.parametrize(
    "html",
    [
        f"<head><link href={BY}></head><body><footer><link href={NC}></footer>",
        f"<body><link href={NC}><footer><link href={BY}></footer>",
        f"<p>{link(NC)}<footer><div><p>{link(BY)}</div></footer>{link(ND)}",
        f'<p>{link(NC)}<div id="Footer">{link(BY)}</div>',
        f'<p>{link(NC)}<div class="wide site-footer">{link(BY)}</div>',
        f"<footer></footer><p>{link(BY)}<p>{link(NC)}",
    ],
)
def test_a_tie_goes_to_the_head_then_a_footer_then_the_first(html):
    assert license_of(html) == "cc-by-4.0"


@pytest.mark.parametrize(
    ("headers", "html", "expected"),
    [
        ("", "", False),
        ("X-Robots-Tag: noindex, NoAI", "", True),
        ("x-robots-tag: ccbot: noai\r\nX-Robots-Tag: nofollow", "", True),
        ("X-Robots-Tag: noimageai, noindex", "", False),
        ("", '<meta content="index,noai" name="ROBOTS">', True),
        ("", "<meta name=robots content=noai><meta name=robots content=all>", True),
        ("", "<meta name=keywords content=noai><p>noai", False),
        ("", "<!-- <meta name=robots content=noai> -->", False),
        ("TDM-Reservation: 1", "", True),
        ("tdm-reservation: 0", "", False),
        ("tdm-reservation: 0", "<meta name='tdm-reservation' content=' 1 '>", True),
        ("tdm-reservation: 1", "<meta name=tdm-reservation content=0>", False),
        ("tdm-reservation: 1", "<meta name=tdm-reservation content=maybe>", True),
        ("X-Robots-Tag: noai", "<meta name=tdm-reservation content=0>", True),
    ],
)
def test_noai_anywhere_opts_out_and_the_page_overrides_a_tdm_header(
    tmp_path, headers, html, expected
):
    head = f"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n{headers}".strip()
    record = warc.record("response", f"{head}\r\n\r\n{html}<p>Text".encode())

    [page] = pages(read_bytes(tmp_path, warc.gzip_members([record])))

    assert opted_out(page) is expected


@pytest.mark.parametrize(
    "html",
    [
        "<p>" + link(NC) + ("<div class=x>" + link(BY)) * 10_000,
        link("creativecommons.org/licenses/by" * 30_000),
        link("m" * 1_000_000),
        link(f"{BY}&#{'1' * 5000};"),
        f'<script type="application/ld+json">{"[" * 500_000}"{BY}"</script>',
        "<meta name=robots content=noaix>" * 30_000,
    ],
    ids=range(6),
)
def test_a_hostile_page_is_read_quickly(html):
    license_of(link(BY))
    started = time.process_time()

    license_of(html)

    assert time.process_time() - started < 2


def test_real_pages_state_their_reservations_and_licences(shared_data):
    files = sorted(shared_data.glob("crawl/**/*.warc.gz"))
    found = [page for file in files for page in pages(read(file)) if page.html]

    hosts = {page.url.split("/")[2] for page in found if opted_out(page)}
    licensed = [page for page in found if extract_page(page.html, None, "all").license]

    assert hosts == {"www.corriere.it", "www.lesechos.fr", "www.lttlabs.com"}
    # Nine more have a licence's address only in prose, a script, a comment or a tooltip.
    assert len(licensed) == 72
