"""The views that `sql` reads, as DuckDB queries on a folder lake."""

import logging
import os
from collections.abc import Collection, Sequence

import pyarrow as pa
import pyarrow.parquet as pq

from redpajama_spark.engine.tasks import Batches, Rows
from redpajama_spark.lake import duck as d
from redpajama_spark.lake.duck import Duck
from redpajama_spark.lake.schemas import (
    CORPUS,
    DECISIONS,
    DOCUMENTS,
    DUPLICATES,
    RELEASE_COPIES,
    RELEASE_DECISIONS,
    RELEASES,
    SIGNALS,
    SPLICES,
)
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.lake.versions import Version, edited_text
from redpajama_spark.lake.views import CLUSTER_COLUMNS, page_columns, shown_scores
from redpajama_spark.report.views import spark_views
from redpajama_spark.urls import site_of

Ids = Collection[str] | None


class DuckViews:
    """Each method returns a subquery. `ids` narrows it to a few documents, and so to few files."""

    def __init__(
        self, duck: Duck, lake: LakeStore, snapshots: Sequence[str], version: Version | None
    ) -> None:
        self.duck, self._lake, self._snapshots, self._version = duck, lake, snapshots, version
        self._functions: set[str] = set()

    def view(self, name: str, columns: Collection[str] | None, ids: Ids = None) -> str:
        """`columns` are those that the query may read, or None for all."""
        if name == "signals":
            return self._signals(columns, ids)
        if name == "decisions":
            return self.decisions(ids)
        if name == "corpus":
            return self._corpus(ids)
        return self.duck.scan(name, self._snapshots, ids=ids)

    def decisions(self, ids: Ids = None) -> str:
        version = self._built()
        stored = [name for name in self._held() if version.has_decisions([name])]
        older = [name for name in self._held() if name not in stored]
        parts = (
            [self._recomputed_decisions(older)]
            if older or DECISIONS.name not in version.build.versions
            else []
        )
        if DECISIONS.name in version.build.versions:
            table = RELEASE_DECISIONS if version.release else DECISIONS
            at = None if version.release else version.build.versions[DECISIONS.name]
            parts.append(self.duck.scan(table.name, stored, at, ids, version.release))
        columns = ", ".join(DECISIONS.schema.names)
        return "(" + " UNION ALL ".join(f"SELECT {columns} FROM {part}" for part in parts) + ")"

    def members(self, ids: Ids = None) -> str:
        """The kept documents, with their edits."""
        version = self._built()
        if version.release:
            return self.duck.scan(RELEASES.name, self._held(), None, ids, version.release)
        return self.duck.scan(CORPUS.name, self._held(), version.corpus_version, ids)

    def _signals(self, columns: Collection[str] | None, ids: Ids) -> str:
        def wanted(names: Collection[str]) -> list[str]:
            return [name for name in names if columns is None or name in columns]

        def joined(table: str) -> str:
            scan = self.duck.scan(table, self._snapshots, ids=ids)
            return f"LEFT JOIN {scan} {d.name(table)} USING (id, snapshot, language)"

        selected, joins = ["signals.*"], []
        added = {
            **shown_scores(self._lake),
            DUPLICATES.name: CLUSTER_COLUMNS,
            DOCUMENTS.name: page_columns(self._lake),
        }
        for table, held in added.items():
            joins += [joined(table)] if wanted(held) else []
            for name in wanted(held):
                value = f"{d.name(table)}.{d.name(name)}"
                selected.append(
                    f"coalesce({value}, 1) AS {name}" if name == "cluster_size" else value
                )
        if wanted(["site"]):
            self._add_function("site_of", _sites, ["VARCHAR"])
            selected.append("site_of(signals.domain) AS site")
        signals = self.duck.scan(SIGNALS.name, self._snapshots, ids=ids)
        return f"(SELECT {', '.join(selected)} FROM {signals} signals {' '.join(joins)})"

    def _corpus(self, ids: Ids) -> str:
        version = self._built()
        if not version.release:
            return self.members(ids)
        if self._lake.state.releases[version.release].materialized:
            copies = self.duck.scan(RELEASE_COPIES.name, self._held(), None, ids, version.release)
            return f"(SELECT * EXCLUDE (release) FROM {copies})"
        self._add_function("edited_text", _edited, ["VARCHAR", "VARCHAR", d.sql_type(SPLICES)])
        documents = self.duck.scan(DOCUMENTS.name, self._held(), ids=ids)
        columns = ", ".join(CORPUS.schema.names)
        return f"""(
            SELECT {columns.replace("text_bytes", "strlen(text)::INTEGER AS text_bytes")} FROM (
                SELECT id, url, cluster_size, kept_lines, splices, snapshot, language,
                    CASE WHEN kept_lines IS NULL AND splices IS NULL THEN pages.text
                        ELSE edited_text(pages.text, kept_lines, splices) END AS text
                FROM {self.members(ids)} JOIN {documents} pages USING (id, snapshot, language)
            ))"""

    def _recomputed_decisions(self, snapshots: Sequence[str]) -> str:
        from redpajama_spark.recipes.decide import recipe_semantics

        path = os.path.join(self.duck.folder, "decisions.parquet")
        if not os.path.exists(path):
            logging.getLogger(__name__).info(
                "An earlier release built %s and stored no decisions, so Spark works them out. A "
                "snapshot gets them when its recipe or its documents next change.",
                ", ".join(snapshots),
            )
            with recipe_semantics(self._lake.spark):
                frame = spark_views(self._lake, snapshots, self._version)["decisions"]()
                parts = Rows(frame).consume(_packed)
            with pq.ParquetWriter(path, DECISIONS.schema) as writer:
                for part in parts:
                    writer.write_table(pa.ipc.open_stream(part).read_all())
        return f"(SELECT * FROM read_parquet({d.literal(path)}))"

    def _built(self) -> Version:
        assert self._version, "The caller has checked that there is a corpus."
        return self._version

    def _held(self) -> list[str]:
        return [name for name in self._snapshots if name in self._built().build.decided_by]

    def _add_function(self, name: str, function: object, parameters: list[str]) -> None:
        if name not in self._functions:
            self._functions.add(name)
            self.duck.connection.create_function(
                name, function, parameters, "VARCHAR", type="arrow", null_handling="special"
            )


def _sites(domains: pa.ChunkedArray) -> pa.Array:
    return pa.array(list(map(site_of, domains.to_pylist())), pa.string())


def _edited(
    text: pa.ChunkedArray, kept_lines: pa.ChunkedArray, splices: pa.ChunkedArray
) -> pa.Array:
    return edited_text(*(column.combine_chunks() for column in (text, kept_lines, splices)))


def _packed(batches: Batches) -> list[bytes]:
    """Compress a partition's decisions to a few bytes each, for the driver."""
    sink, options = pa.BufferOutputStream(), pa.ipc.IpcWriteOptions(compression="zstd")
    with pa.ipc.new_stream(sink, DECISIONS.schema, options=options) as writer:
        for batch in batches:
            writer.write_table(pa.Table.from_batches([batch]).cast(DECISIONS.schema))
    return [sink.getvalue().to_pybytes()]
