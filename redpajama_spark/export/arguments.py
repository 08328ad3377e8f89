"""Read the sizes and `KEY=VALUE` pairs that `export` takes."""

import re
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import TypeVar

from redpajama_spark.errors import UsageError

Key = TypeVar("Key")
Value = TypeVar("Value")
_TOKEN_UNITS = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9, "t": 10**12}
_BYTE_UNITS = {"": 1, "b": 1} | {
    prefix + suffix: base**power
    for power, prefix in enumerate("kmg", 1)
    for suffix, base in (("", 1000), ("b", 1000), ("ib", 1024))
}
_FORMS = {
    "--weight": "en=3: a language, and its share of the tokens beside the other weights",
    "--upsample": "5=2: a cluster size, and a number of copies. 5=2 writes a document twice if its "
    "cluster of duplicates has 5 or more members. Both are whole numbers, and neither can be a "
    "score or a column",
}


def byte_count(given: object) -> int:
    return _amount("--shard-size", str(given), _BYTE_UNITS, "256MB")


def token_count(given: object) -> int:
    return _amount("--max-tokens", str(given), _TOKEN_UNITS, "10B")


def pairs(
    flag: str,
    given: Sequence[str],
    key: Callable[[str], Key],
    value: Callable[[str], Value],
) -> dict[Key, Value]:
    found = {}
    for item in given:
        left, _, right = item.partition("=")
        try:
            name, amount = key(left.strip()), value(right)
        except ValueError:
            raise UsageError(f"{flag} '{item}' must look like {_FORMS[flag]}.") from None
        if name in found:
            raise UsageError(f"{flag} gives {name} twice. Give it once.")
        found[name] = amount
    return found


def _amount(flag: str, given: str, units: Mapping[str, int], example: str) -> int:
    plain = given.lower().replace("_", "").strip()
    parts = re.fullmatch(r"(\d{1,18}(?:\.\d+)?(?:e\d\d?)?) *([a-z]*)", plain)
    if not parts or parts[2] not in units:
        raise UsageError(f"{flag} '{given}' must be a number, perhaps with a unit: {example}.")
    return int(Decimal(parts[1]) * units[parts[2]])
