"""RedPajama-V2's `rps_doc_ut1_blacklist`: which of 13 UT1 categories list a document's host."""

import io
import posixpath
import tarfile
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from redpajama_spark import storage
from redpajama_spark.config.models import Ut1Entry
from redpajama_spark.errors import UsageError
from redpajama_spark.fetch.cached import exclusively
from redpajama_spark.models.cache import writable_cache_folder
from redpajama_spark.models.store import ModelFile
from redpajama_spark.scores.column_scorer import ColumnScorer
from redpajama_spark.scores.columns import UT1_COLUMNS
from redpajama_spark.scores.kind import Kind

CATEGORIES = (
    "adult", "agressif", "agressive", "arjel", "chat", "dating", "ddos", "filehosting",
    "gambling", "mixed_adult", "phishing", "porn", "violence",
)  # fmt: skip


@dataclass(frozen=True)
class Ut1Scorer(ColumnScorer):
    archive: ModelFile

    inputs: ClassVar[tuple[str, ...]] = ("url",)

    def __post_init__(self) -> None:
        _index(self.archive)

    def depends_on(self) -> Any:
        return self.archive.sha256

    def score(self, documents: pa.RecordBatch, language: str) -> Sequence[Any]:
        listed, ids = _index(self.archive)
        hosts = _hashes(source_domains(documents["url"]).fill_null("").to_pylist())
        rows = np.minimum(np.searchsorted(listed, hosts), len(listed) - 1)
        return [pa.array(ids[rows], mask=listed[rows] != hosts)]


def source_domains(urls: pa.Array) -> pa.Array:
    """Return CCNet's `source_domain`: the whole authority, with its case, port and user."""
    return pc.struct_field(pc.extract_regex(urls, r"^[^:/?#]*:?//(?P<authority>[^/?#]*)"), [0])


def _hashes(domains: Iterable[str]) -> NDArray[np.uint64]:
    return np.fromiter(map(xxh3_64_intdigest, map(str.encode, domains)), np.uint64)


@cache
def _index(archive: ModelFile) -> NDArray[np.uint64]:
    """Return sorted domain hashes and their ids, built once per machine and memory-mapped."""
    path = writable_cache_folder() / ".indexes" / f"ut1-{archive.sha256}.npy"
    with exclusively(path):
        if not path.is_file():
            index = _build_index(_read_categories(archive))
            with storage.create_file(str(path)) as stream:
                np.save(stream, index)
    mapped: NDArray[np.uint64] = np.load(path, mmap_mode="r")
    return mapped


def _build_index(categories: dict[str, NDArray[np.uint64]]) -> NDArray[np.uint64]:
    listed = np.unique(np.concatenate(list(categories.values())))
    members = np.zeros(len(listed), np.uint16)
    for name, hashes in categories.items():
        members[np.searchsorted(listed, hashes)] |= 1 << CATEGORIES.index(name)
    # An id is the rank of a set of categories, by size and then alphabetically.
    bits = [1 << place for place in range(len(CATEGORIES))]
    sets = [sum(chosen) for size in range(len(bits)) for chosen in combinations(bits, size + 1)]
    ranks = np.zeros(len(sets) + 1, np.uint64)
    ranks[sets] = np.arange(len(sets))
    return np.stack([listed, ranks[members]])


def _read_categories(archive: ModelFile) -> dict[str, NDArray[np.uint64]]:
    remedy = "Set scores.ut1 to UT1's blacklists.tar.gz, which holds <category>/domains."
    try:
        with tarfile.open(archive.local_path()) as tar:
            members = {posixpath.normpath(member.name): member for member in tar}
            categories = {}
            for name in CATEGORIES:
                member = _domains_of(name, members)
                if stream := member and tar.extractfile(member):
                    lines = io.TextIOWrapper(stream, "utf-8-sig", errors="replace")
                    categories[name] = _hashes(filter(None, map(str.strip, lines)))
    except (tarfile.TarError, OSError, EOFError, KeyError, zlib.error) as error:
        raise UsageError(f"'{archive.name}' is not a whole tar archive. {remedy}") from error
    if not any(map(len, categories.values())):
        raise UsageError(f"'{archive.name}' lists no domain in any category we use. {remedy}")
    return categories


def _domains_of(category: str, members: dict[str, tarfile.TarInfo]) -> tarfile.TarInfo | None:
    for name, member in members.items():
        if name.split("/")[-2:] == [category, "domains"]:
            return member
        # Some categories are links to another's folder, and count as their own.
        if posixpath.basename(name) == category and member.issym():
            target = posixpath.join(posixpath.dirname(name), member.linkname, "domains")
            return members.get(posixpath.normpath(target))
    return None


def _archive(setting: str | Ut1Entry) -> str:
    return setting if isinstance(setting, str) else setting.path


KIND = Kind(
    lambda entry, store: Ut1Scorer(UT1_COLUMNS, store.require(_archive(entry.value))),
    models=lambda setting: {_archive(setting): True},
)
