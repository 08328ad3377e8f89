"""The command line: its commands, its log, and how it ends."""

import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import typer

from redpajama_spark.cli.diff import diff
from redpajama_spark.cli.estimate import estimate
from redpajama_spark.cli.evaluate import evaluate
from redpajama_spark.cli.explain import explain
from redpajama_spark.cli.export import export
from redpajama_spark.cli.importing import import_published
from redpajama_spark.cli.models import models
from redpajama_spark.cli.report import report
from redpajama_spark.cli.stages import stage_command
from redpajama_spark.cli.status import status
from redpajama_spark.cli.train import train
from redpajama_spark.cli.upkeep import gc, release, remove
from redpajama_spark.errors import RedPajamaError
from redpajama_spark.text.terminal import inert

app = typer.Typer(
    help="Turn Common Crawl into LLM training data, on Spark and Delta Lake.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

app.command("run", help="Ingest, annotate, dedup and build, each where something is new.")(
    stage_command("ingest", "annotate", "dedup", "build")
)
for _stage, _help in {
    "ingest": "Read crawl files into `documents`.",
    "annotate": "Compute signals, signatures and scores.",
    "dedup": "Find clusters of copies and near-copies.",
    "build": "Apply a recipe and write a version of the corpus.",
}.items():
    app.command(_stage, help=_help)(stage_command(_stage))
app.command()(status)
app.command()(explain)
app.command()(diff)
app.command()(evaluate)
app.command()(report)
app.command()(release)
app.command()(remove)
app.command()(gc)
app.command()(export)
app.command("import")(import_published)
app.command()(models)
app.command()(estimate)
app.add_typer(train, name="train")


class _Stopped(BaseException):
    """A signal asked us to stop. Typer would turn KeyboardInterrupt into a silent exit."""


def run_command(arguments: Sequence[str]) -> int:
    """Run one command in this process, and return its exit code."""
    try:
        with _log_to_stderr(), _stopping_on_signals():
            app(list(arguments), prog_name="redpajama-spark")
    except SystemExit as exit:
        return int(exit.code or 0)
    except RedPajamaError as error:
        _complain(str(error))
        return error.exit_code
    except _Stopped as stop:
        print("Stopped. Run the same command to carry on.", file=sys.stderr)
        return 128 + int(stop.args[0])
    except Exception as error:
        if os.environ.get("REDPAJAMA_SPARK_DEBUG"):
            raise
        from redpajama_spark.engine.failures import describe_failure

        _complain(describe_failure(error))
        return 1
    return 0


def _complain(message: str) -> None:
    print(f"Error: {inert(message)}", file=sys.stderr)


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
    from redpajama_spark.engine.local import stop_local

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
