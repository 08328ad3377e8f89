import hashlib
import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from redpajama_spark import storage
from redpajama_spark.config.crawl import CrawlSettings
from redpajama_spark.engine.jars import fetch_jar
from redpajama_spark.errors import RedPajamaError
from redpajama_spark.fetch import download
from redpajama_spark.fetch.cached import DownloadFailed, fetch_once
from redpajama_spark.testing.servers import Fault, FaultyServer

CONTENT = bytes(range(256)) * 1000
SHA256 = hashlib.sha256(CONTENT).hexdigest()
SETTINGS = CrawlSettings(retries=2)
JAR = "org/example/tool/1.0/tool-1.0.jar"


@pytest.fixture
def served(tmp_path):
    storage.write_bytes(str(tmp_path / "served" / JAR), CONTENT)
    checksum = f"{hashlib.sha1(CONTENT).hexdigest()}  tool-1.0.jar\n"
    (tmp_path / "served" / f"{JAR}.sha1").write_text(checksum)
    return tmp_path / "served"


@pytest.fixture
def server(served, tmp_path, monkeypatch):
    monkeypatch.setattr(download, "backoff", lambda *_: 0)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    with FaultyServer(served) as server:
        monkeypatch.setenv("REDPAJAMA_SPARK_MAVEN", server.url)
        yield server


@pytest.fixture
def target(tmp_path):
    return tmp_path / "cache" / "model.bin"


def test_workers_that_want_one_file_download_it_once(server, target):
    server.plan(".jar", Fault(stall=0.1))

    def fetch(_):
        fetch_once(f"{server.url}/{JAR}", target, SETTINGS, SHA256)
        return target.read_bytes()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(fetch, range(4))) == [CONTENT] * 4
    assert len(server.requests) == 1


def test_a_cut_download_resumes_where_it_stopped(server, target):
    server.plan(".jar", Fault(cut_after=100_000))

    fetch_once(f"{server.url}/{JAR}", target, SETTINGS, SHA256)

    assert [request.headers.get("range") for request in server.requests] == [None, "bytes=100000-"]


def test_a_download_is_quiet_and_others_may_read_it(server, target, capfd):
    before = os.umask(0o022)
    try:
        fetch_once(f"{server.url}/{JAR}#part", target, SETTINGS, None)
    finally:
        os.umask(before)

    assert stat.S_IMODE(target.stat().st_mode) == 0o644
    assert capfd.readouterr() == ("", "")


def test_what_a_killed_download_left_is_cleared_and_not_trusted(server, target):
    for leftover in (".model.bin.pooch.partial/file", ".model.bin.1a2b3c4d.partial"):
        storage.write_bytes(str(target.parent / leftover), b"half")

    fetch_once(f"{server.url}/{JAR}", target, SETTINGS, None)

    assert target.read_bytes() == CONTENT
    assert sorted(os.listdir(target.parent)) == [".model.bin.lock", "model.bin"]


@pytest.mark.parametrize(("status", "requests"), [(403, 1), (429, 3), (503, 3)])
def test_only_a_passing_refusal_is_retried(server, target, status, requests):
    server.plan(".jar", Fault(status=status), forever=True)

    with pytest.raises(DownloadFailed, match=f"the server answered {status}"):
        fetch_once(f"{server.url}/{JAR}", target, SETTINGS, SHA256)
    assert len(server.requests) == requests


def test_a_jar_comes_from_the_mirror_once_even_when_models_are_offline(server, monkeypatch):
    monkeypatch.setenv("REDPAJAMA_SPARK_OFFLINE", "1")

    jars = {fetch_jar("org.example:tool:1.0") for _ in range(2)}

    assert jars == {storage.cache_folder() / "jars" / "tool-1.0.jar"}
    assert jars.pop().read_bytes() == CONTENT
    assert [request.path for request in server.requests] == [f"/{JAR}.sha1", f"/{JAR}"]


def test_a_mirror_can_be_a_folder(server, served, monkeypatch):
    monkeypatch.setenv("REDPAJAMA_SPARK_MAVEN", served.as_uri())

    assert fetch_jar("org.example:tool:1.0").read_bytes() == CONTENT


@pytest.mark.parametrize("published", ["0" * 40, ""])
def test_a_jar_that_fails_its_published_checksum_is_not_kept(server, served, published):
    (served / f"{JAR}.sha1").write_text(published)

    with pytest.raises(RedPajamaError, match=r"SHA-1 checksum.*REDPAJAMA_SPARK_MAVEN"):
        fetch_jar("org.example:tool:1.0")
    assert os.listdir(storage.cache_folder() / "jars") == [".tool-1.0.jar.lock"]


def test_pooch_is_not_imported_before_a_download():
    imports = "import sys, redpajama_spark.engine.jars, redpajama_spark.models.store"
    subprocess.run(
        [sys.executable, "-c", f"{imports}; assert 'pooch' not in sys.modules"], check=True
    )
