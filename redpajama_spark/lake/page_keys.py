"""The keys of `urls`, as Spark columns. SQL spells ordinary URLs, and leaves the odd to Python."""

from pyspark.sql import Column
from pyspark.sql import functions as F

from redpajama_spark import urls

# A host in ASCII that needs no more than lower case, and a port.
_SCHEME = r"(?i)^(?:[a-z][a-z0-9+.-]*+://)?+"
_HOST = r"([a-z0-9_.-]{1,249}+)(?<!\.)(?::(?:80|443)(?![0-9])|(:[1-9][0-9]*+))?+(?=[/?#]|\z)"
# The same without `www.`, and all up to the fragment.
_ORDINARY = rf"{_SCHEME}(?:www\.)?+{_HOST}([^#]*+)"


def page_key(url: Column) -> Column:
    """Return `urls.page_key`."""
    host, port, rest = (F.regexp_extract(url, _ORDINARY, group) for group in (1, 2, 3))
    is_ordinary = (host != "") & ~rest.rlike(urls.MISSPELLED) & ~url.rlike("#[!/]")
    # Spark calls a Python function for every row, so for ordinary URLs it is given only a null.
    in_python = F.udf(urls.page_key, "string", useArrow=True)(F.when(~is_ordinary, url))
    return F.coalesce(in_python, F.concat(F.when(is_ordinary, F.lower(host)), port, _tidied(rest)))


def host_and_port(url: Column) -> Column:
    """Return `urls.host_and_port`."""
    host, port = (F.regexp_extract(url, _SCHEME + _HOST, group) for group in (1, 2))
    in_python = F.udf(urls.host_and_port, "string", useArrow=True)(F.when(host == "", url))
    return F.coalesce(in_python, F.concat(F.when(host != "", F.lower(host)), port))


def site(domain: Column) -> Column:
    """Return `urls.site_of`."""
    # Spark 4.2 hangs if such a function is given a bare column of a Parquet scan.
    return F.udf(urls.site_of, "string", useArrow=True)(F.lower(domain))


def name_parts(url: Column) -> tuple[Column, Column]:
    """Return the host and the rest of `urls.page_names`. Each is null if only Python can tell."""
    host, rest = (F.lower(F.regexp_extract(url, _ORDINARY, group)) for group in (1, 3))
    path = F.regexp_replace(_tidied(rest), "^$", "/")
    return F.when(host != "", host), F.when(~rest.rlike("[^!-$&-~]"), path)


def split_key(url: Column, version: int) -> Column:
    """Return what the validation split hashes in a lake with this `split_key_version`."""
    return _first_split_key(url) if version == 1 else page_key(url)


def _first_split_key(url: Column) -> Column:
    """The first release's key. Any change to it would move exported pages between the splits."""
    trackers = "utm_[a-z]+|fbclid|gclid|msclkid|mc_cid|mc_eid"
    bare = _without(F.trim(url), r"(?is)^[a-z][a-z0-9+.-]*://([^/?#]*@)?|#(?![!/]).*")
    host = _without(F.lower(F.regexp_extract(bare, "^[^/?#]*", 0)), r"^www\.|\.?(:80|:443)?$")
    rest = _without(bare, f"^[^/?#]*|(?<=[?&])({trackers})=[^&]*&?")
    key = F.concat(host, _without(rest, r"[?&]$|(?<!/)/++(?=\?|$)"))
    return F.when(key != "", key)


def _tidied(rest: Column) -> Column:
    return _without(_without(rest, urls.TRACKER), urls.LOOSE_ENDS)


def _without(text: Column, pattern: str) -> Column:
    return F.regexp_replace(text, pattern, "")
