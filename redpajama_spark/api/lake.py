"""`Lake`: every command as a method. The command line is generated from these methods.

Each method imports what it needs when it is called, so that `--help` stays quick.
"""

import logging
import os
import tempfile
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Literal, overload

from pydantic import Field

from redpajama_spark.api import options as o
from redpajama_spark.api import results
from redpajama_spark.api.commands import command
from redpajama_spark.api.inputs import inputs_of
from redpajama_spark.api.options import Help, comma_separated, many, text
from redpajama_spark.api.results.stages import describe_unread
from redpajama_spark.errors import RedPajamaError, UsageError, require
from redpajama_spark.export.formats.registry import FORMATS

if TYPE_CHECKING:
    import pyarrow as pa
    from pyspark.sql import SparkSession

    from redpajama_spark.ingest.inputs import Inputs
    from redpajama_spark.job.job import Job

_log = logging.getLogger(__name__)


class Lake:
    """The Delta tables in a folder, under a URI, or in `catalog.schema`.

    Every command is a method, and its flags are keyword arguments; `--set` is `settings`. A wrong
    argument raises `UsageError`, and any other failure `RedPajamaError`.

    Args:
        location: Where the lake is, or is to be made. Only `estimate` and `models` need none.
        spark: The session to use. By default the active one, or else a local one that starts when
            it is first needed and stays for later calls.
        work_dir: A shared folder for staging and models. A catalog lake needs it once.
        progress: Whether to show progress on stderr.
    """

    def __init__(
        self,
        location: str | os.PathLike[str] | None = None,
        *,
        spark: "SparkSession | None" = None,
        work_dir: str | os.PathLike[str] | None = None,
        progress: bool = True,
    ) -> None:
        from redpajama_spark import storage

        # A folder is made absolute now, since a notebook may change its directory later.
        is_name = isinstance(location, str) and (
            not location.strip() or storage.is_catalog_name(location)
        )
        self._location = location if is_name or location is None else storage.absolute(location)
        self._work_dir = storage.absolute(work_dir) if work_dir else None
        self._spark, self._shows_progress = spark, progress

    def __repr__(self) -> str:
        return f"Lake({self._location!r})"

    @property
    def location(self) -> str:
        """The lake's absolute path, URI or `catalog.schema`."""
        if self._location is None:
            raise UsageError('This needs a lake. Say where it is, as in Lake("lake").')
        return str(self._location)

    @property
    def spark(self) -> "SparkSession":
        """The session that commands use. Asking for it starts Spark."""
        return self._spark or self._job(None, None, needs_lake=False).lake.spark

    @command
    def run(
        self,
        *,
        input: o.Input = None,
        where: o.Where = None,
        site: o.Site = None,
        text_field: o.TextField = None,
        html_field: o.HtmlField = None,
        url_field: o.UrlField = None,
        date_field: o.DateField = None,
        id_field: o.IdField = None,
        limit: o.Limit = None,
        seed: o.LimitSeed = None,
        retry: o.Retry = None,
        recompute: o.Recompute = False,
        scope: o.Scope = None,
        audit: o.Audit = False,
        recipe: o.Recipe = None,
        snapshot: o.RunSnapshot = None,
        config: o.Config = None,
        settings: o.Settings = None,
        dry_run: o.DryRun = False,
    ) -> results.RunResult:
        """Ingest, annotate, dedup and build, each where something is new."""
        from redpajama_spark.pipeline import STAGES

        fields = text_field, html_field, url_field, date_field, id_field
        inputs = inputs_of(input, where, site, fields, limit, seed, retry)
        job = self._job(config, settings, recipe, snapshot, scope=scope, recompute=recompute)
        return _run_stages(job, STAGES, dry_run, inputs, audit)

    @command
    def ingest(
        self,
        *,
        input: o.Input = None,
        where: o.Where = None,
        site: o.Site = None,
        text_field: o.TextField = None,
        html_field: o.HtmlField = None,
        url_field: o.UrlField = None,
        date_field: o.DateField = None,
        id_field: o.IdField = None,
        limit: o.Limit = None,
        seed: o.LimitSeed = None,
        retry: o.Retry = None,
        recipe: o.LaterRecipe = None,
        snapshot: o.NewSnapshot = None,
        config: o.Config = None,
        settings: o.Settings = None,
        dry_run: o.DryRun = False,
    ) -> results.RunResult:
        """Read crawl files into `documents`."""
        fields = text_field, html_field, url_field, date_field, id_field
        inputs = inputs_of(input, where, site, fields, limit, seed, retry)
        job = self._job(config, settings, recipe, snapshot)
        return _run_stages(job, ["ingest"], dry_run, inputs)

    @command
    def annotate(
        self,
        *,
        recompute: o.Recompute = False,
        recipe: o.LaterRecipe = None,
        snapshot: o.Snapshot = None,
        config: o.Config = None,
        settings: o.Settings = None,
        dry_run: o.DryRun = False,
    ) -> results.RunResult:
        """Compute signals, signatures and scores."""
        job = self._job(config, settings, recipe, snapshot, recompute=recompute)
        return _run_stages(job, ["annotate"], dry_run)

    @command
    def dedup(
        self,
        *,
        scope: o.Scope = None,
        audit: o.Audit = False,
        recipe: o.LaterRecipe = None,
        snapshot: o.Snapshot = None,
        config: o.Config = None,
        settings: o.Settings = None,
        dry_run: o.DryRun = False,
    ) -> results.RunResult:
        """Find clusters of copies and near-copies."""
        job = self._job(config, settings, recipe, snapshot, scope=scope)
        return _run_stages(job, ["dedup"], dry_run, audit=audit)

    @command
    def build(
        self,
        *,
        scope: o.Scope = None,
        recipe: o.Recipe = None,
        snapshot: o.Snapshot = None,
        config: o.Config = None,
        settings: o.Settings = None,
        dry_run: o.DryRun = False,
    ) -> results.RunResult:
        """Apply a recipe and write a version of the corpus."""
        job = self._job(config, settings, recipe, snapshot, scope=scope)
        return _run_stages(job, ["build"], dry_run)

    @overload
    def status(self, *, release: None = None, **options: Any) -> results.Status: ...
    @overload
    def status(self, *, release: str | int, **options: Any) -> results.Lineage: ...
    @command  # type: ignore[misc]
    def status(
        self,
        *,
        release: o.Release = None,
        tokenizer: Annotated[
            o.Location | None, Help("Estimate tokens: a Hub name or a tokenizer.json.", "NAME")
        ] = None,
        recipe: o.StatusRecipe = None,
        snapshot: o.Snapshot = None,
        config: o.Config = None,
        settings: o.Settings = None,
    ) -> results.Status | results.Lineage:
        """Show a lake's counts, versions and progress; with --release, that version's lineage."""
        from redpajama_spark.lake.versions import find_version
        from redpajama_spark.report.status import lake_status

        job = self._job(config, settings, recipe, snapshot)
        tokens = {"tokens": _tokens(job, str(tokenizer), text(release))} if tokenizer else {}
        if name := text(release):
            return results.Lineage(find_version(job.lake, name).lineage() | tokens)
        return results.Status(lake_status(job) | tokens)

    @command
    def sql(
        self,
        query: Annotated[
            str,
            Help(
                "A SELECT on documents, signals, decisions, corpus, duplicates, sources or "
                "rejects. The SQL is DuckDB's on a folder lake, and Spark's on a catalog lake."
            ),
        ],
        *,
        release: o.Release = None,
        snapshot: o.Snapshot = None,
        config: o.Config = None,
        settings: o.Settings = None,
    ) -> "pa.Table":
        """Query the lake's pages, signals and decisions. This cannot change the lake."""
        from redpajama_spark.report.queries import open_queries

        with open_queries(self._job(config, settings, snapshot=snapshot), text(release)) as queries:
            return queries.run(query)

    @command
    def sample(
        self,
        *,
        n: Annotated[int, Field(ge=1, le=1000), Help("How many pages to show.")] = 5,
        kept: Annotated[bool, Help("Only pages of the corpus.")] = False,
        dropped_by: Annotated[
            str | None, Help("Only pages that this rule dropped, or `duplicate`.", "RULE")
        ] = None,
        where: Annotated[
            str | None, Help("Only pages that meet this condition, in the SQL of `sql`.", "SQL")
        ] = None,
        cluster: Annotated[
            str | None, Help("Only this cluster, by its id or that of a page in it.", "ID")
        ] = None,
        seed: Annotated[int, Help("Chooses the pages.")] = 0,
        release: o.Release = None,
        snapshot: o.Snapshot = None,
        config: o.Config = None,
        settings: o.Settings = None,
    ) -> results.Sample:
        """Show a few random pages: kept, dropped by a rule, or meeting a condition."""
        from redpajama_spark.report.queries import open_queries
        from redpajama_spark.report.sample import Choice, sample_pages

        choice = Choice(kept, dropped_by, where, cluster)
        with open_queries(self._job(config, settings, snapshot=snapshot), text(release)) as queries:
            return results.Sample(sample_pages(queries, choice, n, seed))

    @command
    def explain(
        self,
        page: Annotated[str, Help("An id, an imported id, or a URL.", "ID_OR_URL")],
        *,
        release: o.Release = None,
        recipe: o.TriedRecipe = None,
        snapshot: o.Snapshot = None,
        config: o.Config = None,
        settings: o.Settings = None,
    ) -> results.Explanation:
        """Say where a page came from, and why it is kept or dropped."""
        from redpajama_spark.report.explain import explain_page

        job = self._job(config, settings, recipe, snapshot)
        return results.Explanation(explain_page(job, page, text(release)))

    @command
    def diff(
        self,
        a: o.CorpusA,
        b: o.CorpusB,
        *,
        sample: o.Sample = None,
        examples: Annotated[int, Field(ge=0, le=50), Help("Examples of each change.")] = 3,
        snapshot: o.Snapshot = None,
        config: o.Config = None,
        settings: o.Settings = None,
    ) -> results.Diff:
        """Count the documents added, removed and changed from A to B, built or not."""
        from redpajama_spark.report.corpora import opened
        from redpajama_spark.report.diff import diff
        from redpajama_spark.report.selection import parse_share

        share, job = parse_share(sample), self._job(config, settings, snapshot=snapshot)
        with opened(job, a, b) as (first, second):
            return results.Diff(diff(job, first, second, share, examples))

    @command
    def evaluate(
        self,
        a: o.CorpusA,
        b: o.CorpusB,
        *,
        reference: Annotated[
            o.Locations, Help("Good texts from outside: JSONL, Parquet, WET or .txt.", "FILE")
        ],
        words: Annotated[
            int, Field(ge=1, le=5_000_000), Help("Train each model on this many words at most.")
        ] = 500_000,
        seed: Annotated[int, Field(ge=0, le=2**32), Help("Chooses the training texts.")] = 0,
        sample: o.Sample = None,
        snapshot: o.Snapshot = None,
        config: o.Config = None,
        settings: o.Settings = None,
    ) -> results.Evaluation:
        """Rank A and B by how well a small model trained on each predicts reference texts."""
        from redpajama_spark.report.corpora import opened
        from redpajama_spark.report.evaluate import evaluate
        from redpajama_spark.report.selection import parse_share

        share, job = parse_share(sample), self._job(config, settings, snapshot=snapshot)
        with opened(job, a, b) as corpora:
            return results.Evaluation(evaluate(job, corpora, many(reference), words, seed, share))

    @command
    def report(
        self,
        *,
        out: Annotated[o.Location, Help("The HTML file to write.", "FILE")] = "report.html",
        against: Annotated[
            o.Corpus | None, Help("Add the changes from this release, version or recipe.", "CORPUS")
        ] = None,
        release: o.Release = None,
        recipe: o.TriedRecipe = None,
        sample: o.Sample = None,
        snapshot: o.Snapshot = None,
        config: o.Config = None,
        settings: o.Settings = None,
    ) -> results.Report:
        """Write one offline HTML page about a corpus and what each rule does to it."""
        from redpajama_spark.report.selection import parse_share
        from redpajama_spark.report.writing import write_report

        share, job = parse_share(sample), self._job(config, settings, recipe, snapshot)
        return results.Report(write_report(job, str(out), text(release), against, share))

    @overload
    def release(
        self, name: str, *, verify: Literal[False] = False, **options: Any
    ) -> results.ReleaseResult: ...
    @overload
    def release(
        self, name: str, *, verify: Literal[True], **options: Any
    ) -> results.Verification: ...
    @command  # type: ignore[misc]
    def release(
        self,
        name: Annotated[
            str, Help("A name that no release has yet; with --verify, that of a release.")
        ],
        *,
        materialize: Annotated[bool, Help("Also keep a full copy, with its text.")] = False,
        version: Annotated[
            str | int | None, Help("The number of the version to pin, if not the latest.", "N")
        ] = None,
        verify: Annotated[bool, Help("Check the existing release against its digests.")] = False,
        config: o.Config = None,
        settings: o.Settings = None,
    ) -> results.ReleaseResult | results.Verification:
        """Pin the corpus under a name, for good."""
        from redpajama_spark.upkeep import release

        job = self._job(config, settings)
        if not verify:
            return results.ReleaseResult(release.release(job, name, materialize, text(version)))
        result = results.Verification(release.verify(job.lake, name))
        if result.different:
            raise RedPajamaError(
                f"The release '{name}' no longer reads as it was pinned. Something else has "
                "changed `documents` or `releases`; restore them from a backup.",
                result=result,
            )
        return result

    @command
    def remove(
        self,
        *,
        url: Annotated[o.Names | None, Help("One page.")] = None,
        domain: Annotated[o.Names | None, Help("A site, with its subdomains.")] = None,
        list: Annotated[
            o.Locations | None, Help("A file with a URL or domain on each line.", "FILE")
        ] = None,
        reason: Annotated[str, Help("Why, for the table `removed`.")] = "takedown",
        yes: Annotated[
            bool | Callable[[results.Removal], bool], Help("Erase without asking.")
        ] = False,
        config: o.Config = None,
        settings: o.Settings = None,
        dry_run: o.DryRun = False,
    ) -> results.Removal:
        """Erase pages from every table, version and release, and keep them out.

        Nothing is erased unless `yes` is true, or is a function that is shown what would be
        erased and returns true.
        """
        from redpajama_spark.upkeep.remove import remove
        from redpajama_spark.upkeep.targets import read_targets

        def agreed(preview: Mapping[str, Any]) -> bool:
            shown = results.Removal({**preview, "erased": False})
            return yes(shown) if callable(yes) else yes

        targets, job = (
            read_targets(many(url), many(domain), many(list)),
            self._job(config, settings),
        )
        result = results.Removal(remove(job, targets, reason, agreed, dry_run))
        if result.erased or dry_run:
            return result
        if callable(yes):
            raise RedPajamaError("Nothing was erased.")
        raise UsageError(f"{result}\nNothing was erased. Add yes=True to erase.", result=result)

    @command
    def gc(
        self, *, config: o.Config = None, settings: o.Settings = None, dry_run: o.DryRun = False
    ) -> results.GcResult:
        """Merge small files, and delete old versions and scratch data."""
        from redpajama_spark.upkeep.gc import collect_garbage

        return results.GcResult(collect_garbage(self._job(config, settings), dry_run))

    @command
    def export(
        self,
        *,
        out: Annotated[o.Location, Help("A folder, a URI, or hf://datasets/OWNER/NAME.", "PLACE")],
        format: Annotated[str, Help(", ".join(FORMATS), "NAME")] = "parquet",
        release: o.Release = None,
        language: Annotated[o.Names | None, Help("Only this language.", "CODE")] = None,
        snapshot: Annotated[o.Names | None, Help("Only this snapshot.", "NAME")] = None,
        columns: Annotated[
            o.Names | None, Help("Add columns that a rule can see, or metadata.", "A,B")
        ] = None,
        tokenizer: Annotated[
            o.Location | None, Help("A Hub name, a tokenizer.json or its folder.", "NAME")
        ] = None,
        eos_token: Annotated[
            str | None, Help("The end token, if the tokenizer names none.", "TOKEN")
        ] = None,
        sequence_length: Annotated[
            int | None, Help("Pack examples of exactly N tokens.", "N")
        ] = None,
        shard_size: Annotated[
            str | int | float, Help("Text in a shard, before compression or tokenising.", "SIZE")
        ] = "256MB",
        seed: Annotated[int, Help("Fixes the shuffle and the sample.", "N")] = 0,
        validation: Annotated[
            float, Help("The share of pages to hold out, such as 0.01.", "SHARE")
        ] = 0.0,
        max_tokens: Annotated[
            str | int | float | None, Help("A sample of at most N tokens, such as 10B.", "N")
        ] = None,
        weight: Annotated[
            Mapping[str, float] | o.Names | None,
            Help("A language's share. `other` is the rest.", "CODE=N"),
        ] = None,
        max_epochs: Annotated[
            int, Help("Repeat a language up to N times to fill its share.", "N")
        ] = 1,
        upsample: Annotated[
            Mapping[int, int] | o.Names | None,
            Help("Write N copies of a document whose cluster has SIZE or more members.", "SIZE=N"),
        ] = None,
        compression: Annotated[str, Help("For formats of JSON lines.", "gzip|zstd")] = "gzip",
        public: Annotated[bool, Help("Make a new Hub dataset public.")] = False,
        squash_history: Annotated[bool, Help("Erase the Hub dataset's history, for good.")] = False,
        config: o.Config = None,
        settings: o.Settings = None,
    ) -> results.ExportResult:
        """Write the corpus as shards for a trainer, or upload it to the Hugging Face Hub."""
        from redpajama_spark.export.arguments import byte_count, pairs, token_count
        from redpajama_spark.export.columns import added_columns
        from redpajama_spark.export.options import ExportOptions

        weights = comma_separated(weight)
        options = ExportOptions(
            format=format.lower(),
            compression=compression.lower(),
            shard_size=byte_count(shard_size),
            seed=seed,
            validation=validation,
            sequence_length=sequence_length,
            max_tokens=None if max_tokens is None else token_count(max_tokens),
            weights=pairs("--weight", weights, str, float),
            max_epochs=max_epochs,
            upsample=pairs("--upsample", comma_separated(upsample), int, int),
            columns=added_columns(comma_separated(columns)),
        )
        options.require_tokenizer_if_needed(tokenizer)
        if eos_token is not None and tokenizer is None:
            raise UsageError("--eos-token needs --tokenizer.")
        require("pyspark", "local")
        from redpajama_spark.export.from_lake import destination_at, export_version, lake_language
        from redpajama_spark.lake.versions import find_version
        from redpajama_spark.models.tokenizer import load_tokenizer

        job = self._job(config, settings)
        version = find_version(job.lake, text(release)).name
        spelled = partial(lake_language, job.lake)
        options = replace(
            options,
            languages=tuple(sorted(set(map(spelled, comma_separated(language))))),
            weights=pairs("--weight", weights, spelled, float),
        )
        destination = destination_at(str(out), options, job.lake, public, squash_history)
        loaded = None if tokenizer is None else load_tokenizer(str(tokenizer), eos_token)
        return results.ExportResult(
            export_version(job, version, comma_separated(snapshot), options, destination, loaded)
        )

    @command
    def import_published(
        self,
        *,
        input: Annotated[
            o.Locations, Help("The folder that holds documents/, or a path inside documents/.")
        ],
        limit: o.Limit = None,
        snapshot: o.NewSnapshot = None,
        config: o.Config = None,
        settings: o.Settings = None,
        dry_run: o.DryRun = False,
    ) -> results.ImportResult:
        """Take in RedPajama-V2's published documents, signals, signatures and duplicates."""
        from redpajama_spark.redpajama_v2.files import find_shards
        from redpajama_spark.redpajama_v2.importing import import_shards, plan_import

        job = self._job(config, settings, snapshot=snapshot)
        shards = find_shards(many(input), job.settings.crawl)[:limit]
        if dry_run:
            plans = plan_import(job, shards)
            pending = {plan.snapshot: plan.files for plan in plans if plan.files}
            changed = {uri: why for plan in plans for uri, why in plan.changed.items()}
            return results.ImportResult({"pending": pending, "unread": changed})
        outcome = import_shards(job, shards)
        result = results.ImportResult(
            {
                "lake": job.lake.location,
                **{key: outcome.counts[key] for key in ("done", "failed", "documents", "rejected")},
                "snapshots": {name: s.documents for name, s in job.lake.state.snapshots.items()},
                "unread": outcome.unread,
            }
        )
        _require_all_read(result)
        return result

    @command
    def models(
        self,
        names: Annotated[
            o.Locations | None, Help("Models or lists. Unset: all that the settings use.")
        ] = None,
        *,
        config: o.Config = None,
        settings: o.Settings = None,
        dry_run: o.DryRun = False,
    ) -> results.Models:
        """Download the models and lists that the settings use, and show where they are."""
        from redpajama_spark.report.models import describe_models

        job = self._job(config, settings, needs_lake=False)
        result = results.Models(describe_models(job.settings, many(names), download=not dry_run))
        if problems := [
            row["remedy"] for row in result.models if row["required"] and row["remedy"]
        ]:
            raise RedPajamaError("\n".join(problems), result=result)
        return result

    @command
    def doctor(
        self,
        *,
        input: o.Input = None,
        where: o.Where = None,
        site: o.Site = None,
        text_field: o.TextField = None,
        html_field: o.HtmlField = None,
        url_field: o.UrlField = None,
        date_field: o.DateField = None,
        id_field: o.IdField = None,
        limit: o.Limit = None,
        seed: o.LimitSeed = None,
        retry: o.Retry = None,
        recompute: o.Recompute = False,
        scope: o.Scope = None,
        audit: o.Unused = False,
        recipe: o.Recipe = None,
        snapshot: o.RunSnapshot = None,
        config: o.Config = None,
        settings: o.Settings = None,
        dry_run: o.Unused = False,
    ) -> results.Diagnosis:
        """Try, on the driver and on executors, all that `run` will need. Leaves nothing behind."""
        from redpajama_spark.doctor.run import diagnose

        def job(lake: Lake, needs_lake: bool) -> "Job":
            flags: dict[str, Any] = {"scope": scope, "recompute": recompute}
            opened = lake._job(config, settings, recipe, snapshot, needs_lake=needs_lake, **flags)
            return _computing(opened)

        fields = text_field, html_field, url_field, date_field, id_field
        inputs = inputs_of(input, where, site, fields, limit, seed, retry)
        checks = diagnose(
            lambda: job(self, True), lambda: job(Lake(spark=self._spark), False), inputs
        )
        is_ok = all(check.status != "failed" for check in checks)
        result = results.Diagnosis({"ok": is_ok, "checks": list(map(asdict, checks))})
        if not is_ok:
            raise RedPajamaError(result.failures(), result=result)
        return result

    @command
    def estimate(
        self,
        *,
        input: o.Input = None,
        where: o.Where = None,
        site: o.Site = None,
        text_field: o.TextField = None,
        html_field: o.HtmlField = None,
        url_field: o.UrlField = None,
        date_field: o.DateField = None,
        id_field: o.IdField = None,
        cores: Annotated[
            int | None, Field(ge=1, le=10**6), Help("Cores of the cluster. Unset: this machine.")
        ] = None,
        price: Annotated[
            float | None, Field(ge=0, allow_inf_nan=False), Help("The price of a core-hour.")
        ] = None,
        sample_files: Annotated[
            int | None, Field(ge=1), Help("Files to process. Unset: a tenth, but 4 at most.")
        ] = None,
        limit: Annotated[int | None, Field(ge=1), Help("Estimate for this many files.")] = None,
        seed: Annotated[int, Help("Chooses the sample.")] = 0,
        recipe: o.Recipe = None,
        snapshot: o.NewSnapshot = None,
        config: o.Config = None,
        settings: o.Settings = None,
    ) -> results.Estimate:
        """Predict time, storage and cost, from a run on a few of the files. No table changes."""
        from redpajama_spark.estimate.run import estimate

        if not many(input):
            raise UsageError("estimate needs --input: a file, folder, glob, listing or crawl id.")
        job = self._job(config, settings, recipe, snapshot, needs_lake=False)
        fields = text_field, html_field, url_field, date_field, id_field
        inputs = replace(inputs_of(input, where, site, fields, limit), seed=seed)
        return results.Estimate(estimate(_computing(job), inputs, sample_files, cores, price))

    def train(self, kind: str, **options: Any) -> results.TrainedModel | results.Cutoffs:
        """Call `train_classifier`, `train_dsir` or `train_cutoffs`, as `train KIND` does."""
        if not hasattr(self, f"train_{kind}"):
            raise UsageError(f"`train` fits a classifier, dsir or cutoffs, and not '{kind}'.")
        result: results.TrainedModel | results.Cutoffs = getattr(self, f"train_{kind}")(**options)
        return result

    @command
    def train_classifier(
        self,
        *,
        reference: o.OptionalReference = None,
        from_: Annotated[
            str | None, Help("Imitate this column, on the documents that have it.", "COLUMN")
        ] = None,
        name: o.ScoreName = "reference",
        out: o.ModelFile = None,
        language: o.TrainLanguage = None,
        texts: o.Texts = 75_000,
        seed: o.TrainSeed = 0,
        snapshot: o.TrainSnapshot = None,
        config: o.Config = None,
        settings: o.Settings = None,
    ) -> results.TrainedModel:
        """Train fastText to tell reference texts from the lake's, or to imitate a costly score."""
        from redpajama_spark.train.run import Sampling, train_from_column, train_scorer

        if (reference is None) == (from_ is None):
            raise UsageError("Give either --reference, texts that you want, or --from, a column.")
        job, file = self._job(config, settings, snapshot=snapshot), str(out or f"{name}.model.bin")
        sampling = Sampling(texts, seed, _language_codes(language))
        if from_ is not None:
            return results.DistilledModel(train_from_column(job, from_, name, file, sampling))
        return results.TrainedModel(
            train_scorer(job, "classifiers", name, many(reference), file, sampling)
        )

    @command
    def train_dsir(
        self,
        *,
        reference: o.Reference,
        name: o.ScoreName = "reference",
        out: o.ModelFile = None,
        language: o.TrainLanguage = None,
        texts: o.Texts = 75_000,
        seed: o.TrainSeed = 0,
        snapshot: o.TrainSnapshot = None,
        config: o.Config = None,
        settings: o.Settings = None,
    ) -> results.TrainedModel:
        """Count the word features of reference texts and of the lake's."""
        from redpajama_spark.train.run import Sampling, train_scorer

        job, file = self._job(config, settings, snapshot=snapshot), str(out or f"{name}.dsir.json")
        sampling = Sampling(texts, seed, _language_codes(language))
        return results.TrainedModel(
            train_scorer(job, "dsir", name, many(reference), file, sampling)
        )

    @command
    def train_cutoffs(
        self,
        *,
        language: o.TrainLanguage = None,
        head: Annotated[float, Help("The percentile at which the head ends.", "N")] = 30,
        middle: Annotated[float, Help("The percentile at which the middle ends.", "N")] = 60,
        texts: o.Texts = 10_000,
        seed: o.TrainSeed = 0,
        snapshot: o.TrainSnapshot = None,
        config: o.Config = None,
        settings: o.Settings = None,
    ) -> results.Cutoffs:
        """Find the perplexities that divide the lake into head, middle and tail."""
        from redpajama_spark.train.run import Sampling, train_cutoffs

        if not 0 <= head <= middle <= 100:
            raise UsageError(
                f"--head is {head} and --middle is {middle}: give 0 ≤ head ≤ middle ≤ 100."
            )
        job = self._job(config, settings, snapshot=snapshot)
        sampling = Sampling(texts, seed, _language_codes(language))
        return results.Cutoffs(train_cutoffs(job, sampling, (head, middle)))

    def _job(
        self,
        config: o.Config,
        settings: o.Settings,
        recipe: o.Recipe = None,
        snapshot: str | None = None,
        *,
        scope: str | None = None,
        recompute: bool = False,
        needs_lake: bool = True,
    ) -> "Job":
        """Open the lake afresh, since another process may have written to it."""
        from redpajama_spark.job.display import progress_display
        from redpajama_spark.job.job import open_job

        # An unused path stands for a lake with no stored settings. Opening it creates nothing.
        nowhere = os.path.join(tempfile.gettempdir(), uuid.uuid4().hex)
        location = self.location if needs_lake or self._location else nowhere
        assignments = [settings] if isinstance(settings, Mapping) else many(settings)
        job = open_job(
            location,
            self._work_dir,
            text(config),
            [*assignments, {"dedup.scope": scope} if scope else {}],
            recipe if isinstance(recipe, Mapping) else text(recipe),
            self._spark,
        )
        display = progress_display() if self._shows_progress else job.display
        return replace(job, snapshot=snapshot, recompute=recompute, display=display)


