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
from redpajama_spark.engine.session import task_slots
from redpajama_spark.engine.tasks import Rows
from redpajama_spark.recipes.columns import joined
from redpajama_spark.recipes.sections import ParagraphDedup

CHUNK_WORDS = 1 << 21
BUCKET_WORDS = 1 << 23
_TASK_WORDS = 1 << 25
# A small lake is spread over the cores too. This must not follow their number: it decides results.
_LEAST_BUCKETS = 16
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
    numbered, words = _numbered(pages)
    numbered = keep(numbered, "numbered")
    buckets = min(max(math.ceil(words / BUCKET_WORDS), _LEAST_BUCKETS), MAX_BUCKETS)
    tasks = max(math.ceil(words / _TASK_WORDS), task_slots(pages.sparkSession))
    worker = ParagraphWorker(settings.min_words, settings.ngram, settings.threshold, buckets)

    hashed = numbered.join(hashes, "id").drop("page")
    sent = Rows(_in_tasks(hashed, tasks, "chunk", "id"), worker.send).to_frame(MESSAGES)
    replies = Rows(_in_tasks(sent, tasks, "bucket", "chunk"), worker.answer).to_frame(MESSAGES)
    both = hashed.unionByName(replies, allowMissingColumns=True)
    cuts = keep(Rows(_in_tasks(both, tasks, "chunk", "id"), worker.cut).to_frame(CUTS), "cuts")
    return _with_holders_named(cuts, numbered)


def _numbered(pages: DataFrame) -> tuple[DataFrame, int]:
    """Give each page its `chunk` and its number, `page`. Also return about their words."""
    # The floor keeps a chunk's pages within PLACE_BITS, and punctuation makes tokens too.
    size = f"greatest(words, doc_chars div 8, {max(CHUNK_WORDS >> PLACE_BITS, 1)}) AS size"
    sized = pages.selectExpr("id", "kept_lines", size, f"{_RANGE} AS part")
    totals = sorted(sized.groupBy("part").sum("size").collect())
    starts = list(itertools.accumulate((total for _, total in totals), initial=0))
    table = [(part, start) for (part, _), start in zip(totals, starts, strict=False)]
    before = "start + sum(size) OVER (PARTITION BY part ORDER BY id) - size"
    chunked = joined(sized, table, "part string, start long").selectExpr(
        "id", "kept_lines", f"({before}) div {CHUNK_WORDS} AS chunk"
    )
    place = "row_number() OVER (PARTITION BY chunk ORDER BY id) - 1"
    return chunked.selectExpr("*", f"shiftleft(chunk, {PLACE_BITS}) + {place} AS page"), starts[-1]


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
