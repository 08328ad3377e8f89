"""`redpajama-spark run`, for spark-submit."""

import sys

from redpajama_spark.cli import main

if __name__ == "__main__":
    main(["run", *sys.argv[1:]])
