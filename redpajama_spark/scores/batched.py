"""The mark of a user's function that takes many documents at once."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

Parameters = ParamSpec("Parameters")
Returned = TypeVar("Returned")
_MARK = "redpajama_spark_batched"


def batched(function: Callable[Parameters, Returned]) -> Callable[Parameters, Returned]:
    """Mark a score function that takes a `pyarrow.RecordBatch` of documents in one language.

    It returns a value for each document, as an array or a list, or a dict of such columns.
    """

    @functools.wraps(function, updated=())
    def marked(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Returned:
        return function(*arguments, **keywords)

    setattr(marked, _MARK, True)
    return marked


def is_batched(function: Any) -> bool:
    holders = function, getattr(function, "func", None), type(function).__call__
    return any(getattr(holder, _MARK, False) is True for holder in holders)
