"""`redpajama-spark dedup`, for spark-submit."""

import sys

from redpajama_spark.cli import main

if __name__ == "__main__":
    main(["dedup", *sys.argv[1:]])
