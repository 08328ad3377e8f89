"""Compare what it costs to remove one page with what it costs to build the corpus.

python -m benchmarks.takedown 600
"""

import argparse
import statistics
import tempfile
from pathlib import Path

from benchmarks.cpu import measure
from benchmarks.pages import make_pages
from benchmarks.pipeline import COMMAND
from redpajama_spark.kernels import compile_kernels
from redpajama_spark.testing import TemporaryLake


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", type=int)
    parser.add_argument("--passes", type=int, default=3)
    arguments = parser.parse_args()
    compile_kernels()
    with tempfile.TemporaryDirectory() as folder:

        def cpu(lake, *words):
            return measure([*COMMAND, *words, "--lake", lake.path]).cpu_seconds

        lake = TemporaryLake(Path(folder, "lake"))
        cpu(lake, "run", "--input", make_pages("wet", arguments.pages))
        cpu(lake, "release", "first")
        cpu(lake, "build", "--recipe", "c4")
        commands = {
            "build --recipe gopher": ["build", "--recipe", "gopher"],
            "build --recipe none": ["build", "--recipe", "none"],
            "remove": ["remove", "--url", lake.rows("corpus", ["url"])[0]["url"], "--yes"],
        }
        seconds = {name: [] for name in commands}
        for number in range(arguments.passes):
            for name, words in commands.items():
                seconds[name].append(cpu(lake.copy_to(Path(folder, f"{number} {name}")), *words))
    for name, some in seconds.items():
        print(f"{name:22}{statistics.median(some):6.1f} CPU s:", *(f"{s:.1f}" for s in some))


if __name__ == "__main__":
    main()
