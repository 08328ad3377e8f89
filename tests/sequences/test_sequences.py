"""Whatever is run, killed or read meanwhile, every version and release holds what it should."""

from contextlib import nullcontext

import pytest

from redpajama_spark import Lake
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.testing import TemporaryLake
from redpajama_spark.upkeep import covered
from tests.sequences.model import Recipe
from tests.sequences.sequence import FILES, FIRST_FILES, Sequence

IN_CI, ALL = 6, 200


@pytest.fixture(scope="module")
def begun(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sequences")
    for file in FILES:
        (folder / file.name).write_text(file.as_jsonl())
    for file in FIRST_FILES:
        given = {"snapshot": file.snapshot, "recipe": Recipe().as_given()}
        Lake(folder / "lake", progress=False).run(input=folder / file.name, **given)
    return TemporaryLake(folder / "lake")


@pytest.fixture
def play(spark, begun, tmp_path, monkeypatch):
    def play(seed):
        lake = begun.copy_to(tmp_path / str(seed) / "lake")
        sequence = Sequence(seed, spark, lake, begun.path.parent)
        # Spark searches a large lake, and the driver a small one.
        monkeypatch.setattr(covered, "SMALL_ROWS", 0 if seed % 3 == 2 else 1000)
        try:
            sequence.play(monkeypatch)
        finally:
            print(*sequence.log, sep="\n")

    return play


@pytest.mark.parametrize(
    "seed",
    [
        pytest.param(n, marks=pytest.mark.slow if n < IN_CI else pytest.mark.full)
        for n in range(ALL)
    ],
)
def test_a_random_sequence_with_mishaps_gives_what_the_model_holds(play, seed):
    play(seed)


# For each fault: the guards that are taken away to put it back.
FAULTS = {
    "readers use a half erased lake": {
        "lake.store.LakeStore.require_readable": LakeStore.require_existing
    },
    "a resumed takedown forgets its pages": {"upkeep.remove.unreported": lambda lake: None},
    "pins are looked for only at the start": {
        "upkeep.remove.without_readers": lambda lake: nullcontext(),
        "export.from_lake.require_no_takedown_since": lambda lake, removals: None,
    },
}


@pytest.mark.full
@pytest.mark.parametrize("fault", FAULTS)
def test_the_model_notices_when_a_fault_is_put_back(play, monkeypatch, fault):
    for name, without_guard in FAULTS[fault].items():
        monkeypatch.setattr(f"redpajama_spark.{name}", without_guard)

    with pytest.raises(AssertionError) as noticed:
        for seed in range(ALL):
            play(seed)
    print(f"Noticed in sequence {seed}: {noticed.traceback[-1]}{noticed.value}")
