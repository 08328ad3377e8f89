"""Make each method of `Lake` a command: its parameters become flags, and its result is printed."""

import inspect
import sys
import typing
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import typer

from redpajama_spark.api.commands import flag_name
from redpajama_spark.api.lake import Lake
from redpajama_spark.api.options import Help
from redpajama_spark.api.results import QueryRows, Removal, Result
from redpajama_spark.errors import RedPajamaError, UsageError
from redpajama_spark.text.terminal import inert

_LAKE = Annotated[str, Help("A folder, a URI, or catalog.schema.")]
_OPTIONAL_LAKE = Annotated[str, Help("Use the settings that this lake remembers.")]
_WORK_DIR = Annotated[
    str, Help("Shared folder for staging and models; needed for a catalog.", "FOLDER")
]
_JSON = Annotated[bool, Help("Print the result as one JSON object.")]


def as_command(method: Callable[..., Any]) -> Callable[..., None]:
    def run(lake: str | None, work_dir: str | None, json: bool, **given: Any) -> None:
        if "yes" in given:
            given["yes"] = given["yes"] or _ask
        # Some versions of Typer give an empty list for a repeatable flag that was left out.
        given = {name: value for name, value in given.items() if value != []}
        try:
            result = method(Lake(lake, work_dir=work_dir), **given)
            # `sql` returns an Arrow table.
            _print(result if isinstance(result, Result) else QueryRows(result), json)
        except RedPajamaError as error:
            if error.result:
                _print(error.result, json)
            raise

    own = list(inspect.signature(method).parameters.values())[1:]
    needs_lake = method.__name__ not in ("estimate", "models")
    lake = _flag("lake", _LAKE) if needs_lake else _flag("lake", _OPTIONAL_LAKE, None)
    parameters = [lake, *own, _flag("work_dir", _WORK_DIR, None), _flag("json", _JSON, False)]
    run.__signature__ = inspect.Signature(list(map(_for_typer, parameters)))  # type: ignore[attr-defined]
    run.__annotations__ = {}
    run.__doc__ = summary(method) + _describe_arguments(own)
    return run


def summary(method: Callable[..., Result]) -> str:
    return (method.__doc__ or "").partition("\n")[0]


def _describe_arguments(parameters: Sequence[inspect.Parameter]) -> str:
    """Typer's own list of arguments would show their Python types."""
    arguments = [each for each in parameters if each.kind is not each.KEYWORD_ONLY]
    return "".join(f"\n\n{_metavar(each)}: {_help(each).text}" for each in arguments)


def _help(parameter: inspect.Parameter) -> Help:
    return next(note for note in typing.get_args(parameter.annotation) if isinstance(note, Help))


def _metavar(parameter: inspect.Parameter) -> str:
    return _help(parameter).metavar or ("N" if _kind(parameter) is int else parameter.name.upper())


def _flag(name: str, annotation: Any, default: Any = inspect.Parameter.empty) -> inspect.Parameter:
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, kind, default=default, annotation=annotation)


def _kind(parameter: inspect.Parameter) -> Any:
    """Python takes several types for one parameter. The shell takes the most general of them."""
    annotation = typing.get_args(parameter.annotation)[0]
    kinds = {
        typing.get_origin(each) or each for each in typing.get_args(annotation) or [annotation]
    }
    scalar = next((kind for kind in (bool, str, float, int) if kind in kinds), str)
    return list[str] if Sequence in kinds else scalar


def _for_typer(parameter: inspect.Parameter) -> inspect.Parameter:
    kind, metavar = _kind(parameter), _metavar(parameter)
    if parameter.kind is parameter.KEYWORD_ONLY:
        help = _help(parameter).text + (" May repeat." if kind == list[str] else "")
        shown = typer.Option(flag_name(parameter.name), help=help, metavar=metavar)
    else:
        shown = typer.Argument(metavar=metavar, hidden=True)
    kind = kind | None if parameter.default is None else kind
    return _flag(parameter.name, Annotated[kind, shown], parameter.default)


def _print(result: Result, as_json: bool) -> None:
    text = inert(result.to_json()) if as_json else str(result)
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "replace").decode(encoding))


def _ask(preview: Removal) -> bool:
    print(f"{preview}\n\nThis cannot be undone. Erase? [y/N] ", end="", file=sys.stderr, flush=True)
    try:
        return input().strip().lower() in ("y", "yes")
    except (EOFError, OSError):
        print(file=sys.stderr)
        raise UsageError("Nothing was erased, as nobody answered. Add --yes to erase.") from None
