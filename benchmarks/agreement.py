"""Measure how often the presets agree with datatrove's filters, and what `default` keeps.

    python -m benchmarks.agreement

The texts are the benchmark crawl's pages, as this project extracts them and as WET files hold
them. A page's language is the one in its WET header. datatrove's decisions are cached.
"""

import hashlib
import json
import subprocess
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame
from warcio.archiveiterator import ArchiveIterator

from benchmarks.labels import crawl_files, load_pages
from benchmarks.peers.environments import as_jsonl, python_of
from redpajama_spark.config.language_codes import base_code
from redpajama_spark.engine.session import get_spark
from redpajama_spark.extract.pages import extract_text
from redpajama_spark.models.wordlists import WordLists
from redpajama_spark.recipes.decide import judge, recipe_semantics
from redpajama_spark.recipes.load import load_recipe
from redpajama_spark.signals.measure import measure

TARGETS = {"gopher": 0.95, "c4": 0.95, "fineweb": 0.90}
EXTRACTED, WET = "extracted", "WET"
MIN_PAGES_PER_LANGUAGE = 9
Page = dict[str, str]


def read_pages() -> list[Page]:
    """Return every page's extracted text, and its WET text."""
    languages, pages = {}, []
    for path in crawl_files("wet"):
        with path.open("rb") as file:
            for record in ArchiveIterator(file):
                codes = record.rec_headers["WARC-Identified-Content-Language"] or "und"
                language = languages[record.rec_headers["WARC-Target-URI"]] = base_code(codes[:3])
                text = record.content_stream().read().decode().strip()
                pages.append({"kind": WET, "language": language, "text": text})
    for page in load_pages():
        if text := extract_text(page.html, page.content_type):
            language = languages.get(page.url, "und")
            pages.append({"kind": EXTRACTED, "language": language, "text": text})
    return pages


def datatrove_reasons(texts: Sequence[str]) -> list[dict[str, str | None]]:
    python = python_of("datatrove")
    script = Path(__file__).with_name("peers") / "datatrove_verdicts.py"
    version = hashlib.sha256(script.read_bytes()).hexdigest()[:8]
    cache = python.parents[1] / f"verdicts-{version}.json"
    known = json.loads(cache.read_text()) if cache.exists() else {}
    keys = [hashlib.sha256(text.encode()).hexdigest() for text in texts]
    if new := {key: text for key, text in zip(keys, texts, strict=True) if key not in known}:
        with as_jsonl(new.values()) as path:
            output = subprocess.run([python, script, path], check=True, stdout=subprocess.PIPE)
        known |= dict(zip(new, map(json.loads, output.stdout.splitlines()), strict=True))
        cache.write_text(json.dumps(known))
    return [known[key] for key in keys]


def signals_of(pages: Sequence[Page], folder: str) -> DataFrame:
    measured = measure(pa.array([page["text"] for page in pages]), WordLists(None, None))
    table = pa.Table.from_batches([measured])
    others = {
        "id": range(len(pages)),
        "language": [page["language"] for page in pages],
        # datatrove's quality filters do not look at the language, so ours must not drop for it.
        "language_score": [1.0] * len(pages),
    }
    for name, values in others.items():
        table = table.append_column(name, pa.array(values))
    pq.write_table(table, f"{folder}/signals.parquet")
    return get_spark().read.parquet(folder)


def our_reasons(signals: DataFrame, preset: str) -> dict[int, str | None]:
    with recipe_semantics(signals.sparkSession):
        return dict(judge(signals, load_recipe(preset)).select("id", "dropped_by").collect())


def print_agreement(label: str, pairs: Sequence[tuple[str | None, str | None]]) -> float:
    causes = Counter(
        f"only we drop: {ours}" if ours else f"only datatrove drops: {theirs}"
        for ours, theirs in pairs
        if bool(ours) != bool(theirs)
    )
    share = 1 - causes.total() / len(pairs)
    kept = [sum(reason is None for reason in side) for side in zip(*pairs, strict=True)]
    print(f"{label}: {share:.1%} of {len(pairs)} agree; we keep {kept[0]}, datatrove {kept[1]}")
    for cause, count in causes.most_common():
        print(f"  {count:4}  {cause}")
    return share


def print_pass_rates(pages: Sequence[Page], reasons: dict[int, str | None]) -> None:
    by_language: dict[str, Counter[str | None]] = {}
    for row, page in enumerate(pages):
        if page["kind"] == EXTRACTED:
            by_language.setdefault(page["language"], Counter())[reasons[row]] += 1
    for language, counts in sorted(by_language.items(), key=lambda item: -item[1].total()):
        if (total := counts.total()) >= MIN_PAGES_PER_LANGUAGE:
            kept = counts.pop(None, 0)
            print(
                f"default, {language}: keeps {kept} of {total} ({kept / total:.0%})", dict(counts)
            )


def main() -> None:
    pages = read_pages()
    english = [row for row, page in enumerate(pages) if page["language"] == "en"]
    verdicts = datatrove_reasons([pages[row]["text"] for row in english])
    theirs = dict(zip(english, verdicts, strict=True))
    missed = []
    with TemporaryDirectory() as folder:
        signals = signals_of(pages, folder)
        for preset, target in TARGETS.items():
            ours = our_reasons(signals, preset)
            for kind in (EXTRACTED, WET):
                rows = (row for row in english if pages[row]["kind"] == kind)
                pairs = [(ours[row], theirs[row][preset]) for row in rows]
                if print_agreement(f"{preset}, {kind}", pairs) < target:
                    missed.append(f"{preset} on {kind} text is below {target:.0%}")
        print_pass_rates(pages, our_reasons(signals, "default"))
    if missed:
        raise SystemExit("; ".join(missed))


if __name__ == "__main__":
    main()
