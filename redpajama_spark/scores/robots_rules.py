"""robots.txt by RFC 9309: reduce a file to the rules that bind some agents, and apply those.

Reduced rules are text with one rule on each line, the strongest first. A line has a bit mask of
the rule lists that it is in, `+` to allow or `-` to disallow, and the pattern: `3 - /private/`.
"""

import codecs
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple
from urllib.parse import quote, unquote_to_bytes

from redpajama_spark.config.robots import PRODUCT_TOKEN
from redpajama_spark.urls import path_and_query

# Raise this if the same files would give other verdicts.
RULES_VERSION = 1
MAX_BYTES = 500 << 10
ALLOW_ALL, DISALLOW_ALL = "", "1 - /"
# The file itself is always allowed. Python and Spark both run this pattern.
ROBOTS_URL = r"^[^/?#]*+(?://[^/?#]*+)?+/robots\.txt(?:#|$)"

_ROBOTS_URL = re.compile(ROBOTS_URL)
# The RFC lets a crawler accept common misspellings. Leaving out the colon is one.
_LINE = re.compile(
    rb"^[ \t]*+(?:(user[- ]?agent)|(allow)|diss?all?ow|diasllow|disallaw)"
    rb"(?:[ \t]*+:|[ \t])([^#\n]*+)",
    re.IGNORECASE | re.MULTILINE,
)
_AGENT = re.compile(rb"\*(?!\S)|" + PRODUCT_TOKEN.encode())
# `*` and `$` are escaped in a URL, so that a pattern can name them as %2A and %24.
_UNESCAPED = "!\"&'()+,-./:;<=>?@[\\]^_`{|}~"
_IS_NORMAL = re.compile(rb"[!\"&-)+-~]*+").fullmatch
_ESCAPED_DELIMITER = re.compile(rb"(%[23][Ff])")


class _Rule(NamedTuple):
    pattern: str
    allows: bool


def reduce_file(content: bytes, agents: Collection[str], is_whole: bool = True) -> str:
    """Return the rules that can decide a verdict for `agents`, which are in lower case."""
    groups = _groups(_lines(content, is_whole), {*agents, "*"})
    names = {agent if agent in groups else "*" for agent in agents}
    lists = {_deciding(groups.get(name, set())) for name in names}
    if any(rules and _covers_all(rules[0]) for rules in lists):
        return DISALLOW_ALL
    masks: dict[_Rule, int] = defaultdict(int)
    for bit, rules in enumerate(sorted(filter(None, lists))):
        for rule in rules:
            masks[rule] |= 1 << bit
    return "\n".join(
        f"{masks[rule]} {'+' if rule.allows else '-'} {rule.pattern}"
        for rule in sorted(masks, key=_strength)
    )


def _lines(content: bytes, is_whole: bool) -> bytes:
    is_whole, content = is_whole and len(content) <= MAX_BYTES, content[: MAX_BYTES + 1]
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        content = content.decode("utf-16", "replace").encode()
    content = content.removeprefix(codecs.BOM_UTF8).replace(b"\r", b"\n")
    # The start of a pattern would match more than all of it does.
    return content if is_whole else content.rpartition(b"\n")[0]


def _groups(lines: bytes, wanted: Collection[str]) -> dict[str, set[_Rule]]:
    """Return the rules of each of `wanted` that the file names. Other lines end no group."""
    groups: dict[str, set[_Rule]] = {}
    current: set[str] = set()
    has_rules = False
    for is_agent, is_allow, value in _LINE.findall(lines):
        value = value.strip()
        if is_agent:
            current, has_rules = set() if has_rules else current, False
            token = _AGENT.match(value)
            if token and (name := token[0].decode().lower()) in wanted:
                current.add(name)
                groups.setdefault(name, set())
            continue
        has_rules = True
        # Any other pattern matches nothing, since a path begins with a slash.
        if current and value.startswith((b"/", b"*")):
            rule = _Rule(_normal_pattern(value), bool(is_allow))
            for name in current:
                groups[name].add(rule)
    return groups


