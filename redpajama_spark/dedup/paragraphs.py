"""Find the paragraphs whose n-grams an earlier page, or an earlier line of the same page, has.

Pages go in the order of their ids, and are cut into chunks that depend on nothing else. Each chunk
sends its distinct n-grams to buckets, and learns which of them an earlier chunk has. A notice that
is on every page thus travels once for each chunk. docs/paragraphs.md has the costs.
"""

import itertools
import math
from collections.abc import Callable

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from redpajama_spark.dedup.paragraph_worker import (
    CUTS,
    MAX_BUCKETS,
    MESSAGES,
    PLACE_BITS,
    ParagraphWorker,
)
from redpajama_spark.engine.partitions import partition_keys
from redpajama_spark.engine.session import task_slots, temporary_conf
from redpajama_spark.engine.tasks import Rows
from redpajama_spark.recipes.columns import joined
from redpajama_spark.recipes.sections import ParagraphDedup

# Small chunks and buckets stay in the processor's cache. But each chunk sends each bucket a row, so
# both grow with the lake until a row has about _WORDS_IN_A_ROW, or a task's memory is used up.
CHUNK_WORDS = (1 << 17, 1 << 21)
_CHUNKS_IN_A_BUCKET, _WORDS_IN_A_ROW = 4, 512
_TASK_WORDS = 1 << 25
# The JVM takes longer to allocate large buffers than to fill them.
_SMALL_BATCHES = {"spark.sql.execution.arrow.maxBytesPerBatch": str(2 << 20)}
# Ids begin with a hash, so this many digits part the pages evenly.
_RANGE = "substr(id, 1, 3)"


def find_repeats(
    pages: DataFrame,
    hashes: DataFrame,
    settings: ParagraphDedup,
    keep: Callable[[DataFrame, str], DataFrame],
) -> DataFrame:
    """Return the new `kept_lines`, the `cut_paragraphs` and `is_dropped` of each page that changes.

    `pages` have `id`, `words`, `doc_chars` and `kept_lines`, and `hashes` their token hashes.
    `keep` computes a frame once, under a name.
    """
    placed, words = _with_words_before(pages)
    least, most = CHUNK_WORDS
    chunk = min(max(math.isqrt(words * _WORDS_IN_A_ROW // _CHUNKS_IN_A_BUCKET), least), most)
    buckets = min(words // (chunk * _CHUNKS_IN_A_BUCKET) + 1, MAX_BUCKETS)
    numbered = keep(_numbered(placed, chunk), "numbered")
    tasks = max(math.ceil(words / _TASK_WORDS), task_slots(pages.sparkSession))
    worker = ParagraphWorker(settings.min_words, settings.ngram, settings.threshold, buckets)

    hashed = numbered.join(hashes, "id").drop("page")
    sent = Rows(_in_tasks(hashed, tasks, "chunk", "id"), worker.send).to_frame(MESSAGES)
    replies = Rows(_in_tasks(sent, tasks, "bucket", "chunk"), worker.answer).to_frame(MESSAGES)
    both = hashed.unionByName(replies, allowMissingColumns=True)
    cuts = Rows(_in_tasks(both, tasks, "chunk", "id"), worker.cut).to_frame(CUTS)
    with temporary_conf(pages.sparkSession, _SMALL_BATCHES):
        cuts = keep(cuts, "cuts")
    return _with_holders_named(cuts, numbered)


def _with_words_before(pages: DataFrame) -> tuple[DataFrame, int]:
    """Add about how many words come `before` each page, and return how many there are in all."""
    # The floor keeps a chunk's pages within PLACE_BITS, and punctuation makes tokens too.
    size = f"greatest(words, doc_chars div 8, {max(CHUNK_WORDS[1] >> PLACE_BITS, 1)}) AS size"
    sized = pages.selectExpr("id", "kept_lines", size, f"{_RANGE} AS part")
    totals = sorted(sized.groupBy("part").sum("size").collect())
    starts = list(itertools.accumulate((total for _, total in totals), initial=0))
    table = [(part, start) for (part, _), start in zip(totals, starts, strict=False)]
    before = "start + sum(size) OVER (PARTITION BY part ORDER BY id) - size AS before"
    return joined(sized, table, "part string, start long").selectExpr("*", before), starts[-1]


def _numbered(placed: DataFrame, chunk_words: int) -> DataFrame:
    """Give each page its `chunk`, and its number as `page`."""
    chunked = placed.selectExpr("id", "kept_lines", f"before div {chunk_words} AS chunk")
    place = "row_number() OVER (PARTITION BY chunk ORDER BY id) - 1"
    return chunked.selectExpr("*", f"shiftleft(chunk, {PLACE_BITS}) + {place} AS page")


def _in_tasks(rows: DataFrame, tasks: int, group: str, order: str) -> DataFrame:
    """Deal out the groups, which are numbered from 0, in turn."""
    keys = F.expr(f"array({', '.join(map(str, partition_keys(tasks)))})")
    key = F.get(keys, (F.col(group) % tasks).cast("int"))
    return rows.repartition(tasks, key).sortWithinPartitions(group, order)


def _with_holders_named(cuts: DataFrame, numbered: DataFrame) -> DataFrame:
    """A page's id is looked up once for each chunk, so that no key is on a million rows."""
    lines = cuts.selectExpr("id", "chunk", "inline(arrays_zip(lines, holders))")
    names = numbered.selectExpr("page AS holders", "id AS kept_in")
    named = lines.select("chunk", "holders").distinct().join(names, "holders")
    listed = "sort_array(collect_list(struct(lines AS line, kept_in))) AS cut_paragraphs"
    paragraphs = lines.join(named, ["chunk", "holders"]).groupBy("id").agg(F.expr(listed))
    return cuts.selectExpr("id", "marks AS kept_lines", "is_dropped").join(paragraphs, "id")
