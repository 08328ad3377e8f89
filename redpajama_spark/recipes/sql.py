"""Reading and rewriting the text of a rule.

sqlglot only tells us where things are. Spark gets the user's own SQL, never sqlglot's rendering.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import sqlglot
from sqlglot import exp

_DIALECT = sqlglot.Dialect.get_or_raise("spark")
_NAME = re.compile(r"`(\w+)`|([^\W\d]\w*)")


class _Token(NamedTuple):
    start: int
    end: int
    text: str
    name: str | None
    """In lower case; None for anything but a column, function or keyword."""


class Call(NamedTuple):
    name: str
    arguments: tuple[str, ...]
    start: int
    end: int


@lru_cache(maxsize=4096)
def _tokens(sql: str) -> tuple[_Token, ...]:
    tokens: list[_Token] = []
    for token in _DIALECT.tokenize(sql):
        # A number with a suffix, such as 1L, comes as three tokens in one place.
        if tokens and token.start < tokens[-1].end:
            continue
        text = sql[token.start : token.end + 1]
        is_field = bool(tokens) and tokens[-1].text == "."
        match = None if is_field else _NAME.fullmatch(text)
        name = (match[1] or match[2]).lower() if match else None
        tokens.append(_Token(token.start, token.end + 1, text, name))
    return tuple(tokens)


@lru_cache(maxsize=4096)
def parse(sql: str) -> Any:
    """Return the syntax tree, which callers share and must not change. Raises SqlglotError."""
    # In brackets, `set` and `desc` are names, and nothing is taken for a statement.
    return sqlglot.parse_one(f"({sql})", dialect=_DIALECT).this


def on_one_line(sql: str) -> str:
    """Return `sql` without comments, with single spaces between its tokens."""
    pieces, previous_end = [], 0
    for token in _tokens(sql):
        pieces.append(f" {token.text}" if token.start > previous_end else token.text)
        previous_end = token.end
    return "".join(pieces).strip()


def symbols(sql: str) -> list[str]:
    return [token.text for token in _tokens(sql)]


def column_name(column: Any) -> str:
    return str(column.parts[0].name).lower()


def column_names(sql: str) -> set[str]:
    return {column_name(column) for column in parse(sql).find_all(exp.Column)}


def calls(sql: str, names: Collection[str] | None = None) -> Iterator[Call]:
    """Yield the calls of the named functions, or of all, outer ones first."""
    tokens = _tokens(sql)
    for first, token in enumerate(tokens[:-1]):
        if token.name and tokens[first + 1].text == "(" and (names is None or token.name in names):
            depth, arguments, start = 0, [], tokens[first + 1].end
            for inner in tokens[first + 1 :]:
                depth += (inner.text in ("(", "[")) - (inner.text in (")", "]"))
                if depth == 0 or (depth == 1 and inner.text == ","):
                    arguments.append(sql[start : inner.start].strip())
                    start = inner.end
                if depth == 0:
                    yield Call(token.name, tuple(filter(None, arguments)), token.start, inner.end)
                    break


def replace_calls(sql: str, names: Collection[str], replacement: Callable[[Call], str]) -> str:
    """Replace the calls of the named functions, which must not be nested."""
    for call in reversed(list(calls(sql, names))):
        sql = sql[: call.start] + replacement(call) + sql[call.end :]
    return sql


def replace_names(sql: str, replacements: Mapping[str, str], form: str = "({})") -> str:
    for token in reversed(_tokens(sql)):
        if token.name is not None and token.name in replacements:
            sql = sql[: token.start] + form.format(replacements[token.name]) + sql[token.end :]
    return sql


def quote(text: str) -> str:
    """Return a string literal. Spark would expand `${...}` even inside one, hence the escape."""
    escaped = text.replace("\\", "\\\\").replace("'", "\\'").replace("${", "\\u0024{")
    return f"'{escaped}'"
