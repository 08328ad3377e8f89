"""When two URLs are the same page, and when they are on the same site. See docs/urls.md.

`page_key` is the one spelling of a page. `page_names` is that key with the letter case, the port
and the fragment ignored too, for takedowns, lists and look-ups, which must rather cover too much.
"""

import re
from contextlib import suppress
from functools import cache, lru_cache
from importlib import resources
from typing import Any
from urllib.parse import quote, unquote, unquote_to_bytes, urlsplit

import idna

_MAX_HOST_CHARS = 253
_URL = re.compile(
    r"(?P<slashes>(?:[a-z][a-z0-9+.-]*:)?//)?(?P<user>[^/?#]*@)?"
    r"(?P<host>[^/?#:]*+|[^/?#]*?)(?::0*+(?P<port>\d*+))?(?P<rest>[/?#].*)?",
    re.IGNORECASE | re.DOTALL,
)


def _tracking_parameters() -> str:
    listed = resources.files(__package__).joinpath("tracking_parameters.txt").read_text()
    return "|".join(re.sub("#.*", "", listed).split()).replace("*", "[a-z0-9_]+")


# Python and Spark both run these patterns. `lake.page_keys` holds the SQL.
TRACKER = rf"(?i)(?<=[?&])(?:{_tracking_parameters()})=[^&]*&?"
LOOSE_ENDS = r"(?<![/?&])[/?&]++(?![\s\S])|(?<!/)/++(?=\?)"
# Characters that need an escape, and escapes that are needless, broken or in lower case.
MISSPELLED = (
    r"[^!#-;=?-\[\]_a-z~]+"
    r"|%(?!(?!2[DE]|3[0-9]|4[1-9A-F]|5[0-9AF]|6[1-9A-F]|7[0-9AE])[0-9A-F]{2})(?:[0-9a-fA-F]{2})?"
)
_TRACKER, _LOOSE_ENDS, _MISSPELLED = (
    re.compile(pattern, re.ASCII) for pattern in (TRACKER, LOOSE_ENDS, MISSPELLED)
)
# `#!` and `#/` are routes to different pages of one application.
_ANCHOR = re.compile(r"#(?![!/]).*", re.DOTALL)
# What `urlsplit` would find, in a tenth of its time.
_USUAL_HOST = re.compile(r"https?://([a-z0-9.-]*[a-z0-9])/")
_PLAIN_TARGET = re.compile(r"[a-z0-9_.-]+(?:/[a-z0-9_./~-]*)?")


def host_of(url: str | None) -> str | None:
    """Return the host of a full URL, as the `domain` column stores it."""
    if usual := _USUAL_HOST.match(url or ""):
        return usual[1]
    with suppress(ValueError):
        return (urlsplit(url or "").hostname or "").rstrip(".") or None
    return None


def host_and_port(url: str | None) -> str | None:
    """Return what one robots.txt governs: the host in ASCII, and any port but 80 and 443."""
    if not url:
        return None
    parts = _parse(url)
    host = _ascii_host(parts["host"]) if parts["slashes"] or not parts["user"] else ""
    return host + _port(parts) if host else None


def path_and_query(url: str) -> str:
    """Return what a request for the URL asks its host for."""
    rest = (_parse(url)["rest"] or "").partition("#")[0]
    return rest if rest.startswith("/") else f"/{rest}"


@lru_cache(maxsize=1 << 16)
def site_of(host: str | None) -> str | None:
    """Return a host's registered domain, by the Public Suffix List, or else the host itself."""
    if not host or ":" in host or host.rpartition(".")[2].isdigit():
        return host
    return _public_suffixes("xn--" in host).privatesuffix(host) or host


@cache
def _public_suffixes(with_punycode: bool) -> Any:
    """Spelling the list in Punycode too takes most of the time to load it."""
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList(accept_encoded_idn=with_punycode)


def page_key(url: str | None) -> str | None:
    """Return the one spelling of a page, or None for a blank URL.

    The scheme, user, `www.`, default port, trailing slash, anchor and tracking parameters go. The
    host is in lower-case ASCII, and escapes are as RFC 3986 recommends. The path keeps its case.
    """
    if not url:
        return None
    parts = _parse(url)
    # Without `//`, what looks like a user is the address itself, as in `mailto:`.
    user = "" if parts["slashes"] else parts["user"] or ""
    host = _ascii_host(parts["host"]).removeprefix("www.")
    path, mark, route = _respelled(_ANCHOR.sub("", parts["rest"] or "")).partition("#")
    path = _TRACKER.sub("", path).rstrip("?&") + mark + route
    return f"{user}{host}{_port(parts)}{_tidied(path)}" or None