def _tokens(job: "Job", tokenizer: str, release: str | None) -> dict[str, Any]:
    from redpajama_spark.models.tokenizer import load_tokenizer
    from redpajama_spark.report.queries import open_queries
    from redpajama_spark.report.tokens import estimate_tokens

    with open_queries(job, release) as queries:
        return estimate_tokens(queries, load_tokenizer(tokenizer, only_counts=True))


def _computing(job: "Job") -> "Job":
    """Let the job run the functions that its lake remembers. No command that only looks may."""
    return replace(job, is_computing=lambda setting: True)


def _run_stages(
    job: "Job",
    stages: Sequence[str],
    dry_run: bool,
    inputs: "Inputs | None" = None,
    audit: bool = False,
) -> results.RunResult:
    from redpajama_spark.dedup.run import audit_lake
    from redpajama_spark.inputs.selection import totals
    from redpajama_spark.pipeline import NO_INPUTS, pending_work, run_stages
    from redpajama_spark.report.funnel import funnel

    # Another stage loads only the scores that it is given itself, to check a recipe against them.
    job = (
        _computing(job) if "annotate" in stages else replace(job, is_computing=job.overrides.names)
    )
    if dry_run:
        pending = {"pending": pending_work(job, stages, inputs or NO_INPUTS)}
        if inputs and inputs.uses_index:
            chosen = totals(source.selection for source in inputs.resolve(job))
            return results.RunResult({**pending, "selection": chosen})
        return results.RunResult(pending)
    outcome = run_stages(job, stages, inputs or NO_INPUTS)
    result = results.RunResult(funnel(job.lake, job.snapshots) | vars(outcome))
    if not any(result.work.values()) and not result.unread:
        _log.info("Nothing is new.")
    elif result.records and not result.documents:
        _log.warning("The lake holds no document; the funnel says why.")
    elif result.built_from and not result.kept:
        _log.warning("The recipe keeps no document; the funnel says why.")
    if audit:
        result.audit = audit_lake(job)
    _require_all_read(result)
    return result


def _require_all_read(result: results.RunResult | results.ImportResult) -> None:
    if result.unread:
        raise RedPajamaError("\n".join(describe_unread(result.unread)), result=result)


def _language_codes(given: o.Names | None) -> list[str]:
    return " ".join(comma_separated(given)).split()
