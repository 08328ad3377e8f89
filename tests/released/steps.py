"""What a user does with a released lake. The release ran each step, and the tests run it again.

A step gets a fresh lake, and returns the values that must come out as they did then.
"""

import fcntl
import gzip
import json
import shutil
from datetime import datetime

from redpajama_spark import read_corpus, read_signals
from tests.released import pages
from tests.released.interface import digest, json_keys

_FUNNEL = (
    *("snapshots", "sources", "records", "skipped", "rejected", "reject_reasons", "documents"),
    *("taken_down", "version", "recipe", "dropped", "duplicates", "hits", "kept", "words"),
)
# These hold the path of the copy, or the time.
_VARYING_COLUMNS = ("uri", "time")


class User:
    """Runs commands on a lake, and notes the keys that each prints with `--json`."""

    def __init__(self, spark, lake):
        self.spark, self.lake = spark, lake
        self.folder = lake.inputs.parent
        self.keys = {}

    def json(self, command, *more, expect=0):
        """`command` names the result, so paths go into `more`."""
        stdout = self.lake.command(*command.split(), *more, "--json", expect=expect).stdout
        result = json.loads(stdout.replace(str(self.folder), "."))
        self.keys[command] = json_keys(result)
        return result


def write_lake(lake):
    """The list and the stop words are found by name, so `inputs` must be a model folder."""
    first = ("--input", lake.inputs / "html.warc.gz", "--input", lake.inputs / "text.warc.wet.gz")
    rules = ("--recipe", lake.inputs / "recipe.yaml", "--set", "lists.blocked=blocked.txt")
    lake.command("run", *first, *rules, "--work-dir", lake.work)
    lake.command("release", "first")
    lake.command("release", "copy", "--materialize")
    lake.command("export", "--release", "first", "--out", lake.inputs.parent / "exported")
    shutil.rmtree(lake.inputs.parent / "exported")
    lake.command("remove", "--url", pages.TAKEN_DOWN, "--reason", "its author asked", "--yes")
    lake.command("run", "--set", "dedup.by_url=true")


def read(user):
    spark, location = user.spark, user.lake.location
    status = user.json("status")
    lineage = user.json("status --release first")
    page = user.json(f"explain {pages.EDITED}")
    return {
        "status": _only(status, *_FUNNEL),
        "versions": {version["version"]: version for version in status["versions"]},
        "releases": {release["name"]: release for release in status["releases"]},
        "stale": _stale_stages(status["out_of_date"]),
        "lineage": _only(lineage, "build", "built", "code_version", "table_versions", "snapshots"),
        "explain": _only(page, "id", "status", "lines_cut", "edits", "releases"),
        "verify": user.json("release first --verify"),
        "signals": _frame(read_signals(spark, location)),
        **{
            f"corpus {name}": _frame(read_corpus(spark, location, name))
            for name in ("latest", "2", "first", "copy")
        },
    }


def _stale_stages(reasons):
    """A changed fingerprint would make these stages name a snapshot, and work on it again."""
    names = (pages.HTML_SNAPSHOT, pages.TEXT_SNAPSHOT)
    stale = {stage: " ".join(reasons.get(stage, [])) for stage in ("dedup", "build")}
    return [stage for stage, why in stale.items() if any(name in why for name in names)]


def export(user):
    out = user.folder / "shards"
    result = user.json("export --release first --format jsonl", "--out", out)
    shards = sorted(out.rglob("*.jsonl.gz"))
    lines = [line for shard in shards for line in gzip.decompress(shard.read_bytes()).splitlines()]
    return {
        **_only(result, "version", "documents"),
        "shards": [str(shard.relative_to(out)) for shard in shards],
        "urls": [json.loads(line)["url"] for line in lines],
        "rows": _digests(list(map(json.loads, lines))),
    }


def add_and_build(user):
    lake = user.lake
    files = ("html.warc.gz", "staged.warc.wet.gz", "more.warc.gz")
    result = user.json("run", *(part for name in files for part in ("--input", lake.inputs / name)))
    return {
        "run": _only(result, *_FUNNEL),
        "files read": result["work"]["ingest"]["files"],
        "tables": tables(lake),
        "state keys": json_keys(lake.state()),
    }


def look(user):
    reference = user.lake.inputs / "reference.txt"
    urls = (pages.NEAR_COPY, pages.REJECTED, pages.TAKEN_DOWN, pages.STAGED)
    verdicts = {url: _only(user.json(f"explain {url}"), "status", "dropped_by") for url in urls}
    changes = user.json("diff first none")
    user.json("evaluate first latest --words 100", "--reference", reference)
    user.json("report --against first", "--out", user.folder / "report.html")
    return {"explain": verdicts, "diff": _only(changes, "added", "removed", "changed", "unchanged")}


