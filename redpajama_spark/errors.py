"""Errors that a user can act on. The command line prints them without a stack trace."""

import difflib
import importlib
from collections.abc import Iterable
from typing import Any

# A name may have one slip for each of these lengths that it reaches.
_LENGTHS_FOR_A_SLIP = (3, 6, 14, 24)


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


class PastLimit(SourceFailed):
    """A whole file is past what can be read. `problem` is the words that follow its name."""

    def __init__(self, uri: str, problem: str) -> None:
        super().__init__(f"{uri} {problem}.")
        self.uri, self.problem = uri, problem


class Blocked(SourceFailed):
    """The server keeps answering 403, so asking for further files would make it worse."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """Return a sentence, with a leading space, that offers a known name if `name` nearly is it."""
    typed, by_lower = name.lower(), {candidate.lower(): candidate for candidate in known}
    near = [candidate for candidate in by_lower if _is_near_miss(typed, candidate)]
    nearest = difflib.get_close_matches(typed, near, n=1, cutoff=0)
    return f" Did you mean '{by_lower[nearest[0]]}'?" if nearest else ""


def _is_near_miss(typed: str, known: str) -> bool:
    """Whether `typed` is `known` with a slip of the finger, or without its prefix or its ending."""
    if known.endswith(f".{typed}") or known.startswith(f"{typed}."):
        return True
    if "_" in typed and known.endswith(f"_{typed}"):
        return True
    blocks = difflib.SequenceMatcher(None, typed, known).get_matching_blocks()
    longest = max(len(typed), len(known))
    slips = longest - sum(block.size for block in blocks)
    return slips <= sum(longest >= length for length in _LENGTHS_FOR_A_SLIP)


def require(module: str, extra: str) -> Any:
    """Import an optional dependency, or say which extra installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise UsageError(
            f"This needs the package '{module}', which could not be imported ({error}). "
            f"In a clone of redpajama-spark, run: pip install '.[{extra}]'"
        ) from error
