"""robots.txt by RFC 9309, without Spark."""

import codecs
import random
import re
import time
from itertools import chain

import pytest
from protego import Protego

from benchmarks.robots import GENUINE, compare
from redpajama_spark.config.robots import DEFAULT_AGENTS
from redpajama_spark.scores.robots_rules import (
    ALLOW_ALL,
    DISALLOW_ALL,
    MAX_BYTES,
    Rules,
    reduce_file,
)


def blocks(file, path, agents=("gptbot",)):
    content = file.encode() if isinstance(file, str) else file
    return Rules(reduce_file(content, agents)).blocks(f"https://example.org{path}")


@pytest.mark.parametrize(
    ("pattern", "path", "matches"),
    [
        ("/a", "/ab/c", True),
        ("/a", "/A", False),
        ("/a", "/b/a", False),
        ("", "/a", False),
        ("a", "/a", False),
        ("/", "", True),
        ("/?q", "?q=1", True),
        ("/a # old", "/a", True),
        ("/a$", "/a#top", True),
        ("/a$", "/a?", False),
        ("/a$b", "/a$b", True),
        ("*.gif$", "/a.gif.gif", True),
        ("*.gif$", "/a.gifs", False),
        ("/a*a$", "/a", False),
        ("/a*$", "/ab", True),
        ("/*b*a", "/ab", False),
        ("/*?", "/a?b", True),
        ("/*?", "/what%3F", False),
        ("/a/b", "/a%2Fb", False),
        ("/a%2fb", "/a%2Fb", True),
        ("/100%", "/100%25", True),
        ("/a b", "/a%20b", True),
        # The RFC's own examples.
        ("/foo/bar?baz=https://foo.bar", "/foo/bar?baz=https%3A%2F%2Ffoo.bar", True),
        ("/foo/bar/ツ", "/foo/bar/%e3%83%84", True),
        ("/foo/bar/%E3%83%84", "/foo/bar/ツ", True),
        ("/foo/bar/%62%61%7A", "/foo/bar/baz", True),
        ("/file-with-a-%2A.html", "/file-with-a-*.html", True),
        ("/file-with-a-%2A.html", "/file-with-a-b.html", False),
        ("/foo-%24", "/foo-$", True),
        ("/", "/robots.txt", False),
        ("/r", "/robots.txt.html", True),
    ],
)
def test_a_pattern_matches_path_and_query_from_their_start(pattern, path, matches):
    assert blocks(f"User-agent: *\nDisallow: {pattern}", path) is matches


@pytest.mark.parametrize(
    ("file", "blocked"),
    [
        ("User-agent: gptBOT|Disallow: /", True),
        ("User-agent: GPTBot/1.1 (OpenAI)|Disallow: /", True),
        ("User-agent: GPT|User-agent: GPTBot-Image|User-agent: GPTBot2|Disallow: /", False),
        ("User-agent: *|Disallow: /|User-agent: GPTBot|Disallow:", False),
        ("User-agent: *|Disallow: /|User-agent: GPTBot", False),
        ("User-agent: GPTBot|Disallow:|User-agent: other|Disallow: /", False),
        ("User-agent: GPTBot||Crawl-delay: 1|Sitemap: /s|User-agent: other|Disallow: /", True),
        (
            "User-agent: GPTBot|Disallow: /|User-agent: x|Allow: /|User-agent: GPTBot|Allow: /b",
            True,
        ),
        ("User-agent: GPTBot|Disallow: /|User-agent: GPTBot|Allow: /a", False),
        ("Disallow: /|User-agent: GPTBot", False),
        ("User-agent: *|Allow: /a|Disallow: /a/", True),
        ("User-agent: *|Disallow: /a/|Allow: /a/", False),
        ("User-agent: *|Disallow: /a/|Allow: /%61", True),
        (" user agent : *|\tDissallow /a", True),
        ("<!DOCTYPE html>|<html><body><p>Not found. User-agent: *|Disallow: /</p>", False),
    ],
)
def test_an_agent_obeys_the_longest_match_in_its_merged_groups(file, blocked):
    assert blocks(file.replace("|", "\n"), "/a/") is blocked


def test_a_page_is_blocked_if_any_agent_is_disallowed():
    file = "User-agent: a\nDisallow: /x\nUser-agent: b\nDisallow: /\nAllow: /x\nAllow: /y"

    assert [blocks(file, path, ["a", "b"]) for path in ("/x", "/y", "/z")] == [True, False, True]