def plan(user):
    """These commands need no Spark on a folder lake."""
    lake = user.lake
    for stage in ("run", "ingest"):
        user.json(f"{stage} --dry-run", "--input", lake.inputs / "more.warc.gz")
    for stage in ("annotate", "dedup", "build", "gc"):
        user.json(f"{stage} --dry-run")
    user.json("models --dry-run")
    # A job of the first release holds this lock. The killed one has left its progress.
    with (lake.work / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        progress = user.json("status")["progress"]
        lake.command("build", expect=1)
    return {"progress": progress}


def stage_by_stage(user):
    lake = user.lake
    damaged = user.folder / "damaged.warc.gz"
    damaged.write_bytes((lake.inputs / "more.warc.gz").read_bytes()[:-300])
    # A file that has changed since it was read is left unread, which is exit code 1.
    user.json("ingest", "--input", damaged)
    shutil.copy(lake.inputs / "more.warc.gz", damaged)
    unread = user.json("ingest --limit 1", "--input", damaged, expect=1)["unread"]
    for command in ("annotate", "dedup", "dedup --audit", "build"):
        user.json(command)
    return {"unread": list(unread), "status": _only(user.json("status"), *_FUNNEL)}


def upkeep(user):
    lake = user.lake
    release = user.json("release second --materialize")
    removal = user.json(f"remove --url {pages.ORIGINAL} --yes")
    user.json("gc")
    return {"release": release, "remove": removal, "tables": tables(lake)}


def publish_and_import(user):
    published, tokenizer = user.folder / "published", user.folder / "tokenizer.json"
    words = {"type": "WordLevel", "vocab": {"?": 0, "</s>": 1, "the": 2}, "unk_token": "?"}
    tokenizer.write_text(json.dumps({"model": words, "pre_tokenizer": {"type": "Whitespace"}}))
    packed = user.json(
        "export --format megatron --sequence-length 64 --eos-token </s>",
        *("--tokenizer", tokenizer, "--out", user.folder / "tokens"),
    )
    user.json("export --release copy --format redpajama-v2", "--out", published)
    user.json("import --snapshot imported --dry-run", "--input", published)
    imported = user.json("import --snapshot imported", "--input", published)
    return {
        "tokens": _only(packed, "documents", "tokens", "examples"),
        "import": _only(imported, "documents", "snapshots"),
    }


def train_and_estimate(user):
    import sentencepiece

    folder, inputs = user.folder, user.lake.inputs
    # Each model needs ten texts, and the staged batch brings the lake to that.
    user.lake.command("ingest", "--input", inputs / "more.warc.gz")
    for kind in ("classifier", "dsir"):
        user.json(f"train {kind}", "--reference", inputs / "reference.txt", "--out", folder / kind)
    sentencepiece.SentencePieceTrainer.train(
        input=inputs / "reference.txt", model_prefix=folder / "en", model_type="char", minloglevel=2
    )
    (folder / "en.arpa").write_text(_SMALLEST_LANGUAGE_MODEL)
    user.json(
        "train cutoffs --language en",
        *("--set", f"scores.perplexity.tokenizer={folder}/en.model"),
        *("--set", f"scores.perplexity.model={folder}/en.arpa"),
    )
    estimate = user.json(
        "estimate --price 0.02",
        *("--input", inputs / "more.warc.gz", "--recipe", inputs / "recipe.yaml"),
        *("--set", f"lists.blocked={inputs}/blocked.txt"),
    )
    return {"estimate": _only(estimate, "files", "price")}


_SMALLEST_LANGUAGE_MODEL = """\
\\data\\
ngram 1=3
ngram 2=1

\\1-grams:
-1\t<unk>\t0
-1\t<s>\t0
-1\t</s>\t0

\\2-grams:
-1\t<s> </s>

\\end\\
"""

ON_BOTH_KINDS = (read, export, add_and_build)
ON_A_FOLDER = (plan, look, stage_by_stage, upkeep, publish_and_import, train_and_estimate)


def tables(lake):
    return {name: _digests(lake.rows(name)) for name in lake.versions() if name != "runs"}


def _only(result, *keys):
    return {key: result[key] for key in keys}


def _frame(frame):
    rows = sorted((row.asDict(recursive=True) for row in frame.collect()), key=lambda r: r["id"])
    return {"urls": [row["url"] for row in rows], **_digests(rows)}


def _digests(rows):
    """One digest for each column, so that a new column passes and a changed one is named."""
    columns = [column for column in rows[0] if column not in _VARYING_COLUMNS]
    digests = {column: digest([_portable(row[column]) for row in rows]) for column in columns}
    return {"rows": len(rows), "columns": digests}


def _portable(value):
    """Leave out the local time zone, and the last digits of a float, which depend on the CPU."""
    if isinstance(value, list):
        return list(map(_portable, value))
    if isinstance(value, datetime):
        return value.timestamp()
    if isinstance(value, bytes | bytearray):
        return value.hex()
    return round(value, 4) if isinstance(value, float) else value
