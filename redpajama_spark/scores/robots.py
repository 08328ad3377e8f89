"""The score that applies the robots.txt files of a crawl to the lake's pages."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from redpajama_spark.config.crawl import CrawlSettings, LimitSettings
from redpajama_spark.config.robots import RobotsEntry
from redpajama_spark.engine.session import task_slots
from redpajama_spark.engine.tasks import Shares, pack, rows_from_tasks
from redpajama_spark.errors import RedPajamaError, SourceFailed, UsageError
from redpajama_spark.fingerprints import fingerprint
from redpajama_spark.lake.scratch import Scratch
from redpajama_spark.models.store import ModelStore
from redpajama_spark.scores.columns import ROBOTS_COLUMNS, schema_of
from redpajama_spark.scores.kind import Entry, Kind
from redpajama_spark.text.terminal import plural

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

log = logging.getLogger(__name__)
SETTING = "scores.robots.input"
# One of Common Crawl's files is about 2 MB.
_FILES_IN_A_TASK = 32


class HostRules(NamedTuple):
    # `host` and `rules_id`.
    hosts: "DataFrame"
    # `rules_id` and `rules`.
    rules: "DataFrame"
    scratch: Scratch


@dataclass(frozen=True)
class RobotsScore:
    fingerprint: str
    given: RobotsEntry
    crawl: CrawlSettings
    limits: LimitSettings

    name = "robots"
    schema = schema_of(ROBOTS_COLUMNS)
    matches = "robots_known"
    counted = tuple(schema.names)

    def prepare(self, scratch: Scratch) -> HostRules:
        from redpajama_spark.inputs.resolve import connection_limit_for
        from redpajama_spark.scores import robots_joins
        from redpajama_spark.scores.robots_fetches import SCHEMA, FetchReader

        files, spark = input_files(self.given, self.crawl), scratch.spark
        limit = connection_limit_for((uri for _, uri in files), self.crawl)
        tasks = pack(files, lambda _: 1, _FILES_IN_A_TASK, limit, task_slots(spark))
        reader = FetchReader(self.given.product_tokens, self.crawl, self.limits)
        read = rows_from_tasks(spark, Shares(tasks, scratch.address("plan")), reader)
        rows = scratch.keep(read.to_frame(SCHEMA), "responses")
        self._check_files(rows.where("file IS NOT NULL"))
        responses = rows.where("url IS NOT NULL")
        hosts = scratch.keep(robots_joins.rules_by_host(responses, scratch), "hosts")
        _warn_of_lost_redirects(hosts)
        rules = scratch.keep(robots_joins.distinct_rules(responses), "rules")
        return HostRules(hosts, rules, scratch)

    def join(self, documents: "DataFrame", prepared: HostRules) -> "DataFrame":
        from redpajama_spark.scores.robots_joins import verdicts, with_rules_id

        hosts, rules, scratch = prepared
        # Both are read more than once: the verdicts because writing first samples their ids.
        pages = scratch.keep(with_rules_id(documents, hosts), "pages")
        return scratch.keep(verdicts(pages, rules), "verdicts")

    def _check_files(self, files: "DataFrame") -> None:
        from pyspark.sql import functions as F

        totals = files.groupBy("input").agg(
            F.min("error").alias("error"),
            F.sum("robots_records").alias("found"),
            F.sum("unusable_records").alias("unusable"),
            F.count_if("is_damaged").alias("damaged"),
            F.min(F.when(F.col("is_damaged"), F.col("file"))).alias("first_damaged"),
        )
        inputs = sorted(totals.collect())
        for error in filter(None, (row.error for row in inputs)):
            # Going on would store the pages of that file's hosts as not blocked.
            raise RedPajamaError(f"{SETTING}: {error} No robots.txt verdict was stored.")
        for row in inputs:
            name = self.given.input[row.input]
            if row.damaged:
                log.warning(
                    "%s: %s is damaged, or no WARC file%s. Whole records are used, and the hosts "
                    "of the others may count as having no robots.txt.",
                    *(SETTING, row.first_damaged, f" (one of {row.damaged:,})" * (row.damaged > 1)),
                )
            elif row.unusable:
                log.warning(
                    "%s: left out %s of %s with no usable HTTP response.",
                    *(SETTING, plural(row.unusable, "record"), name),
                )
        if empty := ", ".join(self.given.input[row.input] for row in inputs if not row.found):
            problem = f"{SETTING}: there is no response for a /robots.txt in {empty}."
            if not any(row.found for row in inputs):
                raise UsageError(
                    f"{problem} Give a crawl id, or the files of its robotstxt.paths.gz. To do "
                    "without them: --set scores.robots=null"
                )
            log.warning("%s", problem)


def input_files(given: RobotsEntry, crawl: CrawlSettings) -> list[tuple[int, str]]:
    """Return each file once, after the number of the input that names it."""
    from redpajama_spark.scores.robots_files import files_of

    with _naming_the_setting():
        found = [files_of(name, crawl) for name in given.input]
    numbers = {uri: number for number, uris in enumerate(found) for uri in uris}
    return [(number, uri) for uri, number in numbers.items()]


def _warn_of_lost_redirects(hosts: "DataFrame") -> None:
    total, known = hosts.selectExpr("count(*)", "count(rules_id)").collect()[0]
    if known < total:
        log.warning(
            "%s: for %s of %s, robots.txt redirects more than five times, or to a URL that is not "
            "in the input. Their pages get robots_known = false.",
            *(SETTING, f"{total - known:,}", plural(total, "host")),
        )


@contextmanager
def _naming_the_setting() -> Iterator[None]:
    try:
        yield
    except RedPajamaError as error:
        kind = RedPajamaError if isinstance(error, SourceFailed) else type(error)
        raise kind(f"{SETTING}: {error}") from error


def _score(entry: Entry, store: ModelStore) -> RobotsScore:
    from redpajama_spark.scores.robots_rules import RULES_VERSION

    given: RobotsEntry = entry.value
    checksums = {name: entry.notes.get(name) for name in given.input}
    if entry.is_computing:
        with _naming_the_setting():
            checksums = {name: _checksum(name, last, entry) for name, last in checksums.items()}
    entry.notes.clear()
    entry.notes.update(checksums)
    inputs = sorted({checksum or name for name, checksum in checksums.items()})
    depends_on = "robots", RULES_VERSION, inputs, given.product_tokens
    return RobotsScore(fingerprint(depends_on), given, entry.settings.crawl, entry.settings.limits)


def _checksum(name: str, last: str | None, entry: Entry) -> str:
    """An input that the lake knows may have gone. It is missed only when there are new pages."""
    from redpajama_spark.scores.robots_files import checksum, crawl_id, files_of

    crawl, snapshot = entry.settings.crawl, crawl_id(name)
    if last and snapshot:  # A published crawl never changes.
        return last
    try:
        files = files_of(name, crawl)
        return snapshot or checksum(files, crawl)
    except RedPajamaError:
        if last and not entry.is_replaceable:
            return last
        raise


KIND = Kind(_score)
