"""The `redpajama-spark` command."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence


def main(arguments: Sequence[str] | None = None) -> None:
    """Return on success, since a Databricks wheel task takes any SystemExit for a failure."""
    if arguments is None:
        # A quarter of a short command goes on searching imported modules for garbage.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
        # OpenBLAS starts a thread for each core as it loads, and each spins for a while.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

    from redpajama_spark.engine import session
    from redpajama_spark.errors import RedPajamaError, UsageError

    # Even for --help or a wrong flag: YARN fails a driver that starts Spark late, or never.
    if session.is_launched_by_jvm():
        session.get_spark()

    from redpajama_spark.cli.app import run_to_end

    code, message = run_to_end(sys.argv[1:] if arguments is None else arguments)
    if code and "DATABRICKS_RUNTIME_VERSION" in os.environ:
        # A task's page shows only the error that ended it.
        kind = UsageError if code == UsageError.exit_code else RedPajamaError
        raise kind(message or f"The command ended with exit code {code}.")
    if code:
        raise SystemExit(code)
