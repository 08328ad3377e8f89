"""What a lake remembers between commands. The newest row of `runs` holds it as JSON."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel

# Setting or model name -> value: what a stored result was made with.
MadeWith = dict[str, Any]


class Annotation(BaseModel):
    """How far one table has got in one snapshot."""

    basis: MadeWith
    # Names this filling of the table in Delta's log, so that a recompute starts afresh.
    writer: str
    through_batch: int = 0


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


class Snapshot(BaseModel):
    basis: MadeWith
    # Closed batches, and the documents in each.
    batches: dict[int, int] = {}
    annotations: dict[str, Annotation] = {}
    duplicates: Derived | None = None
    corpus: Derived | None = None
    # Documents that takedowns have erased. `batches` does not count them.
    taken_down: int = 0

    @property
    def documents(self) -> int:
        return sum(self.batches.values())

    @property
    def last_batch(self) -> int:
        return max(self.batches, default=0)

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
    # For each snapshot that it holds: the run that decided it, and its last batch then.
    decided_by: dict[str, int]
    through_batch: dict[str, int]
    documents: int
    words: int
    bytes: int


class Release(BaseModel):
    """A build, pinned for good. Its documents are rows of `releases`."""

    time: datetime
    build: Build
    materialized: bool = False
    # Documents that takedowns have erased from it since.
    removed: int = 0


class LakeState(BaseModel):
    settings: dict[str, Any] = {}
    recipe: dict[str, Any] | None = None
    models: dict[str, str | None] = {}
    work_dir: str | None = None
    snapshots: dict[str, Snapshot] = {}
    # The columns of each `scores_<name>` table.
    score_columns: dict[str, list[str]] = {}
    # Tables that are only appended to as a rule, but have had rows replaced.
    rewritten: set[str] = set()
    # The builds that can still be read, oldest first.
    builds: list[Build] = []
    releases: dict[str, Release] = {}
    # How many takedowns there have been.
    removals: int = 0
    # While the last of them is under way: the versions of each table that it must still cleanse.
    erasing: dict[str, list[int]] | None = None

    @property
    def last_batch(self) -> int:
        return max((snapshot.last_batch for snapshot in self.snapshots.values()), default=0)
