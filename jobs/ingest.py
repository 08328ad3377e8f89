"""`redpajama-spark ingest`, for spark-submit."""

import sys

from redpajama_spark.cli import main

if __name__ == "__main__":
    main(["ingest", *sys.argv[1:]])
