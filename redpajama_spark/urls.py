"""When two URLs are the same page, and when they are on the same site."""

import re
from contextlib import suppress
from urllib.parse import unquote, urlsplit

_URL = re.compile(
    r"(?:[a-z][a-z0-9+.-]*:(?=//))?(?://)?(?:[^/?#]*@)?(\[[^\]/]*\]|[^/?#:]*)(?::\d*)?"
)
_MAX_HOST_CHARS = 253
_TRACKERS = "utm_[a-z]+|fbclid|gclid|msclkid|mc_cid|mc_eid"


def host_of(url: str | None) -> str | None:
    """Return the host of a full URL, as the `domain` column stores it."""
    with suppress(ValueError):
        return (urlsplit(url or "").hostname or "").rstrip(".") or None
    return None


def split_url(url: str) -> tuple[str, str]:
    """Return the host in ASCII, and the decoded path and query without a closing slash.

    `url` must be in lower case, and needs no scheme. Both parts are empty if it is not a URL.
    """
    match = _URL.match(url)
    rest = url[match.end() :].partition("#")[0] if match else ""
    if match is None or rest[:1] not in ("", "/", "?"):
        return "", ""
    host = match[1].rstrip(".")[-_MAX_HOST_CHARS:]
    if not host.isascii():
        with suppress(UnicodeError):
            host = host.encode("idna").decode()
    path = unquote(rest if rest[:1] != "?" else f"/{rest}").lower()
    return host, path.replace("/?", "?").rstrip("/?")


def url_target(url: str) -> str | None:
    """Return how a takedown names a page: without scheme, `www.`, case, fragment or last slash."""
    host, path = split_url(url.strip().lower())
    return f"{host.removeprefix('www.')}{path or '/'}" if host else None


def target_host(target: str) -> str:
    """In a target, a query can follow the host with no slash between."""
    return target.partition("/")[0].partition("?")[0]


def domain_target(domain: str) -> str | None:
    """Return how a takedown names a host and its subdomains. Unlike a page, it has no slash."""
    host, path = split_url(domain.strip().lower().removeprefix("*").removeprefix("."))
    return host.removeprefix("www.") if host and not path else None


def target_parts(column: str = "url") -> tuple[str, str]:
    """Return Spark SQL for the host and the rest of `url_target`.

    The host keeps its `www.`. Each is null if it has anything but printable ASCII, and the rest
    also if it has a percent sign: SQL cannot decode those as Python does.
    """
    pattern = f"(?s)^{_URL.pattern}([^#]*)"
    host, rest = (f"regexp_extract(lower({column}), {_literal(pattern)}, {n})" for n in (1, 2))
    # Padding or other scripts up to the end of the host could hide it from the pattern.
    start = _literal(r"^(?>[!-.0-~]*//)?+[!-.0-~]*+(?:/|\z)")
    is_plain = f"{column} RLIKE {start}"
    is_plain += f" AND length({host}) <= {_MAX_HOST_CHARS}"
    path = _remove(f"replace(regexp_replace({rest}, '^[?]', '/?'), '/?', '?')", "[/?]+$")
    return (
        f"if({is_plain}, {_remove(host, r'[.]+$')}, NULL)",
        f"if({rest} RLIKE '[^!-$&-~]', NULL, coalesce(nullif({path}, ''), '/'))",
    )


def normalised_url(column: str = "url") -> str:
    """Return Spark SQL for one spelling of the URL in `column`, or null if it is null or blank.

    The scheme, user, `www.`, default port, trailing slash, fragment and tracking parameters go,
    and the host is put in lower case. The path and the other parameters stay as they are.
    """
    # `#!` and `#/` are routes to different pages of one application.
    bare = _remove(f"trim({column})", r"(?is)^[a-z][a-z0-9+.-]*://([^/?#]*@)?|#(?![!/]).*")
    host = _remove(f"lower(regexp_extract({bare}, '^[^/?#]*', 0))", r"^www\.|\.?(:80|:443)?$")
    rest = _remove(bare, f"^[^/?#]*|(?<=[?&])({_TRACKERS})=[^&]*&?")
    rest = _remove(rest, r"[?&]$|(?<!/)/++(?=\?|$)")
    return f"nullif(concat({host}, {rest}), '')"


def _remove(text: str, pattern: str) -> str:
    return f"regexp_replace({text}, {_literal(pattern)}, '')"


def _literal(pattern: str) -> str:
    return "'" + pattern.replace("\\", "\\\\") + "'"
