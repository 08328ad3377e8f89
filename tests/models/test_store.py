import hashlib
import os
import pickle
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from redpajama_spark import storage
from redpajama_spark.errors import RedPajamaError, UsageError
from redpajama_spark.fetch import download
from redpajama_spark.models import cache
from redpajama_spark.models.catalog import PUBLISHED, Published
from redpajama_spark.models.store import ModelStore

WEIGHTS = b"weights" * 100
SHA256 = hashlib.sha256(WEIGHTS).hexdigest()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("REDPAJAMA_SPARK_MODELS", str(tmp_path / "models"))
    monkeypatch.setenv("REDPAJAMA_SPARK_OFFLINE", "1")
    (tmp_path / "models").mkdir()
    return tmp_path / "models"


@pytest.fixture
def server(monkeypatch):
    """Publishes `tiny.bin` on loopback. Faults in `script` are served first, one per request."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            httpd.requests += 1
            fault = httpd.script.pop(0) if httpd.script else None
            self.send_response(fault if isinstance(fault, int) else 200)
            self.send_header("Content-Length", str(len(WEIGHTS)))
            self.send_header("Content-Type", "text/html" if fault == "page" else "x/y")
            self.end_headers()
            self.wfile.write({"cut": WEIGHTS[:9], "other": WEIGHTS.upper()}.get(fault, WEIGHTS))

        def log_message(self, *_):
            pass

    httpd = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    httpd.script, httpd.requests = [], 0
    httpd.url = f"http://127.0.0.1:{httpd.server_port}/tiny.bin"
    threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setitem(PUBLISHED, "tiny.bin", Published(httpd.url, "MIT", SHA256))
    monkeypatch.setattr(download, "backoff", lambda *_: 0)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("REDPAJAMA_SPARK_OFFLINE")
    yield httpd
    httpd.shutdown()
    httpd.server_close()


def cached_files():
    return [p.name for p in cache.cache_folder().rglob("*") if p.suffix != ".lock" and p.is_file()]


def test_folders_are_searched_in_order_before_the_cache(tmp_path, monkeypatch):
    folders = [tmp_path / "empty", tmp_path / "first", tmp_path / "second", cache.cache_folder()]
    for place in folders[1:]:
        storage.write_bytes(str(place / "a" / "m.bin"), place.name.encode())
    monkeypatch.setenv("REDPAJAMA_SPARK_MODELS", os.pathsep.join(map(str, folders[:3])))

    assert ModelStore().require("a/m.bin").local_path().read_bytes() == b"first"


def test_a_download_survives_an_error_and_a_cut_and_happens_once(server):
    server.script = [503, "cut"]

    for _ in range(2):
        assert ModelStore().require("tiny.bin").local_path().read_bytes() == WEIGHTS
    assert server.requests == 3


@pytest.mark.parametrize(
    ("script", "reason"),
    [(["other"], "SHA-256"), ([404], "404"), (["cut"] * 3, "broke off"), (["page"], "web page")],
)
def test_a_failed_download_says_why_and_leaves_nothing(server, script, reason):
    server.script = list(script)

    with pytest.raises(UsageError, match=reason) as error:
        ModelStore().require("tiny.bin")
    assert server.url in str(error.value)
    assert cached_files() == []


def test_a_url_is_a_name(server):
    assert ModelStore().require(server.url).sha256 == SHA256


def test_offline_nothing_is_requested(server, monkeypatch):
    monkeypatch.setenv("REDPAJAMA_SPARK_OFFLINE", "1")

    with pytest.raises(UsageError, match="REDPAJAMA_SPARK_MODELS"):
        ModelStore().require("tiny.bin")
    assert server.requests == 0


def test_a_server_that_cannot_be_reached_is_tried_once(server, monkeypatch):
    tried, connect = [], download.connect
    monkeypatch.setattr(download, "connect", lambda *args: tried.append(args) or connect(*args))
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        store = ModelStore()
        found = [store.find(f"http://127.0.0.1:{deaf.getsockname()[1]}/{n}") for n in "abc"]

    assert found == [None] * 3
    assert len(tried) == 1


def test_a_damaged_file_in_the_cache_is_named(server):
    storage.write_bytes(str(cache.cache_folder() / "tiny.bin"), WEIGHTS[:50])

    with pytest.raises(UsageError, match=r"tiny\.bin is damaged"):
        ModelStore().require("tiny.bin")


def test_a_misspelt_name_gets_the_nearest():
    with pytest.raises(UsageError, match=r"Did you mean 'lid\.176\.ftz'"):
        ModelStore().require("lid176.ftz")


def test_a_lake_keeps_its_files_when_the_originals_change_go_or_appear(folder, tmp_path, caplog):
    shared, names = str(tmp_path / "work"), ["changed", "gone", "late"]
    (folder / "changed").write_bytes(WEIGHTS)
    (folder / "gone").write_bytes(b"other")
    first = ModelStore(shared)
    before = [first.find(name) for name in names]
    (folder / "changed").write_bytes(b"new")
    (folder / "gone").unlink()
    (folder / "late").write_bytes(b"late")

    again = ModelStore(shared, first.used)

    assert [again.find(name) for name in names] == before
    assert before[0].local_path().read_bytes() == WEIGHTS
    assert again.used == first.used
    assert caplog.text.count("--recompute") == 2
    assert again.require("late").local_path().read_bytes() == b"late"


def test_a_large_file_is_linked_and_hashed_once(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "LARGE_BYTES", 100)
    (folder / "big").write_bytes(WEIGHTS)
    first = ModelStore(str(tmp_path / "work"))
    assert first.require("big").local_path().samefile(folder / "big")

    monkeypatch.delattr(hashlib, "file_digest")

    for remembered in ({}, first.used):
        assert ModelStore(str(tmp_path / "work"), remembered).require("big").sha256 == SHA256


def test_a_linked_file_overwritten_in_place_is_not_taken_for_the_old(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "LARGE_BYTES", 100)
    (folder / "big").write_bytes(WEIGHTS)
    first = ModelStore(str(tmp_path / "work"))
    first.require("big")
    (folder / "big").write_bytes(WEIGHTS * 2)

    file = ModelStore(str(tmp_path / "work"), first.used).require("big")

    assert file.sha256 == hashlib.sha256(WEIGHTS * 2).hexdigest()


def test_an_executor_copies_from_shared_storage_once(folder, tmp_path):
    shared = f"memory://{tmp_path.name}/models"
    (folder / "m").write_bytes(WEIGHTS)
    file = pickle.loads(pickle.dumps(ModelStore(shared).require("m")))
    (folder / "m").unlink()

    assert file.local_path().read_bytes() == WEIGHTS
    storage.remove(shared)
    assert file.local_path().read_bytes() == WEIGHTS


def test_an_executor_that_cannot_see_the_file_says_what_to_do(folder):
    (folder / "m").write_bytes(WEIGHTS)
    file = ModelStore().require("m")
    (folder / "m").unlink()

    with pytest.raises(RedPajamaError, match="--work-dir"):
        file.local_path()