@pytest.mark.parametrize("end", ["\n", "\r", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_byte_order_marks_and_line_ends_make_no_difference(encoding, end):
    assert blocks(f"User-agent: *{end}Disallow: /é${end}".encode(encoding), "/%C3%A9")


def test_bytes_that_are_not_utf8_are_compared_as_bytes():
    assert blocks(codecs.BOM_UTF8 + b"User-agent: * # \xff\nDisallow: /\xe9", "/%E9")


def test_500_kib_are_read_and_a_line_that_is_cut_is_left_out():
    start, end = "User-agent: *\n", "\nDisallow: /a\nDisallow: /"
    file = start + "#" * (MAX_BYTES - len(start + end)) + end + "long\nDisallow: /b\n"

    assert [blocks(file, path) for path in ("/a", "/b", "/l")] == [True, False, False]
    assert reduce_file(b"User-agent: *\nDisallow: /", ["*"], is_whole=False) == ALLOW_ALL


@pytest.mark.parametrize(
    ("file", "reduced"),
    [
        ("", ALLOW_ALL),
        ("User-agent: *|Allow: /a|User-agent: other|Disallow: /", ALLOW_ALL),
        ("User-agent: *|Disallow: /|Allow: /", ALLOW_ALL),
        ("User-agent: *|Disallow: /a|Disallow: /*|Allow: /", DISALLOW_ALL),
        ("User-agent: *|Disallow: /a|User-agent: GPTBot|Disallow: /", DISALLOW_ALL),
        ("User-agent: *|User-agent: GPTBot|Disallow: /a|Disallow: /%61|Allow: /", "1 - /a"),
    ],
)
def test_a_file_is_reduced_to_the_rules_that_can_decide(file, reduced):
    assert reduce_file(file.replace("|", "\n").encode(), ["gptbot", "*"]) == reduced


def plain_verdict(groups, agent, path):
    own = [rules for names, rules in groups if agent in names]
    rules = own or [rules for names, rules in groups if "*" in names]
    matches = [
        (len(pattern), word == "Allow")
        for word, pattern in chain(*rules)
        if pattern and re.match(pattern.replace("?", r"\?").replace("*", ".*"), path)
    ]
    return not max(matches, default=(0, True))[1]


@pytest.mark.parametrize(("letters", "with_protego"), [("ab/", True), ("a/?=", False)])
def test_random_files_give_the_verdicts_of_a_plain_reading_and_of_protego(letters, with_protego):
    """Protego counts `?` as three characters, so it is asked only about patterns without one."""
    rng, agents, blocked = random.Random(9309), ["one", "two", "six", "*"], 0

    def text(alphabet, most):
        return "".join(rng.choices(alphabet, k=rng.randint(0, most)))

    def rule():
        pattern = rng.choice("///*") + text(letters + "*", 4) + rng.choice(["", "", "$"])
        return rng.choice(["Allow", "Disallow"]), pattern if rng.random() < 0.95 else ""

    for _ in range(1500):
        groups = [
            (rng.sample(agents, rng.randint(1, 2)), [rule() for _ in range(rng.randint(1, 5))])
            for _ in range(rng.randint(1, 4))
        ]
        lines = [[*(("User-agent", name) for name in names), *rules] for names, rules in groups]
        file = "".join(f"{key}: {value}\n" for group in lines for key, value in group)
        chosen = rng.sample(agents, rng.randint(1, 3))
        ours, theirs = Rules(reduce_file(file.encode(), chosen)), Protego.parse(file)
        for path in ("/" + text(letters, 5) for _ in range(10)):
            url = f"https://example.org{path}"
            verdict = ours.blocks(url)
            blocked += verdict
            assert verdict == any(plain_verdict(groups, a, path) for a in chosen), (file, path)
            if with_protego:
                assert verdict != all(theirs.can_fetch(url, a) for a in chosen), (file, path)
    assert 3000 < blocked < 12_000


@pytest.mark.parametrize(
    "rules",
    [
        "Disallow: /" + "*a" * 1000 + "b$",
        "Disallow: /" + "*" * 400_000 + "b",
        "".join(f"Disallow: /*a*a*a*{n}b\n" for n in range(20_000)),
        "User-agent: GPTBot\n" * 12_000 + "".join(f"Disallow: /{n}\n" for n in range(12_000)),
        " " * 500_000,
    ],
    ids=range(5),
)
def test_a_hostile_file_is_applied_quickly(rules):
    started = time.process_time()

    assert not blocks(f"User-agent: *\n{rules}", "/" + "a" * 4000)

    assert time.process_time() - started < 2


def test_genuine_files_give_protegos_verdicts(shared_data):
    found = compare(shared_data / GENUINE, DEFAULT_AGENTS)

    assert found.files == 699 and 10_000 < found.blocked < found.urls - 10_000
    assert found.differences == []
