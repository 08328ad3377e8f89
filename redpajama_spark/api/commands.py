"""Marks a method of `Lake` as a command: its arguments are checked, and its errors are ours."""

import functools
import inspect
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ParamSpec, TypeVar

from pydantic import TypeAdapter, ValidationError

from redpajama_spark.errors import UsageError, did_you_mean

Parameters = ParamSpec("Parameters")
Returned = TypeVar("Returned")

# Each command's method, by the method's name, in the order of `--help`.
COMMANDS: dict[str, Callable[..., Any]] = {}


def flag_name(parameter: str) -> str:
    # `from_` is called so because `from` is a keyword in Python.
    special = {"settings": "--set", "n": "-n", "from_": "--from"}
    return special.get(parameter, f"--{parameter.replace('_', '-')}")


def command(method: Callable[Parameters, Returned]) -> Callable[Parameters, Returned]:
    signature = inspect.signature(method)

    @functools.wraps(method)
    def run(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Returned:
        from redpajama_spark.engine import session
        from redpajama_spark.engine.failures import readable_errors

        # Elsewhere the program may yet want to start Spark with settings of its own.
        if session.is_yarn_driver():
            with readable_errors():
                session.get_spark()
        known = list(signature.parameters)[1:]
        for name in keywords.keys() - known:
            raise UsageError(
                f"`{method.__name__}` has no argument '{name}'.{did_you_mean(name, known)}"
            )
        try:
            bound = signature.bind(*arguments, **keywords)
        except TypeError as error:
            raise UsageError(f"`{method.__name__}`: {error}.") from None
        for name in bound.arguments.keys() & known:
            bound.arguments[name] = _checked(signature.parameters[name], bound.arguments[name])
        with readable_errors():
            return method(*bound.args, **bound.kwargs)

    COMMANDS[method.__name__] = run
    return run


def _checked(parameter: inspect.Parameter, value: Any) -> Any:
    if value is parameter.default:
        return value
    try:
        return TypeAdapter(parameter.annotation).validate_python(_plain(value))
    except ValidationError as error:
        is_flag = parameter.kind is parameter.KEYWORD_ONLY
        name = flag_name(parameter.name) if is_flag else parameter.name
        advice = error.errors()[0]["msg"].replace("Input should", "It should")
        raise UsageError(f"{name} cannot be {value!r}. {advice}.") from None


def _plain(value: Any) -> Any:
    """Turn paths into strings and other collections into lists, as a YAML file would give them."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if callable(value):
        return value
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return list(map(_plain, value))
    return value
