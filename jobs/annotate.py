"""`redpajama-spark annotate`, for spark-submit."""

import sys

from redpajama_spark.cli import main

if __name__ == "__main__":
    main(["annotate", *sys.argv[1:]])
