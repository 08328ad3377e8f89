"""Finding where each value of a large JSON text ends, so that `json` can parse them one by one."""

import re
from collections.abc import Iterator

from redpajama_spark.inputs.compression import Fault
from redpajama_spark.inputs.files import Broken

_BETWEEN = re.compile(rb"(?:[\s,:\x1e]++|\xef\xbb\xbf)*+")
_IN_STRING = re.compile(rb'(?:[^"\\]++|\\.)*+', re.DOTALL)
_UP_TO_BRACKET = re.compile(rb'(?:[^"\[\]{}]++|"%b")*+' % _IN_STRING.pattern, re.DOTALL)
_SCALAR = re.compile(rb'[^,\n"\[\]{}]*+')


class JsonValues:
    """Commas and colons count as white space. Running out inside a value raises `Broken`."""

    def __init__(self, parts: Iterator[bytes | Fault], limit: int) -> None:
        self._parts, self._limit = parts, limit
        self._data, self._at = b"", 0

    def peek(self) -> bytes:
        """Return the first byte of what comes next; none at the end."""
        while True:
            self._at = self._end_of(_BETWEEN)
            # Three bytes, since a byte order mark may be cut in two.
            if self._at + 3 <= len(self._data) or not self._load():
                return self._data[self._at : self._at + 1]

    def step(self) -> None:
        """Pass the bracket that `peek` returned."""
        self._at += 1

    def take(self, depth: int = 0) -> bytes:
        """Return the next value, or the rest of the `depth` containers that are open.

        Of a value past the limit, only a little more than that is kept.
        """
        if not (first := self.peek()):
            raise Broken(Fault.CUT)
        is_scalar, in_string = not depth and first not in b'"[{', False
        held, start = bytearray(), self._at
        while True:
            is_opening = not (depth or in_string)
            if not is_opening or is_scalar:
                outside = _SCALAR if is_scalar else _UP_TO_BRACKET
                self._at = self._end_of(_IN_STRING if in_string else outside)
            mark = self._data[self._at : self._at + 1]
            if mark in (b"", b"\\"):
                if len(held) <= self._limit:
                    held += self._data[start : self._at]
                if not self._load():
                    raise Broken(Fault.CUT)
                start = 0
                continue
            # A stray bracket is a value of its own, so that reading goes on.
            self._at += not is_scalar or first in b"]}"
            if mark == b'"':
                in_string = not in_string
            else:
                depth += 1 if mark in b"[{" else -1
            if is_scalar or not (depth or in_string):
                return bytes(held) + self._data[start : self._at]

    def _end_of(self, pattern: re.Pattern[bytes]) -> int:
        found = pattern.match(self._data, self._at)
        return found.end() if found else self._at

    def _load(self) -> bool:
        part = next(self._parts, None)
        if isinstance(part, Fault):
            self._parts = iter([part])
            if self._data[self._at :].strip(b"\\") and len(self._data) - self._at < 3:
                return False  # The last bytes come before the fault.
            raise Broken(part)
        if part:
            self._data, self._at = self._data[self._at :] + part, 0
        return bool(part)
