"""Which fields of a row hold its text, URL, date and id, and finding a field by its name."""

import json
import re
import shlex
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

# What `value_at` returns for a field that is not there, since None means null.
ABSENT: Any = object()
# RedPajama-V2 calls its text `raw_content`.
_TEXT = ("text", "raw_content")
_LISTED_LEVELS, _LISTED_FIELDS = 4, 20
_LIKELY_TEXT = re.compile(r"(?i)text|content|body|article|document|html")


class FieldNames(NamedTuple):
    """What `--text-field` and its like give. None stands for the usual name."""

    text: str | None = None
    html: str | None = None
    url: str | None = None
    date: str | None = None
    id: str | None = None

    @property
    def body(self) -> tuple[str, ...]:
        """The names under which a row may have its page, best first."""
        named = self.html or self.text
        return (named,) if named else _TEXT

    def spelled_out(self) -> tuple[str, ...]:
        """Return a form in which names that mean the same are equal."""
        usual = FieldNames("text", "", "url", "date", "id")
        return tuple((own or name or "").lower() for own, name in zip(self, usual, strict=True))

    def flags(self) -> str | None:
        """Return the flags as they are typed, which is how `sources.fields` holds them."""
        named = [(role, name) for role, name in self._asdict().items() if name]
        return (
            shlex.join(word for role, name in named for word in (f"--{role}-field", name)) or None
        )

    @classmethod
    def from_flags(cls, flags: str | None) -> "FieldNames":
        words = shlex.split(flags or "")
        roles = (flag.removeprefix("--").removesuffix("-field") for flag in words[::2])
        return cls(**dict(zip(roles, words[1::2], strict=True)))


USUAL_NAMES = FieldNames()


def field_named(name: str, fields: Collection[str]) -> str | None:
    """Return the field that is `name`, failing that in another letter case."""
    if name in fields:
        return name
    lower = name.lower()
    return next((field for field in fields if field.strip().lower() == lower), None)


def value_at(row: dict[str, Any], path: str, remove: bool = False) -> Any:
    """Return a field. Dots lead into objects, lists, and strings that hold JSON."""
    if (key := field_named(path, row)) is not None:
        return row.pop(key) if remove else row[key]
    # A key may have dots of its own, so each dot is tried.
    for dot in re.finditer(r"\.", path) if "." in path else ():
        key = field_named(path[: dot.start()], row)
        if key is not None and (inner := _members(row[key])):
            value = value_at(inner, path[dot.end() :], remove)
            if value is not ABSENT:
                row[key] = inner if remove else row[key]
                return value
    return ABSENT


def body_of(row: dict[str, Any], names: FieldNames, remove: bool = False) -> Any:
    """Return the row's text, or its HTML under `--html-field`."""
    for name in names.body:
        if (value := value_at(row, name, remove)) is not ABSENT:
            return value
    return ABSENT


def _members(value: Any) -> dict[str, Any] | None:
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            value = json.loads(value, strict=False)
    if not isinstance(value, list):
        return value if isinstance(value, dict) else None
    # Arrow gives a map as a list of pairs.
    pairs = value if value and isinstance(value[0], tuple) else enumerate(value)
    return {str(key): inner for key, inner in pairs}


def field_paths(rows: Iterable[dict[str, Any]]) -> list[str]:
    """Return the dotted name of every field that some row has, the outer ones first."""

    def paths(row: dict[str, Any], prefix: str, levels: int) -> Iterator[str]:
        for key, value in row.items():
            yield prefix + key.strip()
            if levels and (inner := _members(value)):
                yield from paths(inner, f"{prefix}{key.strip()}.", levels - 1)

    found = dict.fromkeys(path for row in rows for path in paths(row, "", _LISTED_LEVELS))
    return sorted(found, key=lambda path: path.count("."))


def missing_field(paths: Collection[str], names: FieldNames) -> str | None:
    """If a file whose fields are `paths` cannot be read under `names`, say why, after its name."""
    wanted = {"html" if names.html else "text": names.body}
    wanted |= {role: (name,) for role, name in names._asdict().items() if name}
    for role, choices in wanted.items():
        if all(field_named(name, paths) is None for name in choices):
            return f"has {no_field(choices[0], paths, role)}"
    return None


def no_field(name: str, paths: Collection[str], role: str) -> str:
    listed = ascii([path[:60] for path in list(paths)[:_LISTED_FIELDS]])[1:-1]
    found = f"no field {name!a}, only {listed or 'none'}" + ", ..." * (len(paths) > _LISTED_FIELDS)
    guess = next(filter(_LIKELY_TEXT.search, paths), "") if role in ("text", "html") else ""
    if not re.fullmatch(r"[\w.-]{1,60}", guess, re.ASCII):
        return f"{found}: name the right one with --{role}-field"
    flag = "html" if "html" in guess.lower() else role
    return f"{found}: name the right one, as in --{flag}-field {guess}"
