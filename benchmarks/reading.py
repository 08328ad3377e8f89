"""CPU time to read a page out of the benchmark crawl: `python -m benchmarks.reading`."""

import time
from collections import deque
from collections.abc import Callable, Iterable
from pathlib import Path

from isal import igzip
from warcio.archiveiterator import ArchiveIterator

from benchmarks.labels import crawl_files
from redpajama_spark.config.crawl import CrawlSettings, LimitSettings
from redpajama_spark.inputs.reader import read_source
from redpajama_spark.inputs.records import Content, Item
from redpajama_spark.inputs.resolve import resolve_inputs


def with_ours(path: Path) -> Iterable[Item]:
    [source] = resolve_inputs([path], CrawlSettings())
    return read_source(source, CrawlSettings(), LimitSettings())


def with_warcio(path: Path) -> Iterable[bytes]:
    with igzip.open(path) as stream:
        yield from (record.content_stream().read() for record in ArchiveIterator(stream))


def inflate_only(path: Path) -> Iterable[bytes]:
    with igzip.open(path) as stream:
        yield from iter(lambda: stream.read(1 << 17), b"")


def best_seconds(read: Callable[[Path], Iterable[object]], files: list[Path]) -> float:
    times = []
    for _ in range(5):
        started = time.process_time()
        for file in files:
            deque(read(file), maxlen=0)
        times.append(time.process_time() - started)
    return min(times)


def main() -> None:
    for kind in ("warc", "wet"):
        files = crawl_files(kind)
        pages = sum(isinstance(item, Content) for file in files for item in with_ours(file))
        for read in (with_ours, with_warcio, inflate_only):
            each = 1000 * best_seconds(read, files) / pages
            print(f"{kind:5}{read.__name__:14}{each:.3f} ms a page")


if __name__ == "__main__":
    main()
