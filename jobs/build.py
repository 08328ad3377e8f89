"""`redpajama-spark build`, for spark-submit."""

import sys

from redpajama_spark.cli import main

if __name__ == "__main__":
    main(["build", *sys.argv[1:]])
