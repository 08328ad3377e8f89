"""The fields of a JSON line or Parquet row, as a page with text, URL, date and metadata."""

import base64
import json
import math
import re
from collections.abc import Collection, Mapping
from datetime import UTC, date, datetime
from typing import Any

from redpajama_spark.config.crawl import LimitSettings
from redpajama_spark.inputs.records import RECORD_TOO_LARGE, Content, Reject, Unusable

MAX_NESTING = 100
TOO_DEEP = f"nested more than {MAX_NESTING} deep"
# As a Python object, a value of two bytes takes a hundred.
_BYTES_FOR_A_VALUE = 16
_JSON_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?')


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


def _field_named(name: str, fields: Collection[str]) -> str | None:
    """Return the field that is `name`, failing that in another letter case."""
    if name in fields:
        return name
    return next((field for field in fields if field.strip().lower() == name), None)


def text_field(fields: Collection[str]) -> str | None:
    """Return the field that holds the text. RedPajama-V2 calls it `raw_content`."""
    return _field_named("text", fields) or _field_named("raw_content", fields)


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


def from_fields(position: int, fields: dict[str, Any], unit: str) -> Content | Reject:
    """Turn the `unit` (line or row) numbered `position` into a page. This consumes `fields`."""
    url = _take_url(fields)
    try:
        name = text_field(fields)
        if name is None:
            raise Unusable("missing_text", f"no field 'text' among {ascii(list(fields))[:200]}")
        text = fields.pop(name)
        if not isinstance(text, str):
            found = "null" if text is None else f"of type {type(text).__name__}"
            raise Unusable("missing_text", f"'text' is {found}")
        if not _is_unicode(text):
            raise Unusable("invalid_unicode", "'text' has half of a surrogate pair")
        moment = parse_date(fields.get(_field_named("date", fields) or "date"))
        return Content(position, None, require_text(text), url, moment, _as_json(fields))
    except Unusable as problem:
        return Reject(position, url, problem.reason, f"{unit} {position}: {problem.detail}")


def _take_url(fields: dict[str, Any]) -> str | None:
    # Dolma, datatrove and RedPajama-V1 keep the URL one level down.
    for holder in (fields, fields.get("metadata"), fields.get("meta")):
        if isinstance(holder, dict) and (name := _field_named("url", holder)):
            url = holder[name]
            if url is None or (isinstance(url, str) and _is_unicode(url)):
                if holder is fields:
                    del fields[name]
                return (url or "").strip() or None
    return None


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
