"""A real HTTP server on loopback that throttles, cuts connections and stalls when told to.

>>> with FaultyServer(folder) as server:  # doctest: +SKIP
...     server.plan("a.warc.gz", Fault(status=503), Fault(cut_after=1000))
...     fetch(f"{server.url}/a.warc.gz")  # The third request succeeds.
"""

import hashlib
import http.client
import re
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple, Self
from urllib.parse import unquote, urlsplit

_Answer = tuple[int, dict[str, str], bytes]


@dataclass(frozen=True)
class Fault:
    """What goes wrong with one GET request."""

    status: int | None = None  # Answer with this instead of the file.
    cut_after: int | None = None  # Send this many bytes of the body, then close.
    stall: float = 0  # Seconds to stay silent: at `cut_after` if set, else before the body.


class Request(NamedTuple):
    path: str
    headers: dict[str, str]  # By lower-case name.


class FaultyServer:
    """Serves the folder `origin`. If `origin` is a URL, such as moto's, it is a proxy for that."""

    def __init__(self, origin: Path | str, *, ranges: bool = True, lengths: bool = True) -> None:
        self.requests: list[Request] = []
        self.most_at_once = 0
        self._origin, self._ranges, self._lengths = origin, ranges, lengths
        self._plans: dict[str, Iterator[Fault]] = {}
        self._active = 0
        self._lock = threading.Lock()
        self._closing = threading.Event()
        serve = self._serve

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                with suppress(ConnectionError):  # Clients hang up once they have seen enough.
                    serve(self)

            do_HEAD = do_GET

            def log_message(self, *_: Any, **__: Any) -> None:
                """Stay quiet."""

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def plan(self, ending: str, *faults: Fault, forever: bool = False) -> None:
        """Give the next GET requests whose path has this ending one fault each, in order.

        With `forever`, the faults repeat. A call without faults clears the plan.
        """
        self._plans[ending] = cycle(faults) if forever else iter(faults)

    def requests_for(self, ending: str) -> list[Request]:
        return [request for request in self.requests if request.path.endswith(ending)]

    def _serve(self, handler: BaseHTTPRequestHandler) -> None:
        path = unquote(urlsplit(handler.path).path)
        request = Request(path, {name.lower(): value for name, value in handler.headers.items()})
        with self._lock:
            self.requests.append(request)
            plans = [plan for ending, plan in self._plans.items() if path.endswith(ending)]
            fault = next(plans[0], Fault()) if plans and handler.command == "GET" else Fault()
        with self._counted():
            if fault.status:
                status, headers, body = fault.status, {"Content-Length": "0"}, b""
            elif isinstance(self._origin, Path):
                status, headers, body = self._from_folder(self._origin, request)
            else:
                status, headers, body = _from_server(self._origin, handler)
            handler.send_response_only(status)
            for name, value in headers.items():
                if self._lengths or name.lower() != "content-length":
                    handler.send_header(name, value)
            handler.end_headers()
            if fault.cut_after is not None:
                handler.wfile.write(body[: fault.cut_after])
            self._closing.wait(fault.stall)
        if fault.cut_after is None and handler.command == "GET":
            handler.wfile.write(body)

    @contextmanager
    def _counted(self) -> Iterator[None]:
        with self._lock:
            self._active += 1
            self.most_at_once = max(self.most_at_once, self._active)
        try:
            yield
        finally:
            with self._lock:
                self._active -= 1

    def _from_folder(self, folder: Path, request: Request) -> _Answer:
        file = folder / request.path.lstrip("/")
        if ".." in file.relative_to(folder).parts or not file.is_file():
            return 404, {"Content-Length": "0"}, b""
        body = file.read_bytes()
        status, size = 200, len(body)
        headers = {"ETag": f'"{hashlib.sha256(body).hexdigest()[:16]}"'}
        wanted = re.fullmatch(r"bytes=(\d+)-(\d*)", request.headers.get("range", ""))
        if wanted and self._ranges:
            start, last = int(wanted[1]), min(int(wanted[2] or size), size - 1)
            status, body = (206 if start < size else 416), body[start : last + 1]
            headers["Content-Range"] = f"bytes {f'{start}-{last}' if body else '*'}/{size}"
        return status, {**headers, "Content-Length": str(len(body))}, body


def _from_server(url: str, handler: BaseHTTPRequestHandler) -> _Answer:
    with closing(http.client.HTTPConnection(urlsplit(url).netloc)) as connection:
        connection.request(handler.command, handler.path, headers=dict(handler.headers))
        response = connection.getresponse()
        return response.status, dict(response.headers), response.read()
