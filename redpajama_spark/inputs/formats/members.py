"""Reading the files in a tar or ZIP archive, each with the reader of its own format."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from redpajama_spark.errors import PastLimit
from redpajama_spark.fetch.download import Readable
from redpajama_spark.inputs.compression import Checks
from redpajama_spark.inputs.files import Broken, HeldFile
from redpajama_spark.inputs.formats.base import (
    FileStart,
    InputFormat,
    Precedence,
    ReadOptions,
    start_of,
)
from redpajama_spark.inputs.formats.jsonl import JSONL, is_mostly_jsonl
from redpajama_spark.inputs.formats.loose import is_about_the_data
from redpajama_spark.inputs.lines import fault_reject
from redpajama_spark.inputs.records import Item, Reject, Skipped, Unusable

# A position is the member's number, followed by this many bits for the place inside it.
_INNER_BITS = 40
_LARGEST_INNER = 1 << (_INNER_BITS - 1)
_MOST_MEMBERS = (1 << (63 - _INNER_BITS)) - 1
# Text shrinks some 3 to 20 times. An archive made to waste time shrinks a thousand times or more.
_MOST_EXPANSION, _HARMLESS_BYTES = 200, 1 << 30
LARGEST_HELD = 256 << 20
_PROBED_MEMBERS, _PROBED_BYTES = 64, 32 << 20
_HIDDEN = re.compile(r"(?:^|/)(?:\.[^./]|__MACOSX/)")
REMEDY = "Unpack it, and give the folder"


class Member(NamedTuple):
    path: str
    # Going back in it may be slow.
    file: Readable
    # The same bytes, where any of them can be read at once.
    in_place: Readable | None


# Yields an archive's files in order. It raises `Broken` or `Unusable` where it cannot go on.
Members = Callable[[Readable, ReadOptions], Iterator[Member]]


class Expansion:
    """Adds up the bytes that an archive gives, and refuses it once they are too many."""

    def __init__(self, archive: Readable) -> None:
        self._archive, self._total = archive, 0

    def __call__(self, size: int) -> None:
        self._total += size
        if self._total > _HARMLESS_BYTES and self._total > _MOST_EXPANSION * self._archive.size():
            problem = f"unpacks to over 1 GiB and over {_MOST_EXPANSION} times its size"
            raise PastLimit(self._archive.uri, f"{problem}, the limit for an archive. {REMEDY}")


def archive_format(
    kind: str,
    label: str,
    suffixes: tuple[str, ...],
    matches: Callable[[FileStart], bool],
    members: Members,
) -> InputFormat:
    return InputFormat(
        kind,
        label,
        suffixes,
        matches,
        read=lambda file, options: _read(members(file, options), file, options),
        problem=lambda start: _problem(members(start.file, start.options), start),
        precedence=Precedence.DATA,
        holds_html=True,
        is_archive=True,
    )


def _read(members: Iterator[Member], archive: Readable, options: ReadOptions) -> Iterator[Item]:
    options = replace(options, count_bytes=Expansion(archive))
    count, is_broken = 0, False
    try:
        for member in members:
            if count == _MOST_MEMBERS:
                raise PastLimit(archive.uri, f"holds over {_MOST_MEMBERS:,} files. Split it")
            for ordinal, item in enumerate(_items_of(member, options)):
                # Only a WARC file in an unusual gzip layout has larger positions.
                inner = (
                    item.position if item.position < _LARGEST_INNER else _LARGEST_INNER + ordinal
                )
                item.position = (count << _INNER_BITS) + inner
                if isinstance(item, Reject):
                    item.detail = f"{member.path[:200]!a}: {item.detail}"
                is_broken = isinstance(item, Reject) and item.damage
                yield item
            count += 1
    except Broken as error:
        if not is_broken:
            yield fault_reject(count << _INNER_BITS, f"after {count:,} files", error.fault)
    except Unusable as problem:
        yield Reject(count << _INNER_BITS, None, problem.reason, problem.detail, damage=True)


def _items_of(member: Member, options: ReadOptions) -> Iterator[Item]:
    """A reader yields only whole records, so those before a break in the archive stand."""
    following, options = 0, replace(options, name=member.path)
    try:
        opened = _opened(member, options)
        for item in opened[0].read(opened[1].file, options) if opened else [Skipped(0)]:
            following = item.position + 1
            yield item
    except Broken as error:
        yield fault_reject(following, "in the archive", error.fault)
    except Unusable as problem:
        yield Reject(0, None, problem.reason, problem.detail)


def _opened(member: Member, options: ReadOptions) -> tuple[InputFormat, FileStart] | None:
    """Return the format and the start of a member, if it holds pages."""
    # The registry lists the archives too.
    from redpajama_spark.inputs.formats.registry import corpus_format_from_name, detect

    if _HIDDEN.search(member.path):
        return None
    name = member.path.rpartition("/")[2]
    start = start_of(member.file, name, replace(options, checks=Checks.NONE))
    found = detect(start)
    # A program or a log may have a line of JSON too.
    if found is None or (found is JSONL and not is_mostly_jsonl(start)):
        found = corpus_format_from_name(name)
    if found is None or (found.precedence is Precedence.LOOSE and _describes_archive(member.path)):
        return None
    if found.is_archive:
        raise Unusable("nested_archive", "is an archive too: unpack the outer one")
    if found.seeks(start):
        start = start._replace(file=member.in_place or _held(member.file))
    return found, start


def _describes_archive(path: str) -> bool:
    """Many archives have everything in one folder."""
    return path.count("/") <= 1 and is_about_the_data(path.rpartition("/")[2])


def _held(file: Readable) -> Readable:
    if file.size() > LARGEST_HELD:
        problem = "must be held in memory, as the archive is compressed, and is over 256 MiB"
        raise PastLimit(file.uri, f"{problem}. Unpack the archive, and give the folder")
    return HeldFile(file.uri, file.read(0, file.size()))


def _problem(members: Iterator[Member], start: FileStart) -> str | None:
    """Judge an archive by its first files. Damage is left to `_read`."""
    first, size = None, 0
    with suppress(Broken, Unusable):
        for number, member in enumerate(members):
            if (why := _why_no_pages(member, start.options)) is None:
                return None
            first = first or (why and f"holds {member.path[:200]!a}, which {why}")
            size += member.file.size()
            if number == _PROBED_MEMBERS or size > _PROBED_BYTES:
                return first or None
        return first or "holds no file with pages"
    return None


def _why_no_pages(member: Member, options: ReadOptions) -> str | None:
    """Return None for a member with pages, and nothing to say for one such as a picture."""
    try:
        if (opened := _opened(member, options)) is None:
            return ""
    except Unusable as problem:
        return problem.detail
    found, start = opened
    return found.lacking(start)
