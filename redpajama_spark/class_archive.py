"""Make a local Spark start sooner: `python -m redpajama_spark.class_archive`.

It runs a tiny job to learn which Java classes a command loads, and saves them, parsed, in this
Python environment. Every later local Spark maps that file.
"""

import logging
import sys
import tempfile
from pathlib import Path

from redpajama_spark.api import Lake
from redpajama_spark.config.engine import SparkSettings
from redpajama_spark.engine.jars import delta_jars
from redpajama_spark.engine.java import class_archive, write_class_archive
from redpajama_spark.engine.local import start_local, stop_local
from redpajama_spark.errors import RedPajamaError

_LINE = "On day {} the river rose, and by morning {} yards of the road were under water.\n"


def make_archive(archive: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        classes, page = folder / "classes", folder / "page.txt"
        page.write_text("".join(_LINE.format(day, 7 * day) for day in range(9)))
        listing = {"spark.driver.extraJavaOptions": f'"-XX:DumpLoadedClassList={classes}"'}
        try:
            spark = start_local(SparkSettings(cores=1, conf={**listing}), (), is_small=True)
            lake = Lake(folder / "lake", spark=spark, progress=False)
            lake.run(input=str(page), snapshot="one")
            lake.build(recipe={"keep": {"any": "doc_words > 0"}})
            lake.export(format="parquet", out=str(folder / "shards"))
            class_path = spark._jvm.System.getProperty("java.class.path")  # type: ignore[union-attr]
            spark.stop()
            # The JVM goes on adding to the list, and may be ended in the middle of a line.
            whole = folder / "whole-lines"
            whole.write_text(classes.read_text().rpartition("\n")[0] + "\n")
        finally:
            stop_local()
        write_class_archive(archive, whole, class_path)


def main() -> None:
    logging.getLogger("redpajama_spark").setLevel(logging.ERROR)
    try:
        if not (archive := class_archive(delta_jars())).exists():
            print(f"Saving Spark's classes in {archive.parent}: about a minute, and 200 MB.")
            make_archive(archive)
    except (RedPajamaError, OSError) as error:
        print(f"Warning: Spark will start without its class archive. {error}", file=sys.stderr)


if __name__ == "__main__":
    main()
