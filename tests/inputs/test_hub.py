"""`hf://` inputs, from as much of the Hub as its client needs to list and read a dataset."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from huggingface_hub import HfFileSystem

from redpajama_spark.config.crawl import LimitSettings
from redpajama_spark.errors import RedPajamaError
from redpajama_spark.inputs.reader import read_source
from redpajama_spark.inputs.resolve import resolve_inputs
from redpajama_spark.testing.servers import Fault, FaultyServer
from tests.inputs.reading import QUICK, texts

REPOSITORY, TOKEN = "hf://datasets/org/name", "hf_dummy"
ROUTE = re.compile(
    r"(?:/api)?/datasets/org/name(?:/(tree|resolve|revision|paths-info|commits)/([^/]+)/?(.*))?"
)


class Hub(BaseHTTPRequestHandler):
    """Like the Hub, it sends downloads on to another host."""

    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        address = urlsplit(self.path)
        route = ROUTE.fullmatch(unquote(address.path))
        if not route or self.headers["Authorization"] != f"Bearer {TOKEN}":
            return self.answer(401, {}, {"X-Error-Code": "RepoNotFound"})
        action, revision, path = route.groups()
        root = self.server.folder / (revision or "main")
        if action == "resolve" and (root / path).is_file():
            return self.answer(302, {}, {"Location": f"{self.server.files.url}/{revision}/{path}"})
        if action == "tree" and (root / path).is_dir():
            below = (root / path).glob("**/*" if "recursive=true" in address.query.lower() else "*")
            return self.answer(200, [self.entry(root, file) for file in below])
        if action == "paths-info":
            return self.answer(200, [self.entry(root, file) for file in root.rglob("*")])
        if action == "commits":  # Older clients ask for these in a glob.
            commit = {"id": "0" * 40, "date": "2024-01-01T00:00:00.000Z", "authors": []}
            return self.answer(200, [commit | {"title": "Add data", "message": ""}])
        if action in (None, "revision"):
            return self.answer(200, {"id": "org/name", "sha": "0" * 40})
        return self.answer(404, {}, {"X-Error-Code": "EntryNotFound"})

    do_POST = do_GET

    def entry(self, root, file):
        about = {"path": file.relative_to(root).as_posix(), "size": file.stat().st_size}
        return about | {"type": "file" if file.is_file() else "directory", "oid": "0" * 40}

    def answer(self, status, value, headers=()):
        content = json.dumps(value).encode()
        self.send_response(status)
        for name, header in dict(headers, **{"Content-Length": str(len(content))}).items():
            self.send_header(name, header)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def files(tmp_path, monkeypatch):
    folder = tmp_path / "repository"
    for revision, name in (("main", "a"), ("main", "b c"), ("v1", "a")):
        (folder / revision / "data").mkdir(parents=True, exist_ok=True)
        table = pa.table({"text": [f"{name} of {revision}"]})
        pq.write_table(table, folder / revision / "data" / f"{name}.parquet")
    (folder / "main" / "README.md").write_text("# Card")
    (folder / "main" / ".gitattributes").write_text("*.parquet filter=lfs")
    with FaultyServer(folder) as files, ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        hub.folder, hub.files = folder, files
        threading.Thread(target=hub.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr(
            "huggingface_hub.constants.ENDPOINT", f"http://127.0.0.1:{hub.server_port}"
        )
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
        monkeypatch.setenv("HF_TOKEN", TOKEN)
        HfFileSystem.clear_instance_cache()
        yield files
        hub.shutdown()
    HfFileSystem.clear_instance_cache()


def texts_of(uri):
    sources = resolve_inputs([uri], QUICK)
    return sorted(
        texts(i for source in sources for i in read_source(source, QUICK, LimitSettings()))
    )


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("", ["a of main", "b c of main"]),
        ("/data/", ["a of main", "b c of main"]),
        ("/**/b*.parquet", ["b c of main"]),
        ("/data/a.parquet", ["a of main"]),
        ("@v1", ["a of v1"]),
    ],
)
def test_a_dataset_is_read_by_repository_folder_glob_file_and_revision(files, path, expected):
    assert texts_of(REPOSITORY + path) == expected


def test_a_cut_download_resumes_and_the_token_stays_with_the_hub(files):
    files.plan("a.parquet", Fault(status=429), Fault(cut_after=100))

    assert texts_of(f"{REPOSITORY}/data/a.parquet") == ["a of main"]
    assert not any("authorization" in request.headers for request in files.requests)


def test_a_dataset_that_cannot_be_seen_names_the_token(files, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_other")

    with pytest.raises(RedPajamaError, match="HF_TOKEN"):
        texts_of(REPOSITORY)
