"""The command line: its commands, its log, and how it ends."""

import logging
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import metadata
from typing import Annotated, NamedTuple

import typer

from redpajama_spark.api.commands import COMMANDS
from redpajama_spark.cli.commands import as_command, summary
from redpajama_spark.engine.failures import readable_errors
from redpajama_spark.engine.local import stop_local
from redpajama_spark.errors import RedPajamaError
from redpajama_spark.text.terminal import inert

app = typer.Typer(
    help="Turn Common Crawl into LLM training data, on Spark and Delta Lake.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
_TRAINING = "Fit a classifier, a DSIR model or perplexity cut-offs to your own data."
_train = typer.Typer(
    help=_TRAINING,
    short_help=_TRAINING,
    no_args_is_help=True,
    rich_markup_mode=None,
)
app.add_typer(_train, name="train")
for _name, _method in COMMANDS.items():
    _group = _train if _name.startswith("train_") else app
    # `import` is a keyword in Python, so its method is `import_published`.
    _command = _name.removeprefix("train_").removesuffix("_published")
    _group.command(_command, short_help=summary(_method))(as_command(_method))


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"redpajama-spark {metadata.version('redpajama-spark')}")
        raise typer.Exit


_VERSION = typer.Option(
    "--version", help="Print the version.", callback=_print_version, is_eager=True
)


@app.callback()
def _before_command(version: Annotated[bool, _VERSION] = False) -> None:
    """Holds the flags that come before a command's name."""


class _Stopped(BaseException):
    """A signal asked us to stop. Typer would turn KeyboardInterrupt into a silent exit."""


class Ending(NamedTuple):
    code: int
    # Why the command failed. This has been printed already.
    message: str = ""


def run_command(arguments: Sequence[str]) -> int:
    """Run one command in this process, and return its exit code."""
    return run_to_end(arguments).code


def run_to_end(arguments: Sequence[str]) -> Ending:
    try:
        with readable_errors(), _log_to_stderr(), _stopping_on_signals():
            app(list(arguments), prog_name="redpajama-spark")
    except SystemExit as exit:
        # Typer prints a wrong flag itself, and exits while it is handling that error.
        message = getattr(exit.__context__, "format_message", str)()
        return Ending(int(exit.code or 0), inert(message))
    except RedPajamaError as error:
        message = inert(str(error))
        print(f"Error: {message}", file=sys.stderr)
        return Ending(error.exit_code, message)
    except _Stopped as stop:
        message = "Stopped. Run the same command to carry on."
        print(message, file=sys.stderr)
        return Ending(128 + int(stop.args[0]), message)
    return Ending(0)


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        label = "Warning: " if record.levelno >= logging.WARNING else ""
        print(label + inert(record.getMessage()), file=sys.stderr, flush=True)


@contextmanager
def _log_to_stderr() -> Iterator[None]:
    log, handler = logging.getLogger("redpajama_spark"), _StderrHandler()
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)


@contextmanager
def _stopping_on_signals() -> Iterator[None]:
    """Ctrl-C and SIGTERM unwind the stack, which frees the lock and the scratch space."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    received: list[int] = []

    def stop(number: int, frame: object) -> None:
        if not received:
            received.append(number)
            # First, or running tasks would write into folders as they are being cleared.
            stop_local()
            raise _Stopped(number)

    previous = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    except Exception:
        if not received:
            raise
        raise _Stopped(received[0]) from None
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
