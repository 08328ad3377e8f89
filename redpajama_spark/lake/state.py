"""What a lake remembers between commands. The newest row of `runs` holds it as JSON."""

from collections import Counter
from datetime import datetime
from typing import Any

from pydantic import BaseModel

# Setting or model name -> value: what a stored result was made with.
MadeWith = dict[str, Any]
# Marks an imported snapshot. Ingest records a language model too, so the two cannot be mixed.
IMPORTED_WITH: MadeWith = {"language.model": "that of the imported RedPajama-V2 files"}


class Annotation(BaseModel):
    """Which batches of one snapshot have rows in one table, and what those were made with."""

    basis: MadeWith
    # The application id of its Delta transactions. A recompute takes a new one, to start afresh.
    writer: str
    through_batch: int = 0
    # Those of the table's `added_columns` that have been computed for these rows.
    added_columns: list[str] = []
    # For `signals`: the version of the code that found the oldest of its `edit_spans`.
    spans_version: int = 1
    # For a score that may match few documents: how many it did, once they are counted.
    matched: int | None = None
    # For a score that has flags of its own to report: how many documents have each.
    flagged: dict[str, int] = {}


class Derived(BaseModel):
    """One snapshot's rows in `duplicates` or `corpus`."""

    # A fingerprint of all they were computed from.
    inputs: str
    # A hash of the rows: a new result that equals it need not be written.
    digest: str
    # The run that computed them; its row has the settings and the recipe.
    run: int
    through_batch: int
    counts: dict[str, Any] = {}
    # For `corpus`: a hash of the snapshot's rows in `decisions`. The first release stored none.
    decisions: str | None = None


class SourceTotals(BaseModel):
    """Sums over one snapshot's rows in `sources`."""

    # By status.
    files: Counter[str] = Counter()
    counts: Counter[str] = Counter()
    reject_reasons: Counter[str] = Counter()


class Snapshot(BaseModel):
    basis: MadeWith
    # The number of each committed batch -> its number of documents.
    batches: dict[int, int] = {}
    annotations: dict[str, Annotation] = {}
    duplicates: Derived | None = None
    corpus: Derived | None = None
    # Documents that takedowns have erased. `batches` does not count them.
    taken_down: int = 0
    sources: SourceTotals | None = None
    # Its small files were last merged when this was its last batch.
    merged_through: int = 0

    @property
    def documents(self) -> int:
        return sum(self.batches.values())

    @property
    def last_batch(self) -> int:
        return max(self.batches, default=0)

    def has_signal(self, column: str) -> bool:
        """For a signal that is newer than the first release: whether no stored row lacks it."""
        signals = self.annotations.get("signals")
        return not (signals and self.documents) or column in signals.added_columns

    def is_annotated(self, table: str) -> bool:
        through = self.annotations[table].through_batch if table in self.annotations else 0
        return not any(rows for batch, rows in self.batches.items() if batch > through)


class Build(BaseModel):
    """A version of the corpus. Row `run` of `runs` has its settings, recipe and models."""

    number: int
    run: int
    time: datetime
    recipe_name: str
    # The Delta version of `corpus`, and of each table that it was decided from.
    versions: dict[str, int]
    # For each snapshot that it holds: the run that built it, and its last batch at that time.
    decided_by: dict[str, int]
    through_batch: dict[str, int]
    documents: int
    words: int
    bytes: int
    # The snapshots whose decisions are stored.
    with_decisions: list[str] = []
    # Whether any document has more than one copy.
    has_copies: bool = False


class Release(BaseModel):
    """A build, pinned for good. Its documents are rows of `releases`."""

    time: datetime
    build: Build
    materialized: bool = False
    # Documents that takedowns have erased from it since.
    removed: int = 0


class Generation(BaseModel):
    """The documents that one run added to dedup's index."""

    # Of its folder.
    name: str
    parts: int


class DedupIndex(BaseModel):
    """What `--scope all` keeps in the work folder, to compare new documents with."""

    # A fingerprint of the dedup settings.
    settings: str
    # For each snapshot that it holds: the `writer` of its signatures.
    writers: dict[str, str]
    through_batch: int
    generations: list[Generation]


class LakeState(BaseModel):
    settings: dict[str, Any] = {}
    recipe: dict[str, Any] | None = None
    models: dict[str, str | None] = {}
    work_dir: str | None = None
    snapshots: dict[str, Snapshot] = {}
    # The columns of each `scores_<name>` table.
    score_columns: dict[str, list[str]] = {}
    # By setting: what was learned from a user's function, table or model when it was last read.
    score_notes: dict[str, Any] = {}
    # Tables that are normally only appended to, but have had rows replaced.
    rewritten: set[str] = set()
    # The builds that can still be read, oldest first.
    builds: list[Build] = []
    releases: dict[str, Release] = {}
    # A snapshot that was last built by this run, or an earlier one, has no old files left.
    cleaned_through: int = 0
    dedup_index: DedupIndex | None = None
    # How many takedowns there have been.
    removals: int = 0
    # While a takedown is under way: the versions of each table that still hold its pages.
    erasing: dict[str, list[int]] | None = None
    # What a takedown has to report. It stays until the takedown ends, whichever run ends it.
    unreported: dict[str, Any] | None = None
    # A lake keeps the key that it began with, so that no page changes sides in a validation split.
    split_key_version: int = 1

    @property
    def last_batch(self) -> int:
        return max((snapshot.last_batch for snapshot in self.snapshots.values()), default=0)
