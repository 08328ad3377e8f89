"""The executors' half of reading robots.txt WARCs: a row for each response, and for each file."""

import itertools
from collections.abc import Collection, Generator, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urljoin

import pyarrow as pa
import xxhash

from redpajama_spark.config.crawl import CrawlSettings, LimitSettings
from redpajama_spark.engine.tasks import Batches
from redpajama_spark.errors import SourceFailed
from redpajama_spark.fetch.download import Download
from redpajama_spark.inputs.archive import Record, target
from redpajama_spark.inputs.fields import parse_date
from redpajama_spark.inputs.formats.base import ReadOptions
from redpajama_spark.inputs.formats.warc import read_records
from redpajama_spark.inputs.records import Reject, Unusable
from redpajama_spark.inputs.responses import decode_body, parse_response
from redpajama_spark.scores.robots_rules import ALLOW_ALL, DISALLOW_ALL, reduce_file
from redpajama_spark.urls import host_and_port, path_and_query

# Any other rules have a hash as their id.
ALLOW_ALL_ID, DISALLOW_ALL_ID = "allow", "disallow"
_COMMON_IDS = {ALLOW_ALL: ALLOW_ALL_ID, DISALLOW_ALL: DISALLOW_ALL_ID}
_BATCH_ROWS = 256
_PRINTABLE = bytes(range(33, 127))

SCHEMA = pa.schema(
    [
        # A response has `rules_id`, or else the `location` that it redirects to.
        ("url", pa.string()),
        ("host", pa.string()),  # Null unless the URL is that host's /robots.txt.
        ("seconds", pa.float64()),
        ("rules_id", pa.string()),
        ("rules", pa.string()),  # Null for the two common ids.
        ("location", pa.string()),
        # The last row of each file has only these.
        ("input", pa.int32()),
        ("file", pa.string()),
        ("robots_records", pa.int64()),
        ("unusable_records", pa.int64()),
        ("is_damaged", pa.bool_()),
        ("error", pa.string()),
    ]
)


@dataclass(frozen=True)
class FetchReader:
    agents: Collection[str]
    crawl: CrawlSettings
    limits: LimitSettings

    def __call__(self, files: Iterable[tuple[int, str]]) -> Batches:
        """Each file comes with the number of the input that names it."""
        rows = self._rows(files)
        while some := list(itertools.islice(rows, _BATCH_ROWS)):
            yield pa.RecordBatch.from_pylist(some, SCHEMA)

    def _rows(self, files: Iterable[tuple[int, str]]) -> Iterator[dict[str, Any]]:
        for number, uri in files:
            about = {"input": number, "file": uri}
            try:
                yield about | (yield from self._responses(uri))
            except SourceFailed as error:
                # The command is going to fail, so the other files would be read in vain.
                yield about | {"error": str(error)}
                return

    def _responses(self, uri: str) -> Generator[dict[str, Any], None, dict[str, Any]]:
        """Yield the rows of a file's responses, and return its counts."""
        found, unusable, is_damaged = 0, 0, False
        with Download(uri, self.crawl) as file:
            for record in read_records(file, ReadOptions(self.limits)):
                if isinstance(record, Reject):
                    is_damaged, unusable = is_damaged or record.damage, unusable + 1
                elif isinstance(record, Record) and (row := _request(record)):
                    if answer := self._answer(record):
                        found += row["host"] is not None
                        yield row | answer
                    else:
                        unusable += 1
        return {"robots_records": found, "unusable_records": unusable, "is_damaged": is_damaged}

    def _answer(self, record: Record) -> dict[str, Any] | None:
        """Return the rules that a response gives, or its redirect; None if it is unusable."""
        try:
            response = parse_response(record.block, self.limits)
            kind = response.status // 100 if response else None
            if response and kind == 3:
                return _redirect(target(record.headers) or "", response.headers.get("location"))
            if response and kind == 2:
                body, is_whole = decode_body(response, self.limits)
                is_whole = is_whole and "warc-truncated" not in record.headers
                rules = reduce_file(bytes(body), self.agents, is_whole)
            elif kind in (4, 5):
                rules = ALLOW_ALL if kind == 4 else DISALLOW_ALL
            else:
                return None
        except Unusable:
            return None
        if rules in _COMMON_IDS:
            return {"rules_id": _COMMON_IDS[rules]}
        return {"rules_id": xxhash.xxh3_128_hexdigest(rules.encode()), "rules": rules}


def _request(record: Record) -> dict[str, Any] | None:
    """Say what a response answers. It is kept whatever its path, as a redirect may lead there."""
    url = target(record.headers) or ""
    if record.headers.get("warc-type", "").lower() != "response" or not (key := _url_key(url)):
        return None
    date = parse_date(record.headers.get("warc-date"))
    return {
        "url": key,
        "host": host_and_port(url) if path_and_query(url) == "/robots.txt" else None,
        "seconds": date.timestamp() if date else 0.0,
    }


def _redirect(url: str, location: str | None) -> dict[str, Any] | None:
    with suppress(ValueError):
        # Headers are read as Latin-1, but servers write UTF-8 in this one.
        typed = (location or "").encode("latin-1").decode(errors="replace")
        if typed and (key := _url_key(urljoin(url, typed))):
            return {"location": key}
    return None


def _url_key(url: str) -> str | None:
    """The scheme stays, since most redirects change nothing else."""
    scheme, host = url.partition("://")[0].lower(), host_and_port(url)
    if scheme not in ("http", "https") or not host:
        return None
    return f"{scheme}://{host}{quote(path_and_query(url), _PRINTABLE)}"
