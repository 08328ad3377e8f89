"""The executors' half of ingest: sources in, staged documents and rejects out."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from redpajama_spark import storage
from redpajama_spark.errors import Blocked, SourceFailed
from redpajama_spark.extract.opt_outs import is_opted_out
from redpajama_spark.ingest.parts import WHOLE, Part
from redpajama_spark.ingest.rows import BYTES_PER_ROW, Body, DocumentRows
from redpajama_spark.ingest.task import StagingTask
from redpajama_spark.inputs.compression import Checks, LateFault
from redpajama_spark.inputs.formats.base import ReadOptions
from redpajama_spark.inputs.ranges import RecordFetcher
from redpajama_spark.inputs.reader import read_source
from redpajama_spark.inputs.records import (
    RECORD_TOO_LARGE,
    TEXT_TOO_LARGE,
    Content,
    Item,
    Reject,
    Skipped,
)
from redpajama_spark.inputs.resolve import Source
from redpajama_spark.lake.schemas import REJECTS
from redpajama_spark.lake.staging import SourceWriter, StagedSource, source_writer
from redpajama_spark.lake.transfers import Send, uploading
from redpajama_spark.models.language import LanguageIdentifier
from redpajama_spark.signals.size_limits import excess_in

# What is held at once: raw pages on their way to the extractor, and rows on their way to staging.
_PAGE_BYTES, _PAGES = 8 << 20, 256
_ROW_BYTES = 12 << 20


class Assignment(NamedTuple):
    """Sources that are stored together or not at all. Without line dedup, that is one source."""

    group: Sequence[Source]
    # For sources that are read again, by key: the positions of their stored documents.
    stored: Mapping[str, NDArray[np.int64]]
    part: Part = WHOLE


@dataclass(frozen=True)
class SourceReader:
    """Reads one task's share of a batch into staged files."""

    task: StagingTask
    identifier: LanguageIdentifier
    # The languages to store. Empty means all.
    languages: frozenset[str]
    # How many chosen records one task may fetch at once.
    connections: int = 1

    def stage(self, assignments: Sequence[Assignment]) -> Iterator[StagedSource]:
        settings, sources = self.task.settings, [s for one in assignments for s in one.group]
        options = ReadOptions(settings.limits, pdfs=settings.ingest.pdf)
        with (
            self.task.meter.counting() as count,
            uploading() as send,
            RecordFetcher(sources, settings.crawl, options, self.connections) as fetcher,
        ):
            for one in assignments:
                try:
                    staged = self._stage_group(one, Checks.AFTER, fetcher, count, send)
                except LateFault:
                    staged = self._stage_group(one, Checks.FIRST, fetcher, count, send)
                failures = sum(row.status == "failed" for row in staged)
                count(done=0 if one.part.stops else len(staged), errors=failures)
                yield from staged

    def _stage_group(
        self,
        assignment: Assignment,
        checks: Checks,
        fetcher: RecordFetcher,
        count: Callable[..., None],
        send: Send,
    ) -> list[StagedSource]:
        """If one source of a group fails, all do. What an error leaves in staging is not used."""
        group, stored, part = assignment
        stagers = {s.key: _Stager(self, s, stored.get(s.key), part, count) for s in group}
        try:
            if not all(storage.is_local(source.uri) for source in group) and self.task.is_refused():
                raise SourceFailed("Not asked for, as the server was refusing this job.")
            with ExitStack() as open_source:
                current = None
                for source, item in self._records(assignment, checks, fetcher):
                    if source is not current:
                        open_source.close()
                        current, stager = source, stagers[source.key]
                        stager.start(open_source, send)
                    if item.position in part.stops:
                        stager.staged_source.stopped_at = item.position
                        break
                    stager.add(item)
            for stager in stagers.values():
                stager.check_stored_were_found()
        except SourceFailed as error:
            if isinstance(error, Blocked):
                self.task.report_refusal(str(error))
            return [stager.staged_source.failed(str(error)) for stager in stagers.values()]
        return [stager.staged_source for stager in stagers.values()]

    def _records(
        self, assignment: Assignment, checks: Checks, fetcher: RecordFetcher
    ) -> Iterator[tuple[Source, Item]]:
        settings, (group, _, part) = self.task.settings, assignment

        def read(source: Source) -> Iterator[Item]:
            if source.selection is not None:
                return map(self._unless_too_large, fetcher.read(source))
            crawl, limits, pdfs = settings.crawl, settings.limits, settings.ingest.pdf
            items = read_source(source, crawl, limits, pdfs, checks, part.start)
            return map(self._unless_too_large, items)

        if settings.ccnet.enabled:
            from redpajama_spark.inputs.ccnet import ccnet_records

            return ccnet_records(read, group, settings.ccnet)
        return ((source, item) for source in group for item in read(source))

    def _unless_too_large(self, item: Item) -> Item:
        limits = self.task.settings.limits
        if isinstance(item, Content) and item.text and (excess := excess_in(item.text, limits)):
            return Reject(item.position, item.url, TEXT_TOO_LARGE, excess)
        return item


