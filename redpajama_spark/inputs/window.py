"""A moving view of an archive's decompressed bytes, which knows where they lie in the file."""

import re
from array import array
from bisect import bisect_left
from collections import deque
from collections.abc import Iterator

from redpajama_spark.inputs.compression import Fault, Piece

_LINE_ENDS = re.compile(rb"(?:\xef\xbb\xbf)?[\r\n]*")
# No pattern that `seek` is given matches more than this.
LONGEST_START = 16 << 10
_INSIDE_A_MEMBER = 1 << 62
# Deflate expands at most 1032 times, so the positions of two members never overlap.
_EXPANSION = 2048


class Window:
    """`data[at:]` is what comes next. Loading stops after a faulty member, until `cross`."""

    def __init__(self, pieces: Iterator[Piece]) -> None:
        self.data = b""
        self.at = 0
        self.fault: Fault | None = None  # Of the member loaded last.
        self._pieces = pieces
        self._base = 0  # The offset of `data` among all decompressed bytes.
        self._members: deque[tuple[int, int]] = deque()  # Decompressed and compressed offsets.
        self._member_ended = False
        self._pending: Piece | None = None
        self._taken = array("q")  # Positions given out inside the first member.

    @property
    def offset(self) -> int:
        return self._base + self.at

    def load(self, count: int) -> bool:
        """Make `count` bytes available, if there are that many. This may change `at`."""
        have = len(self.data) - self.at
        if have >= count:
            return True
        start, parts = self._base + self.at, []
        # Growing by a share keeps copying linear when records overstate their lengths.
        count_or_more = max(count, have + have // 4)
        while have < count_or_more and not (self.fault and self._member_ended):
            piece, self._pending = self._pending or next(self._pieces, None), None
            if piece is None:
                break
            if self._member_ended or not self._members:
                self._members.append((start + have, piece.member))
            self._member_ended, self.fault = piece.last, piece.fault
            parts.append(piece.data)
            have += len(piece.data)
        if parts:
            if self.at < len(self.data):
                parts.insert(0, self.data[self.at :])
            self.data, self.at, self._base = b"".join(parts), 0, start
        return have >= count

    def whole_members(self) -> Iterator[Piece]:
        """Yield the next gzip members, without loading them, while each is intact and one piece.

        If the caller stops iterating, the last member yielded counts as unread.
        """
        if self.fault or self._pending or not self.member_ends(len(self.data) - self.at):
            return
        if self.line_ends(0) == len(self.data) - self.at:
            for piece in self._pieces:
                self._pending = piece
                if piece.fault or not piece.last or not self._is_free(piece.member):
                    return
                yield piece
                self._pending = None

    def skip_line_ends(self) -> bool:
        """Move to the next byte that ends no line, and say whether there is one."""
        while self.load(1):
            self.at += self.line_ends(0)
            if self.at < len(self.data):
                return True
        return False

    def line_ends(self, ahead: int) -> int:
        """Return how many line-end bytes are loaded in a row, from `ahead` bytes on."""
        found = _LINE_ENDS.match(self.data, self.at + ahead)
        return len(found[0]) if found else 0

    def seek(self, start: re.Pattern[bytes]) -> bool:
        """Move to the next match of `start`, or as far as possible if there is none."""
        while True:
            more = self.load(4 * LONGEST_START)
            if found := start.search(self.data, self.at):
                self.at = found.start()
                return True
            self.at = len(self.data) - (LONGEST_START if more else 0)
            self._member()
            if not more:
                return False

    def skip_member(self) -> None:
        """Give up on the faulty member."""
        while self.load(1):
            self.at = len(self.data)

    def cross(self) -> None:
        self.fault = None

    def member_ends(self, ahead: int) -> bool:
        """Say whether a sound gzip member ends `ahead` bytes on."""
        if self.at + ahead == len(self.data) and self._member_ended and not self.fault:
            return True
        later = bisect_left(self._members, (self.offset + ahead, 0))
        return later < len(self._members) and self._members[later][0] == self.offset + ahead

    def fault_within(self, ahead: int) -> Fault | None:
        """Return the fault of the member that the next `ahead` bytes reach into."""
        return self.fault if self.fault and self.offset + ahead > self._members[-1][0] else None

    def position(self) -> int:
        """Return a number for this place that is unique, and unaffected by damage elsewhere.

        It is the offset in the file where a gzip member starts here, and the decompressed offset
        in a file that is plain or compressed whole. Other places get both offsets in one number.
        """
        start, member = self._member()
        inside = self._base + self.at - start
        if member == 0:
            self._taken.append(inside)
            return inside
        if inside == 0 and self._is_free(member):
            return member
        return _INSIDE_A_MEMBER + member * _EXPANSION + inside

    def _is_free(self, position: int) -> bool:
        taken = self._taken
        return not taken or position > taken[-1] or taken[bisect_left(taken, position)] != position

    def _member(self) -> tuple[int, int]:
        members = self._members
        while len(members) > 1 and members[1][0] <= self._base + self.at:
            members.popleft()
        return members[0] if members else (0, 0)
