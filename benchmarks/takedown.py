"""Compare what it costs to remove one page with what it costs to build the corpus.

python -m benchmarks.takedown 600 [--catalog]
"""

import argparse
import shutil
import statistics
import tempfile
from contextlib import chdir
from pathlib import Path

from benchmarks.cpu import measure
from benchmarks.pages import make_pages
from benchmarks.pipeline import COMMAND, lake_in
from redpajama_spark.kernels import compile_kernels


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", type=int)
    parser.add_argument("--passes", type=int, default=3)
    parser.add_argument("--catalog", action="store_true", help="write catalog tables")
    arguments = parser.parse_args()
    compile_kernels()
    source = make_pages("wet", arguments.pages)
    with tempfile.TemporaryDirectory() as temporary:
        folder, saved = Path(temporary, "in-use"), Path(temporary, "saved")
        folder.mkdir()
        lake, flags = lake_in(folder, arguments.catalog)

        def cpu(*words):
            with chdir(folder):
                return measure([*COMMAND, *words, *flags]).cpu_seconds

        cpu("run", "--input", source)
        cpu("release", "first")
        cpu("build", "--recipe", "c4")
        commands = {
            "build --recipe gopher": ["build", "--recipe", "gopher"],
            "build --recipe none": ["build", "--recipe", "none"],
            "remove": ["remove", "--url", lake.rows("corpus", ["url"])[0]["url"], "--yes"],
        }
        shutil.copytree(folder, saved)
        seconds = {name: [] for name in commands}
        for _ in range(arguments.passes):
            for name, words in commands.items():
                seconds[name].append(cpu(*words))
                # A catalog holds its tables' paths, so the copy goes back to the same place.
                shutil.rmtree(folder)
                shutil.copytree(saved, folder)
    for name, some in seconds.items():
        print(f"{name:22}{statistics.median(some):6.1f} CPU s:", *(f"{s:.1f}" for s in some))


if __name__ == "__main__":
    main()
