"""From the flags that name a command's input to the files, or the records of them, to read."""

import logging
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from redpajama_spark import storage
from redpajama_spark.errors import RedPajamaError, UsageError
from redpajama_spark.inputs.ccnet_scopes import whole_scopes
from redpajama_spark.inputs.field_names import USUAL_NAMES, FieldNames
from redpajama_spark.inputs.formats.base import ReadOptions
from redpajama_spark.inputs.probing import from_address
from redpajama_spark.inputs.resolve import Source, first_files, resolve_inputs
from redpajama_spark.inputs.selection import Selection
from redpajama_spark.inputs.sources import CRAWL_ID, common_crawl_key
from redpajama_spark.job.job import Job
from redpajama_spark.recipes.sql import quote

_RECORDS_OF_A_CRAWL = 3_000_000_000
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Inputs:
    """What `--input` and the flags that go with it ask for."""

    names: Sequence[str] = ()
    limit: int | None = None
    seed: int | None = None
    retry_damaged: bool = False
    fields: FieldNames = USUAL_NAMES
    where: str | None = None
    # Hosts as `urls.domain_target` spells them.
    sites: Sequence[str] = ()
    # By URI, once the index has been asked. A copy with another limit shares it.
    _chosen: dict[str, Selection] = field(default_factory=dict, compare=False, repr=False)

    @property
    def uses_index(self) -> bool:
        return bool(self.where or self.sites)

    def resolve(self, job: Job) -> list[Source]:
        settings = job.settings
        if self.uses_index:
            sources = self._from_index(job)
        else:
            options = ReadOptions(settings.limits, self.fields)
            sources = resolve_inputs(self.names, settings.crawl, self.limit, self.seed, options)
            if settings.ccnet.enabled and self.limit:
                every = resolve_inputs(self.names, settings.crawl, options=options)
                sources = whole_scopes(sources, every, settings.ccnet)
        if any(self.fields) and not any(any(s.names) or s.problem for s in sources):
            _log.warning("%s has no effect: no file of the input has fields.", self.fields.flags())
        return sources

    def _from_index(self, job: Job) -> list[Source]:
        if not self._chosen:
            self._chosen.update(_on_disk(self._look_up(job)))
        if not self._chosen:
            asked = [*(f"--site {site}" for site in self.sites), *["--where"] * bool(self.where)]
            raise UsageError(
                f"No page of {', '.join(self.names)} is chosen by {' and '.join(asked)}. Check the "
                "spelling. In content_languages, a language has three letters, such as 'isl'."
            )
        uris = first_files(sorted(self._chosen), self.limit, self.seed)
        sources = filter(None, storage.for_each(from_address, uris))
        return sorted(
            (replace(s, selection=self._chosen[s.uri]) for s in sources), key=lambda s: s.key
        )

    def _look_up(self, job: Job) -> Iterator[tuple[str, Selection]]:
        from redpajama_spark.ingest.columnar_index import records_where
        from redpajama_spark.inputs.cdxj import records_of_sites

        crawl, found = job.settings.crawl, set[str]()
        for crawl_id in self._crawl_ids(job):
            if self.where:
                # Spark starts now, and is set up by how many documents it is to expect.
                job.lake.incoming = _RECORDS_OF_A_CRAWL
                chosen = records_where(crawl_id, self._condition(), crawl, job.lake.spark)
            else:
                chosen = records_of_sites(crawl_id, self.sites, crawl, found)
            for filename, selection in chosen:
                if common_crawl_key(filename) != filename or ".." in filename.split("/"):
                    raise RedPajamaError(
                        f"The index of {crawl_id} names {filename!a}, which is no WARC file under "
                        "crawl-data/. Check crawl.base."
                    )
                yield storage.join(storage.absolute(crawl.base), filename), selection
        if found and (absent := [site for site in self.sites if site not in found]):
            _log.warning("The index has no page of %s.", ", ".join(absent))

    def _crawl_ids(self, job: Job) -> list[str]:
        flag = "--where" if self.where else "--site"
        for name in self.names:
            if not CRAWL_ID.fullmatch(name.strip().upper()) or "NEWS" in name.upper():
                raise UsageError(
                    f"{flag} reads a crawl's index, and {name} has none. Give --input an id such "
                    "as CC-MAIN-2024-10; for your own copy of a crawl, add --set crawl.base=FOLDER."
                )
        if job.settings.crawl.format != "warc":
            raise UsageError(f"{flag} needs crawl.format=warc, as WET files have no index.")
        return sorted({name.strip().upper() for name in self.names})

    def _condition(self) -> str:
        host = "concat('.', url_host_name)"
        on_site = " OR ".join(f"endswith({host}, {quote('.' + site)})" for site in self.sites)
        return f"({self.where}\n) AND ({on_site})" if on_site else self.where or ""


def _on_disk(chosen: Iterator[tuple[str, Selection]]) -> dict[str, Selection]:
    """A large language has a hundred million records, which the driver should not have to hold."""
    with tempfile.TemporaryFile() as file:
        rows, end = {}, 0
        for uri, selection in chosen:
            file.write(selection.records.tobytes())
            rows[uri], end = slice(end, end + len(selection)), end + len(selection)
        if not rows:
            return {}
        file.flush()
        records = np.asarray(np.memmap(file, np.int64, "r", shape=(end, 2)))
    return {uri: Selection(records[some]) for uri, some in rows.items()}
