"""Short, stable names for what a result depends on."""

import hashlib
import json
from typing import Any


def fingerprint(*parts: Any) -> str:
    """Return 16 hex digits that change whenever any of the JSON-like `parts` does."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]