def split_url(url: str) -> tuple[str, list[str]]:
    """Return the host with its `www.`, and the path and query, decoded and in lower case.

    There is a second path if an escaped `&` or `=` leaves it open where a tracking parameter ends.
    """
    parts = _parse(url)
    rest = (parts["rest"] or "").partition("#")[0]
    readings = [_tidied(_respelled(rest)), rest] if "%" in rest else [rest]
    return _ascii_host(parts["host"]), list(dict.fromkeys(_folded(unquote(r)) for r in readings))


def page_names(url: str, idna_2003: bool = False) -> list[str]:
    """Return the names by which a takedown or a look-up finds a page. Nearly always there is one.

    `idna_2003` reads the host as the first release did, to which `straße` was `strasse`.
    """
    host, paths = split_url(url)
    if idna_2003:
        with suppress(UnicodeError):
            host = _ascii_host(_parse(url)["host"].lower().rstrip(".").encode("idna").decode())
    return [host.removeprefix("www.") + (path or "/") for path in paths if host or path]


def site_names(page_name: str) -> list[str]:
    """Return the host of a page's name, and every domain above it."""
    labels = target_host(page_name).split(".")
    return [".".join(labels[first:]) for first in range(len(labels))]


def url_target(url: str) -> str | None:
    """Return how a takedown records a page: by its name, or whole if that would lose something."""
    names = page_names(url)
    if not names or target_names(names[0]) == names:
        return next(iter(names), None)
    return "http://" + url.strip()[_parse(url).start("host") :]


def domain_target(domain: str) -> str | None:
    """Return how a takedown records a host and its subdomains. Unlike a page, it has no slash."""
    host, paths = split_url(domain.strip().removeprefix("*").removeprefix("."))
    return host.removeprefix("www.") if host and not any(paths) else None


def target_names(target: str) -> list[str]:
    """Return the page names or the site name that a recorded target covers today.

    It may be older than some tracking parameters. Its escapes were decoded when it was made.
    """
    if _PLAIN_TARGET.fullmatch(target):
        return [target]
    if target.startswith("http://"):
        return page_names(target)
    host = target_host(target)
    path = target[len(host) :]
    return [_ascii_host(host) + (path and (_folded(path) or "/"))]


def target_host(target: str) -> str:
    """In a target, a query can follow the host with no slash between."""
    return target.partition("/")[0].partition("?")[0]


def _parse(url: str) -> re.Match[str]:
    parts = _URL.fullmatch(url.strip())
    assert parts, "Every part of the pattern is optional."
    return parts


def _port(parts: re.Match[str]) -> str:
    return "" if parts["port"] in (None, "", "80", "443") else f":{parts['port']}"


def _ascii_host(host: str) -> str:
    """Spell a host as browsers do: by IDNA 2008, in the non-transitional form of UTS 46."""
    host = host.rstrip(".")[-_MAX_HOST_CHARS:]
    if host.isascii() and "%" not in host:
        return host.lower()
    # `idna.encode` would refuse hosts that are in use, such as those with `_` or an emoji.
    with suppress(UnicodeError):
        mapped = idna.uts46_remap(unquote(host), std3_rules=False).rstrip(".")
        if not re.search(r"[/?#%:@]", mapped):
            return ".".join(
                label if label.isascii() else f"xn--{label.encode('punycode').decode()}"
                for label in mapped.split(".")
            )
    return host.lower()


def _respelled(rest: str) -> str:
    def escaped(found: re.Match[str]) -> str:
        return quote(unquote_to_bytes(found[0].encode(errors="replace")), safe="")

    return _MISSPELLED.sub(escaped, rest)


def _tidied(rest: str) -> str:
    if "?" not in rest and "&" not in rest:
        return rest.rstrip("/")
    return _LOOSE_ENDS.sub("", _TRACKER.sub("", rest))


def _folded(rest: str) -> str:
    # A capital sigma has two lower cases.
    return _tidied(rest.lower().replace("ς", "σ"))
