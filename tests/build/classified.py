"""Pages of three topics and of any quality, and small classifiers that are trained to tell them."""

import random

from tests.export.samples import byte_tokenizer
from tests.models.tiny_models import sentences, train_fasttext
from tests.pipeline.helpers import prose, write_jsonl

TOPICS = {
    "health": "doctor patient medicine nurse fever",
    "games": "player puzzle console level chess",
    "politics": "election senate minister ballot treaty",
}
GOOD, BAD = "theory evidence measured explains therefore", "cheap click offer discount coupon"


def pages(count):
    """The URL has the topic, and the share of a page's telling words that are good."""
    draw = random.Random(0)
    for n in range(count):
        topic, quality = list(TOPICS)[n % 3], draw.random()
        words = prose(n, draw.randrange(200, 600)).split()
        for place in range(1, len(words), 5):
            kind = TOPICS[topic] if place % 2 else GOOD if draw.random() < quality else BAD
            words[place] = draw.choice(kind.split())
        yield f"https://{topic}.test/{n}/{quality:.3f}", " ".join(words)


def graded(folder, name, levels):
    """Return a model with a label for each level, from all bad words to all good."""
    last = len(levels) - 1
    mixes = {label: f"{GOOD} " * n + f"{BAD} " * (last - n) for n, label in enumerate(levels)}
    return train_fasttext(folder / name, {k: sentences(v, 300, words=8) for k, v in mixes.items()})


def dolma_flags(folder, count):
    topics = {topic: sentences(words, 300, words=8) for topic, words in TOPICS.items()}
    settings = {
        "scores.classifiers.quality.model": graded(folder, "quality.bin", ["cc", "hq"]),
        "scores.classifiers.topic.model": train_fasttext(folder / "topic.bin", topics),
        "scores.tokens.model.tokenizer": byte_tokenizer(folder),
    }
    source = write_jsonl(folder / "pages.jsonl", dict(pages(count)))
    return [
        "--input",
        source,
        "--config",
        "dolma-3",
        *(f"--set={k}={v}" for k, v in settings.items()),
    ]
