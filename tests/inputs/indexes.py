"""Common Crawl's two indexes, built over a local crawl. warcio says where the records are."""

import gzip
import json
from datetime import datetime
from urllib.parse import urlsplit

import pyarrow as pa
import pyarrow.parquet as pq
from warcio import ArchiveIterator


def surt(url):
    parts = urlsplit(url.lower())
    host = parts.hostname.encode("idna").decode().removeprefix("www.")
    port = f":{parts.port}" if parts.port not in (None, 80, 443) else ""
    query = "?" + "&".join(sorted(parts.query.split("&"))) if parts.query else ""
    return f"{','.join(reversed(host.split('.')))}{port}){parts.path or '/'}{query}".replace(
        " ", "%20"
    )


def index_rows(base, crawl, language_of):
    rows = []
    for file in sorted(base.glob(f"crawl-data/{crawl}/segments/*/warc/*.gz")):
        with file.open("rb") as stream:
            records = ArchiveIterator(stream)
            for record in records:
                if record.rec_type == "response":
                    url = record.rec_headers["WARC-Target-URI"]
                    row = {
                        "url": url,
                        "url_surtkey": surt(url),
                        "url_host_name": urlsplit(url).hostname,
                        "fetch_time": datetime.fromisoformat(record.rec_headers["WARC-Date"]),
                        "fetch_status": int(record.http_headers.get_statuscode()),
                        "content_languages": language_of(url),
                        "warc_filename": file.relative_to(base).as_posix(),
                        "warc_record_offset": records.get_record_offset(),
                        "warc_record_length": records.get_record_length(),
                    }
                    rows.append(row)
    return sorted(rows, key=lambda row: row["url_surtkey"].encode())


def write_columnar(base, crawl, rows, files=3):
    folder, names = f"cc-index/table/cc-main/warc/crawl={crawl}", []
    table = pa.Table.from_pylist(rows)
    for name in ("warc_record_offset", "warc_record_length"):
        table = table.drop([name]).append_column(name, table[name].cast(pa.int32()))
    size = -(-len(rows) // files)
    parts = [("warc", table.slice(n * size, size)) for n in range(files)]
    for number, (subset, part) in enumerate([("crawldiagnostics", table), *parts]):
        names.append(f"{folder}/subset={subset}/part-{number:05}.gz.parquet")
        (base / names[-1]).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(part, base / names[-1], use_deprecated_int96_timestamps=True)
    listing = base / "crawl-data" / crawl / "cc-index-table.paths.gz"
    listing.write_bytes(gzip.compress("\n".join(names).encode()))


def cdxj_line(row):
    fields = {
        "url": row["url"],
        "length": str(row["warc_record_length"]),
        "offset": str(row["warc_record_offset"]),
        "filename": row["warc_filename"],
    }
    return f"{row['url_surtkey']} 20240221000000 {json.dumps(fields)}".encode()


def write_cdxj(base, crawl, lines, lines_in_block=3, blocks_in_file=4):
    folder, lines = base / "cc-index/collections" / crawl / "indexes", sorted(lines)
    folder.mkdir(parents=True, exist_ok=True)
    files, cluster = {}, b""
    for number, first in enumerate(range(0, len(lines), lines_in_block)):
        name = f"cdx-{number // blocks_in_file:05}.gz"
        block = gzip.compress(b"".join(line + b"\n" for line in lines[first:][:lines_in_block]))
        place = f"\t{name}\t{len(files.get(name, b''))}\t{len(block)}\t{number + 1}\n"
        cluster += b" ".join(lines[first].split(b" ")[:2]) + place.encode()
        files[name] = files.get(name, b"") + block
    for name, content in (files | {"cluster.idx": cluster}).items():
        (folder / name).write_bytes(content)


def write_indexes(base, crawl, language_of, **blocks):
    rows = index_rows(base, crawl, language_of)
    write_columnar(base, crawl, rows)
    write_cdxj(base, crawl, map(cdxj_line, rows), **blocks)
    return rows


def bytes_asked(server, ending=".warc.gz"):
    """A request with no range, or with an open one, raises an error."""
    ranges = (request.headers["range"][6:].split("-") for request in server.requests_for(ending))
    return sum(int(last) - int(first) + 1 for first, last in ranges)
