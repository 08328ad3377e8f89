"""This project's fastText inference against the library's: speed, agreement and memory.

`python -m benchmarks.classifier`, on Linux. The texts are the benchmark crawl's WET pages. The
classifier has DCLM's settings: 100 dimensions, word bigrams and 2 million buckets. It is trained on
half of the pages, and on made-up words that bring its file to 1 GB.
"""

import multiprocessing
import random
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import psutil
import pyarrow as pa

from benchmarks.labels import crawl_files, read_records
from redpajama_spark.config.models import LanguageSettings
from redpajama_spark.models.fasttext.classifier import Classifier
from redpajama_spark.models.fasttext.layout import contents_of
from redpajama_spark.models.fasttext.warm_up import classify_sample
from redpajama_spark.models.language import LanguageIdentifier
from redpajama_spark.models.store import ModelStore
from redpajama_spark.scores.classifiers import as_one_line, classify

LABEL = "__label__hq"
WORDS, BUCKETS, DIM = 500_000, 2_000_000, 100
WORKERS, ROUNDS, BATCH = 4, 5, 256


class Comparison(NamedTuple):
    library_ms: float
    """CPU time for a page, in the best round."""
    own_ms: float
    largest_difference: float

    @property
    def ratio(self) -> float:
        return self.library_ms / self.own_ms


def wet_texts() -> list[str]:
    return [body.decode() for file in crawl_files("wet") for _, body, _ in read_records(file)]


@contextmanager
def trained_classifier(texts: list[str]) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.bin")
        _train(texts[::2], path)
        yield path


def _train(texts: list[str], path: Path) -> None:
    import fasttext

    rng = random.Random(0)
    missing = WORDS - len({word for text in texts for word in text.split()})
    made_up = [f"{rng.getrandbits(40):x}" for _ in range(missing)]
    lines = [f"{LABEL if ' the ' in text else '__label__cc'} {as_one_line(text)}" for text in texts]
    lines += [f"__label__cc {' '.join(made_up[at : at + 5000])}" for at in range(0, missing, 5000)]
    rng.shuffle(lines)
    path.write_text("\n".join([*lines, ""]), encoding="utf-8")
    model = fasttext.train_supervised(
        str(path), dim=DIM, wordNgrams=2, bucket=BUCKETS, lr=1.0, epoch=3, thread=1, verbose=0
    )
    model.save_model(str(path))


def _compare(pages: int, library: Callable[..., Any], own: Callable[..., Any]) -> Comparison:
    """Each side takes a range of pages, and returns a number for each."""
    batches = [range(first, min(first + BATCH, pages)) for first in range(0, pages, BATCH)]
    best, results = [float("inf")] * 2, [[], []]
    for _ in range(ROUNDS):
        for side, score in enumerate((library, own)):
            started = time.process_time()
            results[side] = [value for batch in batches for value in score(batch)]
            best[side] = min(best[side], (time.process_time() - started) / pages * 1e3)
    pairs = zip(*results, strict=True)
    return Comparison(*best, max(abs(a - b) for a, b in pairs if b is not None))


def classifier_speed(path: Path, texts: list[str]) -> Comparison:
    """The library is timed on lines that are prepared already. Our side prepares its own."""
    import fasttext

    library, own = fasttext.load_model(str(path)), Classifier(contents_of(path), path.name)
    lines, column = [as_one_line(text) for text in texts], pa.array(texts)

    def with_library(rows: range) -> list[float]:
        found = zip(*library.predict(lines[rows.start : rows.stop], k=-1), strict=True)
        return [float(chances[labels.index(LABEL)]) for labels, chances in found]

    return _compare(
        len(texts), with_library, lambda rows: classify(own, column[rows.start : rows.stop], LABEL)
    )


def language_speed(texts: list[str]) -> tuple[Comparison, int]:
    """Time `identify` whole, with each side's predictions. Also count the labels that differ."""
    import fasttext

    settings = LanguageSettings()
    file = ModelStore().require(settings.model)
    model = fasttext.load_model(str(file.local_path()))

    class WithLibrary(LanguageIdentifier):
        def _predict(self, lines: list[str]) -> tuple[list[str], list[float]]:
            labels, scores = model.predict([line.replace("\n", " ") for line in lines])
            languages = [top[0].removeprefix("__label__") for top in labels]
            return languages, [float(top[0]) for top in scores]

    library, own = WithLibrary(file, settings), LanguageIdentifier(file, settings)
    comparison = _compare(
        len(texts),
        lambda rows: library.identify(texts[rows.start : rows.stop])[2],
        lambda rows: own.identify(texts[rows.start : rows.stop])[2],
    )
    pairs = zip(library.identify(texts)[1], own.identify(texts)[1], strict=True)
    return comparison, sum(a != b for a, b in pairs)


def _work(path: Path, texts: list[str], step: Any) -> None:
    column = pa.array(texts)
    classify_sample()
    step.wait()
    step.wait()
    contents = contents_of(path)
    model = Classifier(contents, path.name)
    for first in range(0, len(column), BATCH):
        classify(model, column[first : first + BATCH], LABEL)
    # A long run reads every row sooner or later.
    contents[::4096]
    step.wait()
    step.wait()


def memory_ratio(path: Path, texts: list[str]) -> float:
    """Return what the model adds to the summed PSS of four workers, over the size of its file."""
    context = multiprocessing.get_context("spawn")
    step = context.Barrier(WORKERS + 1, timeout=300)
    workers = [context.Process(target=_work, args=(path, texts, step)) for _ in range(WORKERS)]
    for worker in workers:
        worker.start()
    sizes = []
    for _ in ("without the model", "with it"):
        step.wait()
        sizes.append(sum(psutil.Process(each.pid).memory_full_info().pss for each in workers))
        step.wait()
    for worker in workers:
        worker.join()
    return (sizes[1] - sizes[0]) / path.stat().st_size


def _describe(found: Comparison) -> str:
    return (
        f"{found.ratio:.1f} times the library's speed ({found.own_ms:.3f} ms a page against "
        f"{found.library_ms:.3f}), largest difference {found.largest_difference:.1g}"
    )


def main() -> None:
    texts = wet_texts()
    language, differing = language_speed(texts)
    print(f"Language    {_describe(language)}, {differing} of {len(texts):,} labels differ")
    with trained_classifier(texts) as path:
        # Memory comes first: pages that this process had mapped would lower the workers' share.
        ratio, gigabytes = memory_ratio(path, texts), path.stat().st_size / 1e9
        print(f"Memory      {WORKERS} workers take {ratio:.2f} times a file of {gigabytes:.2f} GB")
        print(f"Classifier  {_describe(classifier_speed(path, texts))}")


if __name__ == "__main__":
    main()
