"""Errors that a user can act on. The command line prints them without a stack trace."""

import difflib
import importlib
from collections.abc import Iterable
from typing import Any


class RedPajamaError(Exception):
    """The work failed. The message names the cause and the remedy."""

    exit_code = 1

    def __init__(self, *message: object, result: Any = None) -> None:
        super().__init__(*message)
        # If the command did part of its work: the result that it would have returned.
        self.result = result


class UsageError(RedPajamaError):
    """A flag, setting, recipe or input is wrong, and nothing was changed."""

    exit_code = 2


class SourceFailed(RedPajamaError):
    """A file could not be read to its end. What it yielded so far must be thrown away."""


class Blocked(SourceFailed):
    """The server keeps answering 403, so asking for further files would make it worse."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """Return a sentence, with a leading space, that offers the known name nearest to `name`."""
    by_lower = {candidate.lower(): candidate for candidate in known}
    nearest = difflib.get_close_matches(name.lower(), by_lower, n=1, cutoff=0.5)
    return f" Did you mean '{by_lower[nearest[0]]}'?" if nearest else ""


def require(module: str, extra: str) -> Any:
    """Import an optional dependency, or say which extra installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise UsageError(
            f"This needs the package '{module}', which could not be imported ({error}). "
            f"In a clone of redpajama-spark, run: pip install '.[{extra}]'"
        ) from error
