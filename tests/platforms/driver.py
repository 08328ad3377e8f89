"""Run commands in one process, and so in one Spark session: a JSON line in, a JSON line out."""

import io
import json
import os
import sys
import time
from contextlib import redirect_stderr, redirect_stdout

from redpajama_spark.cli.app import run_command


def main():
    answers = os.fdopen(os.dup(1), "w")
    # All other output goes to the log.
    os.dup2(2, 1)
    for line in sys.stdin:
        stdout, stderr = io.StringIO(), io.StringIO()
        with redirect_stdout(stdout), redirect_stderr(stderr):
            code = run_command(json.loads(line))
        print(time.strftime("%X"), line.strip(), code, stderr.getvalue(), flush=True)
        print(json.dumps([code, stdout.getvalue(), stderr.getvalue()]), file=answers, flush=True)


if __name__ == "__main__":
    main()
