"""Write small WARC and WET files in Common Crawl's style. Equal input gives equal bytes.

>>> write_warc("pages.warc.gz", {"https://example.com/": "<p>Hello</p>"})  # doctest: +SKIP
"""

import base64
import gzip
import hashlib
import os
import uuid
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from http import HTTPStatus
from pathlib import Path
from typing import Literal

SNAPSHOT = "CC-MAIN-2024-10"
DATE = "2024-02-21T00:00:00Z"


@dataclass(frozen=True)
class Page:
    """A fetched page. `body` is HTML in a WARC file and text in a WET file; str becomes UTF-8."""

    url: str
    body: str | bytes
    content_type: str | None = "text/html; charset=utf-8"
    status: int = 200
    date: str = DATE
    http_headers: Mapping[str, str] = field(default_factory=dict)
    warc_headers: Mapping[str, str] = field(default_factory=dict)

    @property
    def payload(self) -> bytes:
        return self.body.encode() if isinstance(self.body, str) else self.body


# Pages, or just their URLs and bodies.
Pages = Mapping[str, str | bytes] | Iterable[Page | tuple[str, str | bytes]]


def record(kind: str, block: bytes, headers: Mapping[str, str] | None = None) -> bytes:
    """Return one WARC record, uncompressed. `headers` add to the usual ones, or replace them."""
    given = dict(headers or {})
    fields = {
        "WARC-Type": kind,
        "WARC-Date": DATE,
        "WARC-Record-ID": _record_id(kind, given.get("WARC-Target-URI", _digest(block))),
        "WARC-Block-Digest": _digest(block),
        "Content-Length": str(len(block)),
    }
    return b"WARC/1.0\r\n" + _head(fields | given) + block + b"\r\n\r\n"


def warcinfo(snapshot: str | None = SNAPSHOT) -> bytes:
    block = "software: redpajama-spark\r\n" + (f"isPartOf: {snapshot}\r\n" if snapshot else "")
    return record("warcinfo", block.encode(), {"Content-Type": "application/warc-fields"})


def response(page: Page) -> bytes:
    http = {"Content-Type": page.content_type} if page.content_type else {}
    http |= {"Content-Length": str(len(page.payload)), **page.http_headers}
    status = f"HTTP/1.1 {page.status} {HTTPStatus(page.status).phrase}\r\n".encode()
    headers = {
        **_about(page, "application/http; msgtype=response"),
        "WARC-Payload-Digest": _digest(page.payload),
        **page.warc_headers,
    }
    return record("response", status + _head(http) + page.payload, headers)


def conversion(page: Page) -> bytes:
    headers = {**_about(page, "text/plain"), "WARC-Refers-To": _record_id("response", page.url)}
    return record("conversion", page.payload, {**headers, **page.warc_headers})


def gzip_members(records: Iterable[bytes]) -> bytes:
    """Compress each record on its own, as Common Crawl does."""
    # Fix the tenth byte, which names the operating system and differs between Python versions.
    members = (gzip.compress(one, mtime=0) for one in records)
    return b"".join(member[:9] + b"\xff" + member[10:] for member in members)


def write_warc(path: str | os.PathLike[str], pages: Pages, snapshot: str | None = SNAPSHOT) -> Path:
    """Write `warcinfo`, then a request, a response and a metadata record for each page.

    If the file's name ends in `.gz`, each record is a gzip member of its own. `snapshot` is the
    crawl id to put in `warcinfo`, or None to leave it out.
    """
    records = [warcinfo(snapshot)]
    for page in _pages(pages):
        request = f"GET {page.url} HTTP/1.1\r\nUser-Agent: CCBot/2.0\r\n\r\n".encode()
        records += [
            record("request", request, _about(page, "application/http; msgtype=request")),
            response(page),
            record("metadata", b"fetchTimeMs: 100\r\n", _about(page, "application/warc-fields")),
        ]
    return _write(Path(path), records)


def write_wet(path: str | os.PathLike[str], pages: Pages, snapshot: str | None = SNAPSHOT) -> Path:
    """Write `warcinfo`, then a conversion record for each text."""
    return _write(Path(path), [warcinfo(snapshot), *map(conversion, _pages(pages))])


def write_crawl(
    base: str | os.PathLike[str],
    files: Sequence[Pages],
    snapshot: str = SNAPSHOT,
    kind: Literal["warc", "wet"] = "warc",
) -> Path:
    """Write a file per item of `files` under `base`/crawl-data, and return their listing."""
    write, suffix = (write_warc, "warc.gz") if kind == "warc" else (write_wet, "warc.wet.gz")
    folder = f"crawl-data/{snapshot}"
    keys = [f"{folder}/segments/0/{kind}/part-{n:05}.{suffix}" for n in range(len(files))]
    for key, pages in zip(keys, files, strict=True):
        write(Path(base, key), pages, snapshot)
    listing = "".join(f"{key}\n" for key in keys).encode()
    return _write(Path(base, folder, f"{kind}.paths.gz"), [listing])


def _pages(pages: Pages) -> list[Page]:
    items = pages.items() if isinstance(pages, Mapping) else pages
    return [item if isinstance(item, Page) else Page(*item) for item in items]


def _write(path: Path, records: list[bytes]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip_members(records) if path.suffix == ".gz" else b"".join(records))
    return path


def _about(page: Page, content_type: str) -> dict[str, str]:
    return {"WARC-Target-URI": page.url, "WARC-Date": page.date, "Content-Type": content_type}


def _head(fields: Mapping[str, str]) -> bytes:
    return "".join([*(f"{name}: {value}\r\n" for name, value in fields.items()), "\r\n"]).encode()


def _record_id(kind: str, subject: str) -> str:
    return f"<urn:uuid:{uuid.uuid5(uuid.NAMESPACE_URL, f'{kind} {subject}')}>"


def _digest(content: bytes) -> str:
    return "sha1:" + base64.b32encode(hashlib.sha1(content).digest()).decode()
