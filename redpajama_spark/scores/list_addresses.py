"""Find the domains and URLs in a line or a cell of a list."""

import re

_LABEL = r"[^\s/?#:@.,;|\"'<>()\[\]{}=*!^$&+\\]+"
_ADDRESS = re.compile(
    rf"""(?:[a-z][a-z0-9+.-]*:)?//[^\s/?#,;]+(?:[/?#].*)? | file:///.+
      | (?: (?:\*?\.)?(?:{_LABEL}[.。])+(?=[^\W\d]){_LABEL}(?<=[^.]{{2}})\.?
          | \*?\.[^\W\d_]{_LABEL}  # A whole top-level domain
          | (?:\d{{1,3}}\.){{3}}\d{{1,3}} | \[[0-9a-f:.]+\] | localhost(?=[:/])
        ) (?::\d+)? (?:[/?#].*)?""",
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)
# Up to a space. Before its path begins, a comma or a semicolon ends a word too.
_WORD = re.compile(r"(?=[^\s,;])(?:[^\s,;/?]|//)*+(?:[/?]\S*?(?=[,;]https?://|[,;]*(?!\S)))?")
_COMMENT = re.compile(r"(?:^|\s)(?:[#!]|//(?!\S+\.\S+$)).*", re.DOTALL)
_ADBLOCK_RULE = re.compile(r"^\|\|([^^$]*).*")
_HOSTS_LINE = re.compile(r"\s*(?:0\.0\.0\.0|127\.0\.0\.1|(?:255\.?){4}|(?:f\w{3})?::[\w%]*)\s+\S")
# Editors and pasting leave these around an entry.
_INVISIBLE = "\ufeff\u200b\u200e\u200f\u2060"
_OPENING, _CLOSING = "\"'<(“‘„«", "\"'>)”’“»"


def without_comment(text: str) -> str:
    return _COMMENT.sub("", text)


def words_in(text: str) -> list[str]:
    """Return the words of `text`, without quotes, comments, or the syntax of other list formats."""
    words = [_unwrapped(word) for word in _WORD.findall(without_comment(text))]
    if is_hosts_line(text):
        return [host for host in words[1:] if "." in host and host != "0.0.0.0"]
    # Bullets and numbering come before an entry.
    if len(words) > 1 and not is_address(words[0]) and not re.search(r"[^\W\d]", words[0]):
        del words[0]
    return list(filter(None, words))


def is_hosts_line(text: str) -> bool:
    return bool(_HOSTS_LINE.match(text))


def is_address(word: str) -> bool:
    return bool(_ADDRESS.fullmatch(word))


def has_path(address: str) -> bool:
    """After a path has begun, a comma or a semicolon can be part of the URL."""
    return bool(re.search("[/?]", address.replace("//", "", 1)))


def _unwrapped(word: str) -> str:
    word = word.strip(_INVISIBLE)
    if word[:1] in _OPENING:
        return word.lstrip(_OPENING).rstrip(_CLOSING)
    return _ADBLOCK_RULE.sub(r"\1", word)
