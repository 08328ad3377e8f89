"""As much of the Hugging Face Hub as its client needs to upload one dataset, on loopback."""

import base64
import hashlib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

TOKEN = "hf_dummy"


class StandIn(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files, self.large_files, self.objects = {".gitattributes": b""}, set(), {}
        self.uploads, self.commits, self.private, self.squashed = [], 0, None, False
        # Statuses with which the next commits are answered. A 504 lands all the same.
        self.commit_faults = []
        self.uploads_allowed = float("inf")

    def tree(self):
        for path, content in self.files.items():
            git_id = hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()
            entry = {"type": "file", "path": path, "size": len(content), "oid": git_id}
            if path in self.large_files:
                oid = hashlib.sha256(content).hexdigest()
                entry["lfs"] = {"oid": oid, "size": len(content), "pointerSize": 130}
            yield entry

    def commit(self, lines):
        fault = self.commit_faults.pop(0) if self.commit_faults else 200
        if fault not in (200, 504):
            return fault, {"error": "Try again"}
        files = dict(self.files)
        for line in lines:
            kind, value = line["key"], line["value"]
            if kind == "file":
                files[value["path"]] = base64.b64decode(value["content"])
            elif kind == "lfsFile":
                files[value["path"]] = self.objects[value["oid"]]
                assert len(files[value["path"]]) == value["size"]
                self.large_files.add(value["path"])
            elif kind == "deletedFile" and files.pop(value["path"], None) is None:
                return 404, {"error": "A file with this name doesn't exist"}
        self.files, self.commits = files, self.commits + 1
        return fault, {
            "commitUrl": f"{self.url}/datasets/me/corpus/commit/1",
            "commitOid": "1" * 40,
        }

    def answer(self, path, body):
        if path == "/api/repos/create":
            if self.private is not None:
                return 409, {"error": "Exists", "url": f"{self.url}/datasets/me/corpus"}
            asked = json.loads(body)
            self.private = asked.get("private", asked.get("visibility") == "private")
            return 200, {"url": f"{self.url}/datasets/me/corpus"}
        if "/revision/" in path:
            return 200, {"id": "me/corpus", "xetEnabled": False}
        if "/tree/" in path:
            return 200, list(self.tree())
        if "/preupload/" in path:
            mode = {"uploadMode": "regular", "shouldIgnore": False}
            return 200, {"files": [{"path": f["path"], **mode} for f in json.loads(body)["files"]]}
        if path.endswith("/objects/batch"):
            objects = json.loads(body)["objects"]
            for each in objects:
                if each["oid"] not in self.objects:
                    each["actions"] = {"upload": {"href": f"{self.url}/objects/{each['oid']}"}}
            return 200, {"transfer": "basic", "objects": objects}
        if path.startswith("/objects/"):
            if len(self.uploads) >= self.uploads_allowed:
                return 400, {"error": "Cut off"}
            self.uploads.append(path)
            self.objects[hashlib.sha256(body).hexdigest()] = body
        elif "/commit/" in path:
            return self.commit([json.loads(line) for line in body.splitlines()])
        elif "/super-squash/" in path:
            self.squashed = True
        elif path != "/api/validate-yaml":
            return 404, {"error": path}
        return 200, {}


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        path = urlsplit(self.path).path
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        allowed = path.startswith("/objects/") or self.headers["Authorization"] == f"Bearer {TOKEN}"
        status, answer = self.server.answer(path, body) if allowed else (401, {"error": "Who?"})
        content = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = respond

    def log_message(self, *arguments):
        pass


@contextmanager
def serving():
    with StandIn() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
