"""Block lists and takedown lists share one reader, so each form is tried on both."""

import time

import pytest

from redpajama_spark.errors import UsageError
from redpajama_spark.models.store import ModelStore
from redpajama_spark.scores.lists_format import keys_in
from redpajama_spark.upkeep.targets import read_targets

PAGES = [f"site{n % 7}.example/news/story-{n}" for n in range(200)]
DOMAINS = [f"site{n}.example" for n in range(200)]
# What comes first, and each row, with `{}` for the entry and `{n}` for the row's number.
FORMS = {
    "plain": ("", "{}"),
    "reason": ("", "{},spam"),
    "distinct reasons": ("", "{},reason{n}"),
    "a key and its value": ("", "{},ticket={n}"),
    "a count": ("", "{},{n}"),
    "space after the comma": ("", "{}, spam"),
    "semicolons": ("", "{};spam, scam"),
    "semicolon in the reason": ("", "{},spam; scam"),
    "tabs": ("", "{}\tspam"),
    "quotes": ("", '"{}","spam, ""mostly"""'),
    "empty cells": ("", ",{},,\n,,,"),
    "empty first cell": ("", ";{};spam"),
    "empty first tab": ("", "\t{}\t"),
    "later column": ("", "{n},2024-05-01,0.93,ann@mail.example,{},spam"),
    "numbered rows": ("", "#{n},{}"),
    "note after spaces": ("", "{}   spam"),
    "comment": ("# From May, or so\n", "{} # see other.example, too"),
    "bullets": ("", "{n}. <{}>"),
    "header": ("url,reason\n", "{},spam"),
    "one column": ("URL\n", "{}"),
    "header of two words": ("Id;Infringing URL;Reported by site\n", "{n};{};other.example"),
    "header as a comment": ("# id,url,note\n", "{n},{},other.example"),
    "repeated header": ("", "url,reason\n{},spam"),
    "title": ("Takedowns for news.example,,\n,,\nNo.,Link,Reason\n", "{n},{},spam"),
    "title that names the column": ("Blocked sites\n\nreason\tdomain\n", "spam\t{}"),
    "stated delimiter": ("sep=;\nurl;reason\n", "{};a,b"),
    "stated delimiter, no header": ("sep=|\n", "{}|spam"),
    "pipes, no header": ("", "{}|spam"),
    "pipes": ("url|reason\n", "{}|spam"),
    "dot in the reason": ("", "{},Spam. See sec. 4.2 e.g."),
    "domain in a sentence": ("", "{},copied from other.example"),
    "domain as the reason": ("reason,url\n", "other.example,{}"),
    "names of sites": ("Site,URL\n", "Daily News,{}"),
    "reason of two lines": ("url,reason\n", '{},"copy of\n\nother.example"'),
    "stray quote": ("", '{},"spam'),
    "comma in an earlier cell": ("name,url\n", "Smith, Ann,{}"),
}


@pytest.fixture(params=["block list", "takedown"])
def read(request, tmp_path, caplog):
    """Return the entries of a list with this content, and the warnings."""

    def read(content, name="list.txt"):
        path, warnings = tmp_path / name, []
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        if request.param == "takedown":
            caplog.clear()
            return read_targets([], [], [str(path)]).targets, caplog.messages
        return set(keys_in(ModelStore().require(str(path)), warnings)), warnings

    read.is_takedown = request.param == "takedown"
    return read


def saved(form, entries):
    start, row = FORMS[form]
    return start + "".join(row.format(entry, n=n) + "\n" for n, entry in enumerate(entries))


@pytest.mark.parametrize("form", FORMS)
def test_every_entry_is_read_and_nothing_else(read, form):
    urls = [f"https://{page}" for page in PAGES]

    for entries, expected in (urls, PAGES), (PAGES, PAGES), (DOMAINS, DOMAINS):
        assert read(saved(form, entries), "list.csv") == (set(expected), [])
        assert read(saved(form, entries))[0] >= set(expected)
        assert not any("other" in entry for entry in read(saved(form, entries))[0])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
@pytest.mark.parametrize("form", ["reason", "stated delimiter", "reason of two lines"])
def test_the_encoding_and_line_ends_make_no_difference(read, form, encoding, newline):
    content = saved(form, ["a.example/café", "b.example"]).replace("\n", newline)

    assert read(content.encode(encoding)) == ({"a.example/café", "b.example"}, [])


