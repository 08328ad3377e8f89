"""What the first release did, as `record.py` wrote it down, and how to compare with it."""

from functools import cache
from pathlib import Path

import yaml

DATA = Path(__file__).parent / "data"


@cache
def recorded(name):
    return yaml.safe_load((DATA / f"{name}.yaml").read_text())


def changes(released, present, at=""):
    """List what has gone or changed. A mapping may gain keys, and a flag may become optional."""
    if at.endswith("> required") and set(present) <= set(released):
        return []
    if not isinstance(released, dict) or not isinstance(present, dict):
        return [] if released == present else [f"{at}: was {released!r}, and is {present!r}"]
    found = []
    for key, value in released.items():
        here = f"{at} > {key}" if at else key
        found += changes(value, present[key], here) if key in present else [f"{here}: is gone"]
    return found


def assert_kept(released, present):
    found = changes(released, present)
    assert not found, "\n".join(["This differs from the first release:", *found])
