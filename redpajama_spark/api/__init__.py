"""The Python interface: `Lake`, its results, and the functions on DataFrames."""

import importlib
from typing import Any


def __getattr__(name: str) -> Any:
    """Offer the package's public names here too, each imported when it is first used."""
    return getattr(importlib.import_module("redpajama_spark"), name)
