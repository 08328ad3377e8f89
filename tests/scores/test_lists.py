import gzip
import pickle

import pyarrow as pa
import pytest
from pydantic import TypeAdapter, ValidationError

from redpajama_spark.config.lists import ListSettings
from redpajama_spark.config.settings import Settings
from redpajama_spark.errors import UsageError
from redpajama_spark.models.store import ModelStore
from redpajama_spark.scores.registry import scorers
from tests.paths import ROOT

pytestmark = pytest.mark.usefixtures("own_cache")


def scorer_of(folder, content, store=None):
    path = folder / "list.txt"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    settings = Settings(lists={"Bad": str(path), "off": None})
    (scorer,) = scorers(settings, store or ModelStore())
    return scorer


def listed(scorer, *urls):
    batch = pa.RecordBatch.from_pydict({"url": pa.array(urls, pa.string())})
    return scorer(batch, "en").column("listed_bad").to_pylist()


@pytest.mark.parametrize(
    "line",
    [
        *("example.org", "  EXAMPLE.Org.  ", "https://example.org/", "HTTP://example.org:8080"),
        *("*.example.org", ".example.org", "example.org/*", "//example.org", "||example.org^$all"),
        *("example.org # seen in 2024", "example.org#spam", "example.org\tcopies other.net"),
        *(
            "0.0.0.0 example.org",
            "127.0.0.1 localhost a.com example.org",
            "example.org // other.net",
        ),
        *('"example.org",', "7,example.org,other.net", "https://example.org,spam", "- example.org"),
        *(
            '["a.com", "example.org"]',
            "example.org;2024",
            "02.01.2024;0.93;example.org",
            "net\nexample.org",
            ".org",
        ),
    ],
)
def test_a_domain_covers_itself_and_its_subdomains_however_it_is_written(tmp_path, line):
    scorer = scorer_of(tmp_path, f"# other.net\n! other.net\n; other.net\n// other.net\n\n{line}\n")
    inside = ["http://example.org", "https://me@A.b.Example.ORG.:8443/x?y#z", "example.org?q"]
    outside = [
        "http://other.net/example.org",
        "http://example.org@other.net/",
        None,
        "",
        "http://[",
    ]
    if line != ".org":
        outside += ["http://notexample.org/", "http://example.org.uk/"]
    assert listed(scorer, *inside, *outside) == [True] * len(inside) + [False] * len(outside)


@pytest.mark.parametrize(
    ("entry", "inside", "outside"),
    [
        (
            "https://www.Example.org/Bad/",
            ["example.org/bad", "http://www.example.org/BAD/x?y", "example.org/bad?z#a"],
            ["example.org/badge", "example.org/", "blog.example.org/bad"],
        ),
        ("a.org/p?id=1", ["a.org/p?id=1", "a.org/p/?id=1&b=2"], ["a.org/p?id=12", "a.org/p"]),
        ("a.org/x,y;z", ["a.org/x,y;z"], ["a.org/x"]),
        ("a.org/café", ["http://a.org/caf%C3%A9"], ["a.org/cafe"]),
        ("www.a.org", ["www.a.org/x", "a.org", "a.org/x", "b.www.a.org"], ["blog.a.org"]),
        ("MÜNCHEN.de", ["http://xn--mnchen-3ya.de/", "http://münchen.de"], ["munchen.de"]),
        ("a.org/p?utm_source=x", ["a.org/p", "a.org:443/%70?srsltid=1"], ["a.org/q"]),
        ("a.org/p?id=1", ["a.org/p?gclid=2&id=1"], ["a.org/p?gclid=1"]),
        ("8.8.4.4\n2.3.4", ["http://8.8.4.4:80/a"], ["http://1.2.3.4/", "18.8.4.4"]),
        ("[2606:4700::1]", ["http://[2606:4700::1]:80/a"], ["http://[2606:4700::2]/"]),
    ],
)
def test_an_entry_covers_what_lies_below_it_and_no_more(tmp_path, entry, inside, outside):
    found = listed(scorer_of(tmp_path, entry), *inside, *outside)
    assert found == [True] * len(inside) + [False] * len(outside)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_list_reads_alike_however_it_was_saved(tmp_path, encoding, newline):
    content = newline.join(["a.org", "", "café.fr", "b.org"]).encode(encoding)
    for saved in (content, gzip.compress(content)):
        assert all(listed(scorer_of(tmp_path, saved), "a.org", "café.fr", "b.org"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"PK\3\4\0\0", "is not text"),
        (gzip.compress(b"a.org\n" * 9999)[:-20], "cannot be read"),
        ("<html>\n<h1>Not Found</h1>\n</html>", "is not a list .line 1"),
    ],
)
def test_a_file_that_is_no_list_is_refused_by_name(tmp_path, content, message):
    with pytest.raises(UsageError, match=f"list.txt {message}"):
        scorer_of(tmp_path, content)


def test_unclear_lines_and_empty_lists_get_a_warning(tmp_path, caplog):
    assert listed(scorer_of(tmp_path, "a.org\nsee the wiki\nb.org"), "b.org") == [True]
    assert listed(scorer_of(tmp_path, "# nothing yet"), "b.org") == [False]
    assert "line 2" in caplog.messages[0]
    assert "lists nothing" in caplog.messages[1]


def test_a_long_list_travels_as_eight_bytes_an_entry_in_shared_storage(tmp_path):
    store = ModelStore(str(tmp_path / "shared"))
    scorer = scorer_of(tmp_path, "".join(f"site{n}.com\n" for n in range(200_000)), store)

    sent = pickle.dumps(scorer)

    assert len(sent) < 1000
    assert scorer.hashes.local_path().parent == tmp_path / "shared"
    assert scorer.hashes.local_path().stat().st_size < 8 * 200_000 + 1000
    assert listed(pickle.loads(sent), "a.site199999.com", "site200000.com") == [True, False]
    assert listed(scorer) == []


def test_a_host_is_listed_by_idna_2008(tmp_path):
    scorer = scorer_of(tmp_path, (ROOT / "tests/scores/data/sharp-s-list.txt").read_bytes())

    assert listed(scorer, "https://xn--strae-oqa.example/page") == [True]
    assert listed(scorer, "https://strasse.example/page") == [False]


def test_each_lake_is_warned_once_although_a_list_is_parsed_only_once(tmp_path, caplog):
    first, content = ModelStore(), "a.org\nsee the wiki\nb.org"

    for store in first, ModelStore():
        scorer_of(tmp_path, content, store)
    scorer_of(tmp_path, content, ModelStore(remembered=first.used))

    assert len(caplog.messages) == 2


def test_the_fingerprint_follows_the_content(tmp_path):
    prints = [scorer_of(tmp_path, text).fingerprint for text in ("a.org", "b.org", "a.org")]
    assert prints[0] == prints[2] != prints[1]


def test_a_name_must_suit_a_column():
    with pytest.raises(ValidationError, match="letters, digits and _"):
        TypeAdapter(ListSettings).validate_python({"my list": "a.txt"})
