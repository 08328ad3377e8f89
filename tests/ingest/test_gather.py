import random
from collections import Counter

import pyarrow as pa
import pytest

from benchmarks.cluster import language_mix
from redpajama_spark.ingest import gather
from redpajama_spark.lake import staging
from redpajama_spark.lake.staging import Piece, StagedSource, read_pieces, source_writer

SCHEMA = pa.schema({"id": pa.string(), "language": pa.string(), "text": pa.string()})


def new_source(number, **fields):
    name = f"{number:04}"
    return StagedSource(source=name, id_prefix=name, uri="", kind="wet", size=None, **fields)


@pytest.mark.parametrize("seed", range(10))
def test_every_staged_row_is_gathered_once_by_language_and_in_order(tmp_path, monkeypatch, seed):
    draw, rows = random.Random(seed), []
    for module, names in (
        (staging, ("_STREAM_BYTES", "_SPOOL_BYTES", "_LARGEST_PIECE", "_RARE_BYTES")),
        (gather, ("_FILE_BYTES", "_SHARED_BYTES")),
    ):
        for name in names:
            monkeypatch.setattr(module, name, draw.choice([500, 5000, 50_000, 1 << 30]))
    sources = [new_source(number) for number in draw.sample(range(100), 6)]
    for source in sources:
        with source_writer(str(tmp_path), source) as writer:
            for _ in range(draw.randrange(6)):
                some = [
                    {"id": f"{source.id_prefix}{len(rows) + n:06}", "language": language}
                    | {"text": draw.randbytes(50).hex()}
                    for n, language in enumerate(draw.choices("aaaaabbcdef", k=draw.randrange(40)))
                ]
                writer.add_documents(pa.RecordBatch.from_pylist(some, SCHEMA))
                rows += some

    found = []
    for task in gather.plan_writes(sources)["documents"]:
        own = [row for b in read_pieces(str(tmp_path), task, SCHEMA) for row in b.to_pylist()]
        assert own == sorted(own, key=lambda row: (row["language"], row["id"]))
        found += own
    assert sorted(found, key=str) == sorted(rows, key=str)


def test_a_batch_of_the_crawl_takes_few_requests_and_has_no_task_far_above_the_rest():
    sources, sizes = [], {code: int(80e6 * share) for code, share in language_mix().items()}
    pieces = [p for p, _ in staging.laid_out([Piece(c, 0, n // 2, n) for c, n in sizes.items()], 0)]
    for number in range(512):
        sources.append(
            new_source(number).model_copy(update={"file": f"{number:04}", "pieces": pieces})
        )

    tasks = gather.plan_writes(sources)["documents"]

    requests = [len(staging.requests_for(task)) for task in tasks]
    assert sum(requests) < len(sources) * len(sizes) / 2
    assert max(requests) <= 2 * len(sources)
    assert gather.cost(tasks[0]) < 1.5 * gather.cost(tasks[len(tasks) // 2])
    files = Counter(language for task in tasks for language in {p.language for _, p in task})
    assert all(files[code] == 1 for code, size in sizes.items() if size * len(sources) < 250e6)
