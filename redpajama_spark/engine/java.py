"""This machine's Java, and an archive of Spark's classes that it can map instead of loading."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path

from redpajama_spark.errors import RedPajamaError, UsageError
from redpajama_spark.fingerprints import fingerprint

# Verifying the bytecode of Spark's 15,000 classes is a fifth of a small job's time in the JVM.
NO_VERIFYING = (
    "-XX:+IgnoreUnrecognizedVMOptions -XX:+UnlockDiagnosticVMOptions "
    "-XX:-BytecodeVerificationRemote"
)
_LAUNCHER_OPTIONS = "SPARK_LAUNCHER_OPTS"


def require_java() -> Path:
    """Return the `java` that Spark will start."""
    home = os.environ.get("JAVA_HOME")
    found = shutil.which("java", path=os.path.join(home, "bin") if home else None)
    remedy = "Install Java 17 (apt install openjdk-17-jre-headless), or point JAVA_HOME at it."
    if found is None:
        raise UsageError(f"Spark needs Java, and none was found. {remedy}")
    java = Path(found).resolve()
    version = re.search(r'JAVA_VERSION="(\d+)', _release(java))
    if version and int(version[1]) < 17:
        raise UsageError(f"{found} is older than Java 17. {remedy}")
    return java


def class_archive(jars: Sequence[Path]) -> Path:
    """Return where the archive for this Java, this pyspark and `jars` is, if it has been made.

    Java ignores an archive whose JARs have since been touched, so their times are in its name.
    """
    java = require_java()
    files = [java, _spark_jars(), *jars]
    times = [(str(file), file.stat().st_mtime_ns) for file in files if file.exists()]
    name = fingerprint(_release(java), times)
    return Path(sys.prefix, "share", "redpajama-spark", f"classes-{name}.jsa")


def write_class_archive(archive: Path, class_list: Path, class_path: str) -> None:
    """Archive the classes that a JVM has listed, in place of any older archive."""
    archive.parent.mkdir(parents=True, exist_ok=True)
    # Java crashes on an archive that is cut short, so it gets its name only when it is whole.
    with tempfile.TemporaryDirectory(dir=archive.parent) as folder:
        unfinished = Path(folder, archive.name)
        options = [f"-XX:SharedClassListFile={class_list}", f"-XX:SharedArchiveFile={unfinished}"]
        options += ["-Xshare:dump", "-XX:TieredStopAtLevel=1", *NO_VERIFYING.split()]
        dump = subprocess.run(
            [require_java(), *options, "-cp", class_path], capture_output=True, text=True
        )
        if dump.returncode or not unfinished.exists():
            raise RedPajamaError(f"Java wrote no archive: {(dump.stderr + dump.stdout)[-300:]}")
        for older in archive.parent.glob("*.jsa"):
            older.unlink()
        unfinished.replace(archive)


@contextmanager
def quick_launcher() -> Iterator[None]:
    """Tune the JVM that Spark's script runs to work out the real JVM's command.

    The variable is set only for the block, since a later child process may run another Spark.
    """
    if {_LAUNCHER_OPTIONS, "SPARK_HOME"} & os.environ.keys():
        yield
        return
    # It would open some 250 JARs before it found this one. The script splits options at spaces.
    jars = map(str, _spark_jars().glob("spark-launcher_*.jar"))
    first = [f"-Xbootclasspath/a:{jar}" for jar in jars if len(jar.split()) == 1]
    os.environ[_LAUNCHER_OPTIONS] = " ".join(["-XX:TieredStopAtLevel=1", *first])
    try:
        yield
    finally:
        del os.environ[_LAUNCHER_OPTIONS]


def _spark_jars() -> Path:
    return Path(str(metadata.distribution("pyspark").locate_file("pyspark/jars")))


def _release(java: Path) -> str:
    release = java.parent.parent / "release"
    return release.read_text() if release.is_file() else ""
