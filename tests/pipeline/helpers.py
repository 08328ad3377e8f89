import json
import random
import sys
from contextlib import contextmanager

from redpajama_spark.lake.tables import Tables
from tests.paths import SAMPLE

SAMPLE_FILES = sorted(SAMPLE.glob("segments/*/warc/*.gz"))
COMMAND = [sys.executable, "-m", "redpajama_spark"]
_WORDS = """the of and to in that with have river garden window morning teacher village market
    winter letter harbour bridge kitchen mountain station library summer forest evening walked
    opened carried noticed painted repaired followed counted quiet narrow bright heavy early"""


def prose(seed, words=150):
    draw, vocabulary = random.Random(seed), _WORDS.split()
    sentences = (" ".join(draw.choices(vocabulary, k=10)) for _ in range(words // 10))
    return " ".join(f"{sentence.capitalize()}." for sentence in sentences)


def write_jsonl(path, texts):
    """`texts` maps each URL to its text."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps({"url": u, "text": t}) + "\n" for u, t in texts.items()))
    return path


def inputs(*files):
    return [part for file in files for part in ("--input", str(file))]


def from_server(server, *settings):
    assignments = [f"crawl.base={server.url}", "crawl.retries=0", *settings]
    return ["ingest", "--input", SAMPLE.name, *(f"--set={setting}" for setting in assignments)]


def contents(lake, ignoring=()):
    """Return the rows of every table but `runs`."""
    return {
        table: [{k: v for k, v in row.items() if k not in ignoring} for row in lake.rows(table)]
        for table in lake.versions()
        if table != "runs"
    }


def data_files(lake):
    return {path for path in lake.path.rglob("*.parquet") if "runs" not in path.parts}


class Killed(BaseException):
    """Nothing catches this, as nothing catches a kill."""


@contextmanager
def watching_commits(monkeypatch, kill_at=None):
    """Give a list of the moments before and after each commit, and die at one of them.

    `kill_at` is a place in that list, or a moment such as "after corpus".
    """
    moments, committing = [], Tables.committing

    def reach(moment):
        moments.append(moment)
        if kill_at in (moment, len(moments) - 1):
            raise Killed(moment)

    @contextmanager
    def watched(self, name):
        with committing(self, name):
            reach(f"before {name}")
            yield
            reach(f"after {name}")

    with monkeypatch.context() as patch:
        patch.setattr(Tables, "committing", watched)
        yield moments


def forbid_spark(monkeypatch):
    def started(*arguments):
        raise AssertionError("Spark was asked for")

    monkeypatch.setattr("redpajama_spark.engine.session.get_spark", started)