@pytest.mark.parametrize(
    "page", ["a.example/x,y", "a.example/0,15,18.html", "a.example/w,_d.c.", "a.example/p;id=1"]
)
@pytest.mark.parametrize(
    ("start", "row"),
    [
        *(("", "{}"), ("url\n", "{}"), ("", '"{}",spam'), ("", "{},spam")),
        *(("url,reason\n", "{},spam"), ("", "{};spam"), ("", "{}\tspam")),
    ],
)
def test_a_url_keeps_its_own_commas_and_semicolons(read, page, start, row):
    pages = [*PAGES[:2], page, *PAGES[2:4]]

    assert read(start + "\n".join(row.format(f"http://{one}") for one in pages))[0] == set(pages)


def test_rows_may_have_more_or_fewer_cells_than_the_others(read):
    rows = ["{}", "{},spam", "{}", "{},spam,urgent", "{}", "{}, its author asked", "{},spam", "{},"]

    assert read("\n".join(map(str.format, rows, PAGES)))[0] == set(PAGES[: len(rows)])


def test_a_doubtful_comma_is_read_both_ways_with_a_warning(read):
    entries, warnings = read("https://a.example/x,y")

    assert entries == {"a.example/x", "a.example/x,y"}
    assert "both readings" in warnings[0]
    assert read("https://a.example/x,spam") == ({"a.example/x"}, [])


@pytest.mark.parametrize("gap", [" ", ",", ", ", ";", " ; ", "\t"])
def test_a_line_of_several_domains_lists_them_all(read, gap):
    assert read(gap.join(DOMAINS[:3]) + f"\n{DOMAINS[3]}")[0] == set(DOMAINS[:4])


@pytest.mark.parametrize(
    "content",
    [
        "a.example,other.example\nb.example,other.example",
        "https://a.example/p,other.example",
        "a.example copies other.example",
        "url,domain\nhttps://a.example/p,other.example",
        "a.example\nsee other.example",
        "news.example takedowns\na.example\nb.example",
        "url,reason,date\na.example,spam,2024\n,other.example",
        "reason,url\nspam,a.example\nother.example",
        "a.example\nb example",
        "url,reason\na.example,spam\n,other.example",
        "url,reason\na.example,spam\nn/a,spam",
    ],
)
def test_an_unclear_line_stops_a_takedown_and_is_a_warning_in_a_block_list(read, content):
    if read.is_takedown:
        with pytest.raises(UsageError, match=r"list\.txt, line \d"):
            read(content)
    else:
        assert "list.txt, line " in read(content)[1][0]


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        ("Ziel;Grund\na.example/p;spam", "taken for a heading"),
        ("url,reason\na.example/p,spam\n,spam", "nothing in the column"),
        ("url,domain\nhttps://a.example/p,a.example", "only the URL was taken"),
        ("a.example/p,spam\na.example/p,scam\na.example/p, other.example", "taken for a note"),
    ],
)
def test_what_is_passed_over_gets_a_warning(read, content, warning):
    entries, warnings = read(content)

    assert entries == {"a.example/p"}
    assert warning in warnings[0]


def test_a_hosts_file_lists_its_hosts_and_not_the_machine_itself(read):
    own = "127.0.0.1\tlocalhost\n255.255.255.255 broadcasthost\nff02::1 ip6-allnodes\n"
    hosts = "0.0.0.0\ta.example\n0.0.0.0 b.example c.example # ads"

    assert read(own + hosts) == ({"a.example", "b.example", "c.example"}, [])


def test_a_row_that_a_spreadsheet_put_into_one_cell_is_not_missed(read):
    assert "a.example/p" in read('"https://a.example/p,spam"')[0]


def test_a_row_fills_either_of_two_columns(read):
    assert read("url,domain\na.example/p,\n,b.example") == ({"a.example/p", "b.example"}, [])


def test_a_long_plain_list_is_read_quickly(read):
    content, started = "".join(f"site{n}.example\n" for n in range(100_000)), time.process_time()

    assert len(read(content)[0]) == 100_000
    assert time.process_time() - started < 3
