"""Measure how much main text `clean` and `default` keep, and what the signals for `clean` cost.

    python -m benchmarks.clean

The pages are those with a correct text on the sites that were set aside from all fitting.
"""

import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks import renderings
from benchmarks.labels import crawl_files, precision_and_recall, read_records
from benchmarks.line_examples import lines_of
from benchmarks.splits import all_pages, is_set_aside
from benchmarks.train_extractor import held_out_texts, make_examples
from redpajama_spark.config.dedup import MinHashSettings
from redpajama_spark.engine.session import get_spark
from redpajama_spark.models.wordlists import WordLists
from redpajama_spark.recipes.decide import judge, recipe_semantics
from redpajama_spark.recipes.load import load_recipe
from redpajama_spark.signals.line_score.model import line_scores, shipped_model
from redpajama_spark.signals.measure import measure
from redpajama_spark.signals.server_errors import server_errors
from redpajama_spark.signals.spam import spam_terms
from redpajama_spark.text.buffers import utf8_buffers
from redpajama_spark.text.editing import apply_edits
from redpajama_spark.text.layout import lay_out

INPUTS = {
    "WET, by Resiliparse": renderings.resiliparse_wet,
    "WET, as Common Crawl's": renderings.common_crawl_wet,
    "the correct text": lambda page: page.text,
}


def kept_texts(texts: Sequence[str], preset: str) -> list[str | None]:
    """Return what the preset leaves of each text, or None if it drops the text."""
    column = pa.array(texts)
    table = pa.Table.from_batches([measure(column, WordLists())])
    table = table.append_column("id", pa.array(range(len(texts))))
    table = table.append_column("language", pa.array(["und"] * len(texts)))
    spark = get_spark()
    with TemporaryDirectory() as folder, recipe_semantics(spark):
        pq.write_table(table, Path(folder, "signals.parquet"))
        judged = judge(spark.read.parquet(folder), load_recipe(preset))
        rows = judged.select("id", "dropped_by", "kept_lines", "splices").orderBy("id").toArrow()
    edits = (rows[name].combine_chunks() for name in ("kept_lines", "splices"))
    pairs = zip(
        apply_edits(column, *edits).to_pylist(), rows["dropped_by"].to_pylist(), strict=True
    )
    return [None if reason else text for text, reason in pairs]


def print_quality() -> None:
    examples = make_examples(all_pages())
    held = [example for example in examples if is_set_aside(example.page)]
    # The shipped extractor was trained on these sites too, so another is trained without them.
    extracted = zip(held, held_out_texts(examples, held), strict=True)
    pages, main_texts = zip(*((e.page, text) for e, text in extracted if e.page.text), strict=True)
    inputs = {name: list(map(rendering, pages)) for name, rendering in INPUTS.items()}
    print(f"{len(pages)} pages of {len({page.site for page in pages})} sites")
    for name, texts in (inputs | {"WARC": main_texts}).items():
        for preset in ("default", "clean"):
            kept = kept_texts(texts, preset)
            precision, recall = precision_and_recall(kept, [page.text for page in pages])
            print(
                f"{name:23} {preset:8} precision {precision:6.1%}  recall {recall:6.1%}  "
                f"drops {kept.count(None)} of {len(pages)}"
            )


def print_cost() -> None:
    texts = [body.decode() for path in crawl_files("wet")[:2] for _, body, _ in read_records(path)]
    column, lines = pa.array(texts), lines_of(texts)
    layout = lay_out(utf8_buffers(column))
    steps = {
        "all signals and MinHash": lambda: measure(column, WordLists(), MinHashSettings()),
        "line_main_score": lambda: line_scores(lines, shipped_model()),
        "doc_spam_terms": lambda: spam_terms(layout),
        "line_server_error": lambda: server_errors(lines.spans),
    }
    best = dict.fromkeys(steps, float("inf"))
    for _ in range(20):
        for name, step in steps.items():
            start = time.process_time()
            step()
            best[name] = min(best[name], time.process_time() - start)
    for name, seconds in best.items():
        print(f"{name:24} {1000 * seconds / len(texts):.3f} ms for a WET page")


if __name__ == "__main__":
    print_cost()
    print_quality()
