"""What line dedup and language identification cost, and how well trained models separate texts.

`python -m benchmarks.models [FILES]`. Line dedup runs on one scope of FILES files. Each has 21,000
pages, like a real WET file. They are repeats of the benchmark crawl's pages, with a different mark
added to the lines of each repeat so that dedup does not remove them.
"""

import itertools
import resource
import string
import sys
import tempfile
import time
from collections.abc import Iterator

from benchmarks.labels import DATA, crawl_files, load_pages, read_records
from redpajama_spark.config.settings import Settings
from redpajama_spark.inputs.ccnet import ccnet_records
from redpajama_spark.inputs.records import Content
from redpajama_spark.inputs.resolve import Source
from redpajama_spark.models.language import LanguageIdentifier
from redpajama_spark.models.loading import fasttext_model
from redpajama_spark.models.store import ModelStore
from redpajama_spark.text.buffers import as_texts
from redpajama_spark.train.fitting import fit_classifier, fit_dsir
from redpajama_spark.train.sample import TextSample, reference_texts

PAGES_IN_A_FILE = 21_000
SETTINGS = Settings()


def language(texts: list[str]) -> list[str]:
    model = ModelStore().require(SETTINGS.language.model)
    classifier = fasttext_model(model)
    classifier.likeliest(as_texts(texts[:1]))
    started = time.process_time()
    _, labels, _ = LanguageIdentifier(model, SETTINGS.language).identify(texts)
    sampled = time.process_time()
    whole, _ = classifier.likeliest(as_texts(texts))
    ended = time.process_time()
    same = sum(top == f"__label__{label}" for top, label in zip(whole, labels, strict=True))
    print(f"Language, sampled     {(sampled - started) / len(texts) * 1e3:.3f} ms a page")
    print(f"Language, whole text  {(ended - sampled) / len(texts) * 1e3:.3f} ms a page")
    print(f"Same top label        {same:,} of {len(texts):,} pages")
    return labels


def line_dedup(texts: list[str], files: int) -> None:
    # The marks are letters, because CCNet treats all digits as equal.
    marks = map("".join, itertools.product(string.ascii_lowercase, repeat=3))

    def read(source: Source) -> Iterator[Content]:
        for first in range(0, PAGES_IN_A_FILE, len(texts)):
            ending = f" {next(marks)}\n"
            for position, text in enumerate(texts[: PAGES_IN_A_FILE - first], first):
                yield Content(position, text=text.replace("\n", ending))

    scope = [Source(str(number), "", None, "wet") for number in range(files)]
    next(ccnet_records(lambda _: iter([Content(0, text=texts[0])]), scope[:1], SETTINGS.ccnet))
    started = time.process_time()
    pages = sum(1 for _ in ccnet_records(read, scope, SETTINGS.ccnet))
    cost = (time.process_time() - started) / pages * 1e3
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (1e6 if sys.platform == "darwin" else 1e3)
    print(f"Line dedup            {cost:.2f} ms a page, {pages:,} pages, peak {megabytes:.0f} MB")


def training(name: str, reference: list[str], crawl: list[str]) -> None:
    scores = []
    for seed in range(3):
        samples = TextSample(reference, 75_000, seed), TextSample(crawl, 75_000, seed)
        with samples[0], samples[1], tempfile.TemporaryDirectory() as folder:
            out = f"{folder}/model"
            scores.append((fit_classifier(*samples, out, seed).auc, fit_dsir(*samples, out).auc))
    classifier, dsir = zip(*scores, strict=True)
    print(f"Held-out AUC, {len(reference)} {name}: classifier {classifier}, DSIR {dsir}")


def main() -> None:
    pages = {url: body.decode() for f in crawl_files("wet") for url, body, _ in read_records(f)}
    texts = list(pages.values())
    line_dedup(texts, int(sys.argv[1]) if sys.argv[1:] else 2)
    languages = language(texts)

    published = [str(DATA / "warc-samples" / "redpajama-v2" / "raw_content.jsonl.gz")]
    training(
        "published texts", list(reference_texts(published, SETTINGS.crawl, SETTINGS.limits)), texts
    )
    articles = {p.url: p.text for p in load_pages() if p.collection == "scrapinghub" and p.text}
    english = [url for url, code in zip(pages, languages, strict=True) if code == "en"]
    others = [pages[url] for url in english if url not in articles]
    training("news articles", list(articles.values()), others)


if __name__ == "__main__":
    main()
