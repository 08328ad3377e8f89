"""One readable paragraph for an error that we did not foresee, with its stack trace kept apart."""

import os
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from redpajama_spark.engine.local import log_file
from redpajama_spark.engine.session import is_on_platform
from redpajama_spark.errors import RedPajamaError
from redpajama_spark.text.terminal import inert

_OUR_ERROR = re.compile(r"^redpajama_spark\.[\w.]+: (.+)$", re.MULTILINE)
_OUR_TYPE = re.compile(r"^redpajama_spark\.[\w.]+: ")
# What follows a traceback's frames, up to where the JVM or Spark Connect adds its own.
_PYTHON_ERROR = re.compile(
    r'^ +File ".*", line \d+.*\n(?: .*\n|\n)*+'
    r"(.+(?:\n(?!\s+at |\s+File \"| SQLSTATE|JVM stacktrace|Driver stacktrace|Traceback ).*)*)",
    re.MULTILINE,
)
_MOST_CHARS = 1000
_ANY_ERROR = re.compile(r"^(?:Caused by: |: )?([\w.]+(?:Error|Exception)\b.*)$", re.MULTILINE)
_REMEDIES = {
    "OutOfMemoryError": "Give the JVM more memory: --set spark.memory=8g, or --executor-memory.",
    "No space left": "Free some space, for which `redpajama-spark gc` may do.",
    "exited unexpectedly": "A Python worker died, most often for lack of memory.",
    "DELTA_CONFIGURE_SPARK_SESSION": "Start Spark with Delta's extension and catalog.",
    "Failed to find the data source: delta": "Put Delta's JARs on Spark's class path.",
    "No FileSystem for scheme": "Spark lacks a connector for this storage: see docs/clusters.md.",
    "S3AFileSystem not found": "Spark lacks a connector for S3: see docs/clusters.md.",
    "No module named": "Install redpajama-spark on the executors too.",
}


@contextmanager
def readable_errors() -> Iterator[None]:
    """Turn any error that we did not foresee into a RedPajamaError."""
    try:
        yield
    except Exception as error:
        if isinstance(error, RedPajamaError) or os.environ.get("REDPAJAMA_SPARK_DEBUG"):
            raise
        raise RedPajamaError(describe_failure(error)) from error


def describe_failure(error: Exception) -> str:
    trace = "".join(traceback.format_exception(error))
    parts = [cause_of(error), *(remedy for sign, remedy in _REMEDIES.items() if sign in trace)]
    parts.append("What was committed is kept, and the same command carries on from there.")
    return "\n".join([*parts, keep_trace(error)])


def cause_of(error: Exception) -> str:
    # An error on an executor comes as the text of its traceback.
    text = str(error)
    causes = _PYTHON_ERROR.findall(text) or _OUR_ERROR.findall(text) or _ANY_ERROR.findall(text)
    cause: str = causes[-1] if causes else f"{type(error).__name__}: {text}".splitlines()[0]
    cause, half = _OUR_TYPE.sub("", cause.strip()), _MOST_CHARS // 2
    return cause if len(cause) <= _MOST_CHARS else f"{cause[:half]} ... {cause[-half:]}"


def keep_trace(error: Exception) -> str:
    """Put a stack trace where the user can read it afterwards, and say where that is."""
    trace = "".join(traceback.format_exception(error))
    # A platform destroys the driver's files with the job, and keeps only its output.
    if not is_on_platform():
        with suppress(OSError):
            log_file().parent.mkdir(parents=True, exist_ok=True)
            with log_file().open("a", errors="replace") as log:
                log.write(trace)
            return f"Details are in {log_file()}; REDPAJAMA_SPARK_DEBUG=1 prints them."
    print(inert(trace), end="", file=sys.stderr, flush=True)
    return "The stack trace is in the driver's output."
