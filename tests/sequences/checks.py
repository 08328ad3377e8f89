"""Compare a lake, or an export of it, with the model."""

import gzip
import json
from collections import Counter
from pathlib import Path

from deltalake import DeltaTable

from tests.upkeep.lakes import content_of


def texts(pages):
    return Counter((page.url, text) for page, text in pages.items())


def exported(out):
    lines = b"".join(gzip.decompress(f.read_bytes()) for f in out.rglob("*.jsonl.gz")).splitlines()
    return Counter((row["url"], row["text"]) for row in map(json.loads, lines))


def check_versions(lake, state, model):
    """Read without Spark, which is quick enough to do after every step."""
    documents = {row["id"]: row for row in lake.rows("documents")}
    stored = [(d["url"], d["text"]) for d in documents.values() if d["batch"] <= state.last_batch]
    assert Counter(stored) == Counter((page.url, page.text) for page in model.documents())
    assert sum(snapshot.documents for snapshot in state.snapshots.values()) == len(stored)
    for build in state.builds:
        table = DeltaTable(lake.path / "corpus", build.versions["corpus"])
        rows = table.scan().read_all().to_struct_array().to_pylist()
        expected = model.versions[str(build.number)]
        assert Counter((row["url"], row["text"]) for row in rows) == texts(expected)
        assert build.documents == len(expected)
        table = DeltaTable(lake.path / "decisions", build.versions["decisions"])
        decided = table.scan().read_all().to_struct_array().to_pylist()
        assert sorted(row["id"] for row in decided if row["kept"]) == sorted(r["id"] for r in rows)
        assert {row["id"] for row in decided} <= documents.keys()
    members = lake.rows("releases") if state.releases else []
    for name, release in state.releases.items():
        urls = [documents[row["id"]]["url"] for row in members if row["release"] == name]
        assert Counter(urls) == Counter(page.url for page in model.versions[name])
        decided = [row for row in lake.rows("release_decisions") if row["release"] == name]
        assert sorted(documents[row["id"]]["url"] for row in decided if row["kept"]) == sorted(urls)
        assert release.build.documents - release.removed == len(urls)


def check_erased(lake, model, files):
    """No file holds a text that was taken down, unless a page that stays has it too."""
    pages = [page for file in files for page in file.pages]
    staying = {p.marker for p in pages if not any(target.covers(p) for target in model.targets)}
    erased = {page.marker.encode() for page in pages if page.marker not in staying}
    for file in lake.path.rglob("*"):
        if file.is_file() and "models" not in file.parts:
            content = content_of(file)
            assert not [marker for marker in erased if marker in content], f"{file} has the text"


def check_no_unused_files(lake, state):
    for name in ("corpus", "documents"):
        versions = {None, *(build.versions[name] for build in state.builds)}
        used = {Path(uri) for v in versions for uri in DeltaTable(lake.path / name, v).file_uris()}
        assert set(lake.path.glob(f"{name}/*=*/*/*")) == used
