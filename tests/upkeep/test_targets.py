import pytest

from redpajama_spark.errors import UsageError
from redpajama_spark.upkeep.targets import read_targets

CLEAN = "spam.example\nhttps://news.example/story\n"


@pytest.mark.parametrize(
    ("url", "is_covered"),
    [
        ("https://news.example/story", True),
        ("http://WWW.News.example:80/story/#comments", True),
        ("https://news.example/story/2", False),
        ("https://news.example/story?page=2", False),
        ("https://news.example/", False),
        ("https://a.b.spam.example/x", True),
        ("https://notspam.example/", False),
        ("https://other.example/spam.example", False),
        ("https://home.example", True),
        ("https://home.example/about", False),
        (None, False),
    ],
)
def test_a_url_covers_one_page_and_a_domain_its_subdomains(url, is_covered):
    takedowns = read_targets(["news.example/story", "https://home.example/"], ["Spam.example"], [])

    assert bool(takedowns.covering(url)) == is_covered


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode(),
        CLEAN.upper().encode("utf-16"),
        b"\xef\xbb\xbf# Asked for in May\r\n\r\n  spam.example \r\nhttp://news.example/story/",
        b'url,reason\nspam.example,spam\n"https://news.example/story",privacy\n',
    ],
)
def test_a_list_as_people_save_it_names_the_same_targets(tmp_path, saved):
    (tmp_path / "list.txt").write_bytes(saved)

    targets = read_targets([], [], [str(tmp_path / "list.txt")]).targets

    assert targets == {"spam.example", "news.example/story"}


@pytest.mark.parametrize(
    "url", ["file:///data/a.html", "urn:isbn:0451450523", "http://intranet/a", "<http://a.org/b>"]
)
def test_any_address_that_explain_takes_can_be_taken_down(url):
    assert read_targets([url], [], []).covering(url.strip("<>"))


def test_a_wildcard_is_refused_unless_it_means_a_whole_domain(tmp_path):
    (tmp_path / "sites.txt").write_text("a.example/*\n*.b.example\nhttps://*.c.example/*")
    (tmp_path / "pages.txt").write_text("a.example/forum/*")

    targets = read_targets([], [], [str(tmp_path / "sites.txt")]).targets

    assert targets == {"a.example", "b.example", "c.example"}
    with pytest.raises(UsageError, match="give the URL of each page"):
        read_targets([], [], [str(tmp_path / "pages.txt")])


def test_an_unclear_line_stops_the_takedown(tmp_path):
    (tmp_path / "list.txt").write_text(CLEAN + "and the other one\n")

    with pytest.raises(UsageError, match=r"list\.txt, line 3"):
        read_targets([], [], [str(tmp_path / "list.txt")])


@pytest.mark.parametrize("domain", ["com", "", "news.example/story"])
def test_a_domain_that_would_erase_more_than_was_meant_is_refused(domain):
    with pytest.raises(UsageError, match="is not a domain"):
        read_targets([], [domain], [])
