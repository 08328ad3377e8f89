"""Read single tokens from Python, for the few elements that kernels leave to it."""

import html
import re
from typing import NamedTuple

from redpajama_spark.extract.html.lookup import Records
from redpajama_spark.extract.html.parse.tags import BR
from redpajama_spark.extract.html.parse.tokens import START, TEXT

_NAME = re.compile(rb"[^\s/>]*")
_ATTRIBUTE = re.compile(rb"""[\s/=]*([^\s/>=]+)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]*)))?""")
# Python refuses to convert a number of thousands of digits.
_LONG_REFERENCE = re.compile(r"&#\d{20,}")
_NEARBY_TOKENS = 6


def unescape(text: str) -> str:
    return html.unescape(_LONG_REFERENCE.sub("&#65533", text)) if "&" in text else text


class Markup(NamedTuple):
    utf8: bytes
    tokens: Records

    def name_at(self, position: int) -> str:
        """Return the tag name at this position, in lower case and without a prefix."""
        found = _NAME.match(self.utf8, position)
        return found[0].decode().lower().rpartition(":")[2] if found else ""

    def attributes(self, index: int) -> dict[str, str]:
        name = _NAME.match(self.utf8, self.tokens["name"].item(index))
        at = name.end() if name else len(self.utf8)
        attributes: dict[str, str] = {}
        while found := _ATTRIBUTE.match(self.utf8, at):
            value = found[2] or found[3] or found[4] or b""
            attributes.setdefault(found[1].decode().lower(), unescape(value.decode()))
            at = found.end()
        return attributes

    def raw_text(self, index: int) -> str:
        token = self.tokens[index]
        return self.utf8[token["start"] : token["end"]].decode()

    def text(self, first: int, end: int) -> str:
        """Return the text of the tokens first:end."""
        rows = self.tokens[first:end][["kind", "tag", "start", "end"]].tolist()
        pieces = (
            self.utf8[start:stop] if kind == TEXT else b"\n" if tag == BR else b""
            for kind, tag, start, stop in rows
        )
        return unescape(b"".join(pieces).decode())

    def next_tag(self, first: int) -> int | None:
        """Return the start tag that comes after at most a few end tags and white space."""
        for index in range(first, min(first + _NEARBY_TOKENS, len(self.tokens))):
            kind = self.tokens["kind"].item(index)
            if kind == START:
                return index
            if kind == TEXT and not self.raw_text(index).isspace():
                break
        return None