def _deciding(rules: Collection[_Rule]) -> tuple[_Rule, ...]:
    """Order one agent's rules by strength, and leave out those that can change no verdict."""
    kept: list[_Rule] = []
    for rule in sorted(rules, key=_strength):
        kept.append(rule)
        if _covers_all(rule):
            break
    while kept and kept[-1].allows:
        kept.pop()
    if kept and _covers_all(kept[-1]) and not any(rule.allows for rule in kept):
        return (kept[-1],)
    return tuple(kept)


def _strength(rule: _Rule) -> tuple[int, bool, str]:
    return -len(rule.pattern), not rule.allows, rule.pattern


def _covers_all(rule: _Rule) -> bool:
    return rule.pattern.rstrip("*") in ("", "/")


def _normal_pattern(pattern: bytes) -> str:
    pieces, in_query = [], False
    for piece in pattern.removesuffix(b"$").split(b"*"):
        pieces.append(_normal(piece, in_query))
        in_query = in_query or b"?" in piece
    return "*".join(pieces) + "$" * pattern.endswith(b"$")


def _normal(text: bytes, in_query: bool = False) -> str:
    """Give every character one spelling. Only in a path do %2F and %3F differ from `/` and `?`."""
    if _IS_NORMAL(text):
        return text.decode()
    path, mark, query = (b"", b"", text) if in_query else text.partition(b"?")
    parts = enumerate(_ESCAPED_DELIMITER.split(path))
    spelled = [part.decode().upper() if odd % 2 else _respelled(part) for odd, part in parts]
    return "".join(spelled) + _respelled(mark + query)


def _respelled(text: bytes) -> str:
    return quote(unquote_to_bytes(text), _UNESCAPED)


class _Pattern(NamedTuple):
    rank: int
    lists: int
    allows: bool
    # What must follow its literal start: these in order, and then `ending` at the very end.
    pieces: list[str]
    ending: str | None
    is_exact: bool


class Rules:
    """Reduced rules, ready for many URLs.

    Rules are looked up by their literal start, so a URL meets only those that begin as it does.
    Each of them takes one pass over the URL, however many wildcards it has.
    """

    def __init__(self, reduced: str) -> None:
        self._by_start: dict[str, list[_Pattern]] = {}
        for rank, line in enumerate(reduced.splitlines()):
            lists, sign, pattern = line.split(" ")
            start, *pieces = pattern.removesuffix("$").split("*")
            is_exact = pattern.endswith("$") and not pieces
            ending = pieces.pop() if pattern.endswith("$") and pieces else None
            self._by_start.setdefault(start, []).append(
                _Pattern(rank, int(lists), sign == "+", [*filter(None, pieces)], ending, is_exact)
            )
        self._lengths = sorted(set(map(len, self._by_start)))

    def blocks(self, url: str) -> bool:
        """Whether the URL is disallowed for any of the agents."""
        allowed = 0
        for pattern in sorted(self._matching(_normal(path_and_query(url).encode()))):
            if pattern.allows:
                allowed |= pattern.lists
            elif pattern.lists & ~allowed:
                return not _ROBOTS_URL.match(url)
        return False

    def _matching(self, path: str) -> Iterator[_Pattern]:
        for length in self._lengths:
            if length > len(path):
                return
            for pattern in self._by_start.get(path[:length], ()):
                if _matches_from(length, path, pattern):
                    yield pattern


def _matches_from(at: int, path: str, pattern: _Pattern) -> bool:
    if pattern.is_exact:
        return at == len(path)
    # The first place of a piece leaves the most room for the rest, so no other need be tried.
    for piece in pattern.pieces:
        if (found := path.find(piece, at)) < 0:
            return False
        at = found + len(piece)
    return pattern.ending is None or path.endswith(pattern.ending, at)