class _Stager:
    """Turns one source's records into rows, a few megabytes at a time."""

    _writer: SourceWriter

    def __init__(
        self,
        reader: SourceReader,
        source: Source,
        stored: NDArray[np.int64] | None,
        part: Part,
        count: Callable[..., None],
    ) -> None:
        self._reader, self._task, self._count = reader, reader.task, count
        self._unseen = set() if stored is None else set(stored.tolist())
        self.staged_source = self._task.new_source(
            source.key,
            uri=source.uri,
            kind=source.kind,
            size=source.size,
            fields=source.names.flags(),
            began_at=part.start.position if part.start else None,
            stored_before=None if stored is None else len(stored),
        )
        self._pages: list[Content] = []
        self._documents = DocumentRows(
            self.staged_source.id_prefix, self._task.constants(self.staged_source)
        )
        self._rejects: list[dict[str, Any]] = []
        self._page_bytes = self._row_bytes = self._skipped = 0

    def start(self, resources: ExitStack, send: Send) -> None:
        """Open the staged file. Closing `resources` without an error finishes it."""
        writing = source_writer(self._task.folder, self.staged_source, send)
        self._writer = resources.enter_context(writing)
        resources.push(lambda failure, *_: None if failure else self._finish())

    def add(self, item: Item) -> None:
        if isinstance(item, Skipped):
            self._skipped += 1
            return
        if self._task.takedowns.covering(item.url):
            item = Reject(
                item.position, None, "removed", "see the table `removed`", _is_damage(item)
            )
        for warning, value in item.warnings if isinstance(item, Content) else ():
            self.staged_source.warnings[warning.value] += 1
            self.staged_source.examples.setdefault(warning.value, ascii(value[:80]))
        if item.position in self._unseen and _is_sound(item):
            self._unseen.remove(item.position)
            self.staged_source.documents += 1
        elif isinstance(item, Content):
            self._pages.append(item)
            self._page_bytes += item.size
            if self._page_bytes >= _PAGE_BYTES or len(self._pages) >= _PAGES:
                self._convert_pages()
        else:
            self._reject(item, item.reason, item.detail)
            if item.damage:
                self.staged_source.status = "damaged"
        if self._row_bytes >= _ROW_BYTES:
            self._write_rows()

    def check_stored_were_found(self) -> None:
        if self._unseen:
            raise SourceFailed(
                f"{self.staged_source.uri} no longer has {len(self._unseen)} of its stored records "
                "where they were, so it is not a repaired copy. Ingest it with --snapshot NEW."
            )

    def _finish(self) -> None:
        self.staged_source.skipped = self._skipped
        self._convert_pages()
        self._write_rows()

    def _convert_pages(self) -> None:
        pages, self._pages, self._page_bytes = self._pages, [], 0
        readable = list(self._with_text(pages))
        if not readable:
            return
        wanted = self._reader.languages
        identified = self._reader.identifier.identify([body.text for _, body in readable])
        for (page, body), language, label, score in zip(readable, *identified, strict=True):
            if wanted and language not in wanted:
                self._reject(page, "unwanted_language", f"{label} ({score:.2f})")
            else:
                self._row_bytes += self._documents.add(page, body, language, label, score)
        self._count(pages=len(pages))

    def _with_text(self, pages: list[Content]) -> Iterator[tuple[Content, Body]]:
        # Imported here so that the driver never loads Numba.
        from redpajama_spark.extract.isolation import Failure, extract_pages, extract_pdfs

        settings = self._task.settings
        html = [(page.html, page.content_type) for page in pages if page.html is not None]
        pdfs = [page.pdf for page in pages if page.pdf is not None]
        ingest, limits = settings.ingest, settings.extraction
        from_html = iter(extract_pages(html, ingest.extractor, limits, ingest.format))
        from_pdfs = iter(extract_pdfs(pdfs, limits))
        format = None if ingest.format == "plain" else ingest.format
        for page in pages:
            if page.html is None and page.pdf is None:
                opted_out = is_opted_out(page.opt_outs, None)
                yield page, Body(page.text or "", page.title, opted_out, page.format)
            elif isinstance(result := next(from_pdfs if page.pdf else from_html), Failure):
                self._reject(page, result.reason, result.detail)
            elif not result.text or result.text.isspace():
                self._reject(page, "empty_text", "the page shows no text")
            elif excess := excess_in(result.text, settings.limits):
                self._reject(page, TEXT_TOO_LARGE, excess)
            elif page.pdf:
                yield page, Body(result.text, result.title, is_opted_out(page.opt_outs, None))
            else:
                title, text, charset, license, opt_outs = result
                opted_out = is_opted_out(page.opt_outs, opt_outs)
                yield page, Body(text, title, opted_out, format, charset, license)

    def _reject(self, record: Content | Reject, reason: str, detail: str) -> None:
        about = {"position": record.position, "url": record.url, "reason": reason, "detail": detail}
        self._rejects.append(self._task.keys(self.staged_source, record.position) | about)
        self._row_bytes += len(record.url or "") + BYTES_PER_ROW
        self.staged_source.reject_reasons[reason] += 1
        self._count(rejects=1)

    def _write_rows(self) -> None:
        self._rejects.sort(key=lambda row: row["id"])
        documents = self._documents.take()
        self.staged_source.documents += len(documents)
        self._writer.add_documents(documents)
        self._writer.add_rejects(pa.RecordBatch.from_pylist(self._rejects, REJECTS.schema))
        self._rejects, self._row_bytes = [], 0


def _is_sound(item: Item) -> bool:
    """An earlier release may have stored a record that is past today's limits."""
    too_large = isinstance(item, Reject) and item.reason in (RECORD_TOO_LARGE, TEXT_TOO_LARGE)
    return too_large or isinstance(item, Content)


def _is_damage(item: Item) -> bool:
    return isinstance(item, Reject) and item.damage
