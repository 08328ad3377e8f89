"""RedPajama-V2's published layout: four files for each shard, which match row for row."""

import pyarrow.parquet as pq

from redpajama_spark.engine.tasks import Batches
from redpajama_spark.export.files import Shard
from redpajama_spark.export.formats.json_lines import json_lines
from redpajama_spark.export.formats.registry import Format, Layout
from redpajama_spark.redpajama_v2.exporting import NO_DUPLICATES, listings, published_records
from redpajama_spark.redpajama_v2.layout import MINHASH_SCHEMA, PATHS


def _write(chunks: Batches, shard: Shard) -> None:
    paths = {kind: path.format(key=shard.stem) for kind, path in PATHS.items()}
    with (
        json_lines(shard, paths["documents"]) as write_documents,
        json_lines(shard, paths["quality_signals"]) as write_signals,
        shard.create(paths["minhash"]) as stream,
        pq.ParquetWriter(stream, MINHASH_SCHEMA, use_dictionary=["shard_id"]) as parquet,
    ):
        for documents, signals, bands in published_records(chunks, shard.stem, shard.word_lists):
            write_documents(documents)
            write_signals(signals)
            parquet.write_table(bands)
    with shard.create(paths["duplicates"]) as stream:
        pq.write_table(NO_DUPLICATES, stream)


_LAYOUT = Layout("{published_snapshot}/#/{language}_{bucket}", digits=4)
REDPAJAMA_V2 = Format(_write, _LAYOUT, needs_published_columns=True, index_files=listings)
