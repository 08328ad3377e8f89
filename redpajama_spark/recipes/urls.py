"""One spelling for the URLs of one page."""

from redpajama_spark.recipes.sql import quote

_TRACKERS = "utm_[a-z]+|fbclid|gclid|msclkid|mc_cid|mc_eid"


def normalised_url(column: str = "url") -> str:
    """Return SQL for the URL in `column`, or null if it is null or blank.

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
    return f"regexp_replace({text}, {quote(pattern)}, '')"
