"""The `redpajama-spark` command."""

import sys
from collections.abc import Sequence


def main(arguments: Sequence[str] | None = None) -> None:
    """Return on success, since a Databricks wheel task takes any SystemExit for a failure."""
    from redpajama_spark.cli.app import run_command

    if code := run_command(sys.argv[1:] if arguments is None else arguments):
        raise SystemExit(code)
