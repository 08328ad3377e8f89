"""PySpark's worker daemon, importing from the installed pyspark and not from Spark's archives.

Code in an archive is compiled again by every process, and each task makes Python read the index
of every archive again: about a second a worker, and a fifth of a second a task.
"""

import importlib
import sys
from importlib.machinery import PathFinder

if __name__ == "__main__":
    folders = [entry for entry in sys.path if not entry.endswith((".zip", ".jar"))]
    if all(PathFinder.find_spec(package, folders) for package in ("pyspark", "py4j")):
        for archive in set(sys.path) - set(folders):
            sys.path_importer_cache.pop(archive, None)
        sys.path[:] = folders
    importlib.import_module("pyspark.daemon").manager()
