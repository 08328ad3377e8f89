"""How the first release (a8a0e13) compared URLs. Takedowns and splits are held to it."""

import re
from contextlib import suppress
from urllib.parse import unquote

_URL = re.compile(
    r"(?:[a-z][a-z0-9+.-]*:(?=//))?(?://)?(?:[^/?#]*@)?(\[[^]/]*\]|[^/?#:]*)(?::\d*)?"
)
_TRACKERS = "utm_[a-z]+|fbclid|gclid|msclkid|mc_cid|mc_eid"


def split_url(url):
    match = _URL.match(url)
    rest = url[match.end() :].partition("#")[0] if match else ""
    if match is None or rest[:1] not in ("", "/", "?"):
        return "", ""
    host = match[1].rstrip(".")[-253:]
    if not host.isascii():
        with suppress(UnicodeError):
            host = host.encode("idna").decode()
    path = unquote(rest if rest[:1] != "?" else f"/{rest}").lower()
    return host, path.replace("/?", "?").rstrip("/?")


def url_target(url):
    host, path = split_url(url.strip().lower())
    return f"{host.removeprefix('www.')}{path or '/'}" if host else None


def domain_target(domain):
    host, path = split_url(domain.strip().lower().removeprefix("*").removeprefix("."))
    return host.removeprefix("www.") if host and not path else None


def covering(targets, url):
    page = url_target(url)
    if page is None:
        return None
    labels = page.partition("/")[0].split(".")
    hosts = (".".join(labels[first:]) for first in range(len(labels)))
    return next((target for target in (page, *hosts) if target in targets), None)


def normalised_url(column="url"):
    bare = _remove(f"trim({column})", r"(?is)^[a-z][a-z0-9+.-]*://([^/?#]*@)?|#(?![!/]).*")
    host = _remove(f"lower(regexp_extract({bare}, '^[^/?#]*', 0))", r"^www\.|\.?(:80|:443)?$")
    rest = _remove(bare, f"^[^/?#]*|(?<=[?&])({_TRACKERS})=[^&]*&?")
    rest = _remove(rest, r"[?&]$|(?<!/)/++(?=\?|$)")
    return f"nullif(concat({host}, {rest}), '')"


def _remove(text, pattern):
    escaped = pattern.replace("\\", "\\\\")
    return f"regexp_replace({text}, '{escaped}', '')"
