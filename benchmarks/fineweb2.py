"""Measure how often `fineweb-2` agrees with datatrove, and what many languages cost.

python -m benchmarks.fineweb2 agreement|languages
"""

import argparse
import json
import statistics
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import pyarrow as pa

from benchmarks.agreement import EXTRACTED, WET, print_agreement, read_pages
from benchmarks.cpu import measure as measure_command
from benchmarks.labels import DATA, read_records
from benchmarks.pages import ROUND, make_pages
from benchmarks.peers.environments import python_of
from benchmarks.pipeline import COMMAND
from redpajama_spark.models import fineweb2
from redpajama_spark.models.wordlists import WordLists
from redpajama_spark.recipes.load import load_recipe
from redpajama_spark.recipes.one_document import Document
from redpajama_spark.signals.measure import measure
from tests.models.tiny_models import train_fasttext

PUBLISHED = DATA / "recipes" / "fineweb-2-languages.jsonl.gz"
FIRST_FOUR, LEAST_PAGES, PASSES = ("de", "fr", "es", "it"), 5, 3


def our_reason(recipe, page):
    [row] = measure(pa.array([page["text"]]), WordLists(), language=page["language"]).to_pylist()
    document = Document(recipe, row | {"language": page["language"], "language_score": 1.0})
    return next((rule.name for rule in recipe.rules() if not document.verdict(rule)), None)


def agreement(folder):
    """Rules on the language are left out, as datatrove's filters have none."""
    pages = [page for page in read_pages() if page["language"] in fineweb2.languages()]
    counts = Counter(page["language"] for page in pages if page["kind"] == EXTRACTED)
    codes = [code for code, count in counts.most_common() if count >= LEAST_PAGES]
    pages = [page for page in pages if page["language"] in codes]
    (folder / "pages.jsonl").write_text("".join(json.dumps(page) + "\n" for page in pages))
    script = Path(__file__).with_name("peers") / "datatrove_fineweb2.py"
    command = [python_of("datatrove"), script, folder / "pages.jsonl", PUBLISHED]
    theirs = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()
    recipe = load_recipe("fineweb-2")
    pairs = [(our_reason(recipe, p), json.loads(t)) for p, t in zip(pages, theirs, strict=True)]
    groups = {code: [code] for code in codes} | {"beyond the four": set(codes) - {*FIRST_FOUR}}
    for name, members in groups.items():
        for kind in (EXTRACTED, WET):
            own = zip(pages, pairs, strict=True)
            chosen = [pair for p, pair in own if p["language"] in members and p["kind"] == kind]
            print_agreement(f"{name}, {kind}", chosen)


def languages(folder):
    """The same pages in 1 and in 150 languages. A small model goes by each page's first word."""
    codes = ["de", *sorted(set(filter(str.isalpha, fineweb2.languages())) - {"de"})][:150]
    model = train_fasttext(folder / "model.bin", {code: [f"is_{code}"] * 400 for code in codes})
    files = sorted(make_pages("wet", 15 * ROUND).iterdir())
    flags = ["--set", f"language.model={model}", "--set", "language.method=ccnet"]
    for count in (1, len(codes)):
        for file in files:
            rows = []
            for n, (_, text, _) in enumerate(read_records(file)):
                own = fineweb2.languages()[code := codes[n % count]]
                start = " ".join([f"is_{code}", *own.stop_words, *own.stop_strings])
                rows.append(json.dumps({"text": f"{start} {text.decode()}"}) + "\n")
            (folder / f"in-{count}-{file.name}.jsonl").write_text("".join(rows))
        lake = ["--lake", folder / f"lake-{count}", "--json"]
        source = ["--input", folder / f"in-{count}-*", "--recipe", "fineweb-2", *flags]
        run = measure_command([*COMMAND, "run", *source, *lake])
        builds = []
        for _ in range(PASSES):
            measure_command([*COMMAND, "build", "--recipe", "none", *lake])
            builds.append(measure_command([*COMMAND, "build", "--recipe", "fineweb-2", *lake]))
        result = json.loads(run.stdout)
        print(
            f"{len(result['languages'])} languages, {result['kept']:,} of {result['documents']:,} "
            f"kept: run {run.wall_seconds:.1f} s ({run.cpu_seconds:.1f} CPU s), build "
            f"{statistics.median(one.wall_seconds for one in builds):.1f} s "
            f"({statistics.median(one.cpu_seconds for one in builds):.1f} CPU s)"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["agreement", "languages"])
    with tempfile.TemporaryDirectory() as folder:
        globals()[parser.parse_args().what](Path(folder))


if __name__ == "__main__":
    main()
