import os
import subprocess
import sys

import pytest

from redpajama_spark.config.engine import SparkSettings
from redpajama_spark.engine.jars import delta_jars
from redpajama_spark.engine.java import (
    NO_VERIFYING,
    class_archive,
    quick_launcher,
    require_java,
    write_class_archive,
)
from redpajama_spark.engine.local import local_conf
from redpajama_spark.errors import RedPajamaError, UsageError


@pytest.fixture
def environment(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "prefix", str(tmp_path / "my env"))


def test_an_old_java_is_refused_with_the_remedy(tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "java").touch(0o755)
    (tmp_path / "release").write_text('JAVA_VERSION="11.0.2"\n')
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))

    with pytest.raises(UsageError, match=r"older than Java 17\. Install"):
        require_java()


def test_an_archive_is_not_used_after_a_jar_is_installed_again(tmp_path):
    jar = tmp_path / "delta.jar"
    jar.touch()
    before = class_archive([jar])
    assert class_archive([jar]) == before

    os.utime(jar, (1, 1))

    assert class_archive([jar]) != before


def test_spark_is_given_an_archive_only_once_it_exists(environment):
    def options():
        return local_conf(SparkSettings())["spark.driver.defaultJavaOptions"]

    assert "SharedArchiveFile" not in options()
    archive = class_archive(delta_jars())
    archive.parent.mkdir(parents=True)
    archive.touch()

    assert f'"-XX:SharedArchiveFile={archive}"' in options()


def test_java_maps_a_new_archive_and_the_older_one_is_gone(environment, tmp_path):
    archive, classes = class_archive([]), tmp_path / "classes"
    archive.parent.mkdir(parents=True)
    archive.with_name("classes-older.jsa").touch()
    classes.write_text("java/lang/Object\njava/lang/String\n")

    write_class_archive(archive, classes, "")

    assert list(archive.parent.iterdir()) == [archive]
    mapping = ["-Xshare:on", f"-XX:SharedArchiveFile={archive}", *NO_VERIFYING.split()]
    subprocess.run([require_java(), *mapping, "-version"], check=True, capture_output=True)


def test_a_failed_archive_leaves_no_file(environment, tmp_path):
    archive = class_archive([])

    with pytest.raises(RedPajamaError, match="Java wrote no archive"):
        write_class_archive(archive, tmp_path / "absent", "")

    assert list(archive.parent.iterdir()) == []


def test_the_launchers_options_do_not_reach_later_child_processes(monkeypatch):
    monkeypatch.delenv("SPARK_HOME", raising=False)

    with quick_launcher():
        assert "spark-launcher_" in os.environ["SPARK_LAUNCHER_OPTS"]

    assert "SPARK_LAUNCHER_OPTS" not in os.environ
