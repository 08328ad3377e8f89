"""PySpark's worker daemon, prepared so that the workers which it forks start at once."""

import gc
import importlib
import sys
from contextlib import suppress
from importlib.machinery import PathFinder

# What most tasks need. pyarrow imports pandas for its first array, and kernels import the rest.
_SHARED_MODULES = (
    "redpajama_spark.pipeline",
    "redpajama_spark.extract.isolation",
    "redpajama_spark.signals.measure",
    "redpajama_spark.models.fasttext.classifier",
    "pandas",
    "numba.np.arrayobj",
)


def _leave_out_archives() -> None:
    """Import from the installed pyspark, and not from Spark's archives.

    Code in an archive is compiled again by every process, and each task makes Python read the
    index of every archive again: about a second a worker, and a fifth of a second a task.
    """
    folders = [entry for entry in sys.path if not entry.endswith((".zip", ".jar"))]
    if all(PathFinder.find_spec(package, folders) for package in ("pyspark", "py4j")):
        for archive in set(sys.path) - set(folders):
            sys.path_importer_cache.pop(archive, None)
        sys.path[:] = folders


def _import_for_all_workers() -> None:
    """Each worker would otherwise spend a second and a half on this, and keep a copy of its own."""
    gc.disable()
    for name in _SHARED_MODULES:
        # The task that needs it will fail in its turn, and Spark shows that error to the user.
        with suppress(ImportError):
            importlib.import_module(name)
    # PySpark collects garbage after every task, and would go through all these objects each time.
    gc.freeze()
    gc.enable()


if __name__ == "__main__":
    _leave_out_archives()
    daemon = importlib.import_module("pyspark.daemon")
    _import_for_all_workers()
    daemon.manager()
