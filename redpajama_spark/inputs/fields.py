"""The fields of a row, as a page with text, URL, date and metadata."""

import base64
import json
import math
import re
from collections.abc import Mapping
from datetime import UTC, date, datetime
from typing import Any
from uuid import UUID

from redpajama_spark.config.crawl import LimitSettings
from redpajama_spark.inputs.field_names import (
    ABSENT,
    USUAL_NAMES,
    FieldNames,
    body_of,
    no_field,
    value_at,
)
from redpajama_spark.inputs.records import RECORD_TOO_LARGE, Content, PageWarning, Reject, Unusable
from redpajama_spark.urls import host_of

MAX_NESTING = 100
TOO_DEEP = f"nested more than {MAX_NESTING} deep"
# As a Python object, a value of two bytes takes a hundred.
_BYTES_FOR_A_VALUE = 16
_JSON_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?')
# Dolma, datatrove and RedPajama-V1 keep the URL one level down.
_URL_PATHS = ("url", "metadata.url", "meta.url")
# Seconds from 1973 to 2096, which may go on in thousandths, millionths or billionths.
_UNIX_TIME = re.compile(r"([1-3]\d{9}|[1-9]\d{8})(?:\d{3}){0,3}(?:\.\d*)?", re.ASCII)


def most_values(limits: LimitSettings) -> int:
    return limits.most_parts(_BYTES_FOR_A_VALUE)


def has_too_many_values(line: bytes, limits: LimitSettings) -> bool:
    """Count the values of a JSON line without parsing it."""
    most = most_values(limits)
    if len(line) <= most:
        return False
    outside, strings = _JSON_STRING.subn(b"", line, count=2 * most + 2)
    return strings > 2 * most + 1 or sum(map(outside.count, b",[{")) > most


def too_large(position: int, unit: str, limits: LimitSettings) -> Reject:
    detail = (
        f"{unit} {position}: over {limits.max_record_bytes:,} bytes or {most_values(limits):,} "
        "values, in all its fields together (limits.max_record_bytes)"
    )
    return Reject(position, None, RECORD_TOO_LARGE, detail)


def parse_date(value: object) -> datetime | None:
    """Return an ISO 8601 date in UTC; None for anything that would need a guess."""
    try:
        if isinstance(value, (str, date)):
            moment = datetime.fromisoformat(str(value).strip().replace("/", "-", 2))
            # Spark refuses earlier timestamps, whose calendar is ambiguous.
            if moment.year > 1900:
                return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        pass
    return None


def require_text(text: str) -> str:
    if not text or text.isspace():
        raise Unusable("empty_text", "the text is empty")
    return text


def from_fields(
    position: int, fields: dict[str, Any], unit: str, names: FieldNames = USUAL_NAMES
) -> Content | Reject:
    """Turn the `unit` (line or row) numbered `position` into a page. This consumes `fields`."""
    page = Content(position)
    _take_url(page, fields, names.url)
    try:
        _take_body(page, fields, names)
        page.metadata = _as_json(fields)
    except Unusable as problem:
        return Reject(position, page.url, problem.reason, f"{unit} {position}: {problem.detail}")
    _copy_date(page, fields, names.date)
    own_id = value_at(fields, names.id or "id")
    # pandas turns whole numbers into floats in a column that has a gap.
    own_id = int(own_id) if isinstance(own_id, float) and own_id.is_integer() else own_id
    if isinstance(own_id, str | int | UUID) and _is_unicode(str(own_id)):
        page.imported_id = str(own_id).strip() or None
    return page


def _take_body(page: Content, fields: dict[str, Any], names: FieldNames) -> None:
    body, name = body_of(fields, names, remove=True), names.body[0]
    if body is ABSENT:
        role = "html" if names.html else "text"
        raise Unusable("missing_text", no_field(name, list(fields), role))
    if not isinstance(body, str | bytes):
        found = "null" if body is None else f"of type {type(body).__name__}"
        raise Unusable("missing_text", f"{name!a} is {found}")
    if isinstance(body, str) and not _is_unicode(body):
        raise Unusable("invalid_unicode", f"{name!a} has half of a surrogate pair")
    if names.html and isinstance(body, str):
        # The page's own declaration is about bytes that are long gone.
        page.html, page.content_type = body.encode(), "text/html; charset=utf-8"
    elif names.html and isinstance(body, bytes):
        page.html = body
    else:
        try:
            page.text = require_text(body if isinstance(body, str) else body.decode())
        except UnicodeDecodeError:
            raise Unusable("invalid_unicode", "not UTF-8") from None


def _take_url(page: Content, fields: dict[str, Any], name: str | None) -> None:
    unreadable = None
    for path in [name] if name else _URL_PATHS:
        url = value_at(fields, path)
        if url is None or (isinstance(url, str) and _is_unicode(url)):
            if "." not in path:
                value_at(fields, path, remove=True)
            page.url = (url or "").strip() or None
            if page.url:
                unreadable = None if host_of(page.url) else page.url
                break
        elif url is not ABSENT and url == url:  # pandas writes a gap as NaN.
            unreadable = url
    if unreadable is not None:
        page.warnings += ((PageWarning.URL, str(unreadable)),)


def _copy_date(page: Content, fields: dict[str, Any], name: str | None) -> None:
    value = value_at(fields, name or "date")
    if value is ABSENT or value is None or str(value).strip() in ("", "nan"):
        return
    # A number is a date only where the user says so.
    if name and (stamp := _UNIX_TIME.fullmatch(str(value).strip())):
        page.date = datetime.fromtimestamp(int(stamp[1]), UTC)
    else:
        page.date = parse_date(value)
    if page.date is None:
        page.warnings += ((PageWarning.DATE, str(value)),)


def _is_unicode(text: str) -> bool:
    try:
        return text.isascii() or bool(text.encode())
    except UnicodeEncodeError:
        return False


def _as_json(fields: Mapping[str, Any]) -> str | None:
    if not fields:
        return None
    plain = _plain(fields, depth=1)
    encoded = json.dumps(plain, ensure_ascii=False)
    return encoded if _is_unicode(encoded) else json.dumps(plain)


def _plain(value: Any, depth: int) -> Any:
    """Return `value` in the types that JSON has."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if depth > MAX_NESTING:
        raise Unusable("invalid_json", TOO_DEEP)
    if isinstance(value, Mapping):
        return {name: _plain(inner, depth + 1) for name, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(inner, depth + 1) for inner in value]
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return value.isoformat() if isinstance(value, date) else str(value)
