"""What a task does with pages: load kernels and models, and read the input."""

import itertools
import os
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any, cast

import pyarrow as pa

from redpajama_spark import storage
from redpajama_spark.config.robots import RobotsEntry
from redpajama_spark.config.settings import Settings
from redpajama_spark.doctor.checks import Warned
from redpajama_spark.doctor.places import one_each
from redpajama_spark.engine.session import task_slots
from redpajama_spark.engine.tasks import Shares, run_tasks
from redpajama_spark.errors import RedPajamaError, SourceFailed
from redpajama_spark.ingest.plan import language_filter
from redpajama_spark.inputs.reader import read_source
from redpajama_spark.inputs.records import Content, Reject, Skipped
from redpajama_spark.inputs.resolve import Source, connection_limit
from redpajama_spark.job.job import Job
from redpajama_spark.lake.schemas import DOCUMENTS
from redpajama_spark.models.wordlists import all_word_lists
from redpajama_spark.scores.functions import FunctionScorer
from redpajama_spark.scores.robots import input_files
from redpajama_spark.scores.robots_fetches import FetchReader
from redpajama_spark.scores.scorer import scorers_of
from redpajama_spark.text.terminal import plural

_FILES_TRIED, _PAGES_TRIED = 8, 20
_PAGE = {"id": "0", "url": "https://example.org/", "domain": "example.org", "text": "A short page."}
INPUT_REMEDY = (
    "Check --input and crawl.base, and give the driver and the executors the right to read there "
    "and a network route: see docs/clusters.md."
)


def check_kernels(job: Job, tasks: int) -> str:
    settings = job.settings

    def load(_: object) -> Iterator[float]:
        from redpajama_spark.extract.isolation import Failure
        from redpajama_spark.ingest.warm_up import extract_samples
        from redpajama_spark.kernels import warm_up

        started = time.monotonic()
        warm_up()
        for result in extract_samples(settings):
            if isinstance(result, Failure):
                raise OSError(f"The extractor failed on a harmless page: {result.detail}")
        yield time.monotonic() - started

    return f"ready in {max(run_tasks(job.lake.spark, one_each(tasks), load)):.0f} s"


def check_models(job: Job) -> str | Warned:
    language_filter(job)
    all_word_lists(job.models)
    _ = job.scorers
    absent = [name for name, checksum in job.models.used.items() if checksum is None]
    found = f"{plural(len(job.models.used) - len(absent), 'file')} found"
    if absent:
        return Warned(
            f"{found}. The signals of {len(absent)} optional ones, such as {absent[0]}, will be "
            "null. `redpajama-spark models` lists them."
        )
    return found


def check_models_load(job: Job, tasks: int) -> str:
    identifier, _ = language_filter(job)
    scorers = scorers_of(job.scorers)
    files = list(filter(None, map(job.models.find, job.models.used)))

    def load(_: object) -> list[None]:
        for file in files:
            file.local_path()
        identifier.identify([_PAGE["text"]])
        for scorer in scorers:
            # A user's function is only loaded, as it may rightly refuse a made-up page.
            pages = [] if isinstance(scorer, FunctionScorer) else [_PAGE]
            scorer(pa.RecordBatch.from_pylist(pages, DOCUMENTS.schema), "en")
        return []

    run_tasks(job.lake.spark, one_each(tasks), load)
    return "fetched and loaded"


def check_robots(job: Job, given: RobotsEntry) -> str | Warned:
    files = input_files(given, job.settings.crawl)
    reader = FetchReader(given.product_tokens, job.settings.crawl, job.settings.limits)

    def counts(some: list[tuple[int, str]]) -> list[dict[str, Any]]:
        [last_batch] = deque(reader(some), maxlen=1)
        return [last_batch.to_pylist()[-1]]

    [first] = run_tasks(job.lake.spark, Shares([files[:1]], None), counts)
    if first["error"]:
        raise SourceFailed(f"scores.robots.input: {first['error']}")
    if first["is_damaged"] or not first["robots_records"]:
        return Warned(f"{first['file']} is damaged, or has no response for a /robots.txt.")
    return f"{plural(len(files), 'file')}; the first has {plural(first['robots_records'], 'host')}"


def check_listing(sources: Sequence[Source]) -> str:
    for source in sources:
        if source.problem:
            raise RedPajamaError(f"{source.uri}: {source.problem}\n{INPUT_REMEDY}")
        if storage.is_on_disk(source.uri) and not os.access(source.uri, os.R_OK):
            raise RedPajamaError(f"{source.uri} is missing, or may not be read.\n{INPUT_REMEDY}")
    return plural(len(sources), "file")


def check_reading(job: Job, sources: Sequence[Source]) -> str | Warned:
    settings, spark = job.settings, job.lake.spark
    limit = connection_limit(sources, settings.crawl)
    count = min(len(sources), _FILES_TRIED, limit or _FILES_TRIED)
    tried = [[sources[n * (len(sources) - 1) // max(count - 1, 1)]] for n in range(count)]
    found = run_tasks(spark, Shares(tried, None), lambda one: [read_start(one[0], settings)])
    faults = list(filter(None, found))
    unread = [fault for is_unread, fault in faults if is_unread]
    if unread or len(faults) == count:
        raise RedPajamaError((unread or [faults[0][1]])[0])
    if faults:
        return Warned(faults[0][1])
    if limit and limit < min(len(sources), cores := task_slots(spark)):
        return Warned(
            f"Only {limit} of {cores:,} cores will read, as crawl.max_connections is {limit}. On "
            "AWS, read from S3 with --set crawl.base=s3://commoncrawl."
        )
    return f"the first pages of {plural(count, 'file')}"


def read_start(source: Source, settings: Settings) -> tuple[bool, str] | None:
    """If a file begins with no page, return whether it could not be fetched, and a message."""
    try:
        reading = read_source(source, settings.crawl, settings.limits, settings.ingest.pdf)
        with closing(cast(Any, reading)) as items:
            records = (item for item in items if not isinstance(item, Skipped))
            first = list(itertools.islice(records, _PAGES_TRIED))
    except SourceFailed as error:
        return True, f"{source.uri} could not be read: {error}\n{INPUT_REMEDY}"
    if any(isinstance(item, Content) for item in first):
        return None
    why = next((f" ({i.reason}: {i.detail})" for i in first if isinstance(i, Reject)), "")
    return False, f"{source.uri} begins with no usable page{why}. Replace it, or leave it out."
