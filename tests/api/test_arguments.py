"""`Lake` checks its arguments before Spark starts, and never exits."""

import inspect
import subprocess
import sys
from pathlib import Path

import pytest

from redpajama_spark import Lake, RedPajamaError, UsageError
from redpajama_spark.api.commands import flag_name
from tests.paths import SAMPLE_WARC
from tests.pipeline.helpers import SAMPLE_FILES, forbid_spark
from tests.released import interface


@pytest.fixture
def nowhere(tmp_path, monkeypatch):
    forbid_spark(monkeypatch)
    return Lake(tmp_path / "lake")


def test_every_command_is_a_method_that_takes_its_flags():
    for name, flags in interface.flags().items():
        method = getattr(Lake, "import_published" if name == "import" else name.replace(" ", "_"))
        taken = set(map(flag_name, inspect.signature(method).parameters))
        own = {flag for flag in flags if flag.startswith("--")} - {"--lake", "--work-dir", "--json"}
        assert own and own <= taken, name


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"limit": 0}, "--limit cannot be 0. It should be greater than or equal to 1"),
        ({"limit": "some"}, "--limit cannot be 'some'"),
        ({"limt": 4}, "no argument 'limt'. Did you mean 'limit'?"),
        ({"retry": "all"}, "--retry cannot be 'all'"),
        ({"input": []}, "--input is an empty list"),
        ({"input": 7}, "--input cannot be 7"),
        ({"settings": {"dedup.treshold": 0.8}}, "Did you mean 'dedup.threshold'?"),
        ({"settings": {"dedup": {"threshold": 7}}}, "dedup.threshold cannot be 7"),
        ({"settings": ["dedup.threshold"]}, "write key=value"),
        ({"recipe": {"extends": "finweb"}}, "Did you mean 'fineweb'?"),
        ({"recipe": {"kepe": {}}}, "Did you mean 'keep'?"),
        ({"recipe": {"keep": {"long": "doc_wrods > 9"}}}, "doc_words"),
    ],
)
def test_a_wrong_argument_is_named_and_nothing_is_made(nowhere, arguments, message):
    with pytest.raises(UsageError) as refusal:
        nowhere.run(**{"input": SAMPLE_WARC} | arguments)

    assert message in str(refusal.value)
    assert not Path(nowhere.location).exists()


def test_a_missing_argument_a_missing_lake_and_an_unknown_model_are_usage_errors(nowhere):
    for call, message in [
        (lambda: nowhere.diff("latest"), "missing a required argument: 'b'"),
        (nowhere.status, "There is no lake"),
        (Lake().status, "needs a lake"),
        (lambda: nowhere.train("llm"), "classifier, dsir or cutoffs"),
        (lambda: nowhere.train("cutoffs", head=70), "--head is 70"),
    ]:
        with pytest.raises(UsageError, match=message):
            call()


@pytest.mark.parametrize("kind", [list, tuple, set, iter])
def test_a_flag_that_repeats_takes_any_collection_of_paths(nowhere, kind):
    result = nowhere.ingest(input=kind(SAMPLE_FILES[:3]), dry_run=True)

    assert result.pending == {"ingest": ["CC-MAIN-2024-10: 3 files to read, 0 done before"]}


def test_an_unforeseen_error_is_ours_and_keeps_its_cause(nowhere):
    with pytest.raises(RedPajamaError, match="Spark was asked for") as failure:
        nowhere.ingest(input=SAMPLE_WARC)

    assert isinstance(failure.value.__cause__, AssertionError)


def test_a_failure_after_some_work_carries_the_result(tmp_path):
    with pytest.raises(RedPajamaError, match=r"absent\.bin") as failure:
        Lake().models(["lid.176.ftz", tmp_path / "absent.bin"])

    assert [bool(model["path"]) for model in failure.value.result.models] == [True, False]


def test_a_lake_stays_where_it_was_when_the_directory_changes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lakes = [Lake("lake"), Lake(Path("my.lake")), Lake("main.web")]
    monkeypatch.chdir("/")

    expected = [f"{tmp_path}/lake", f"{tmp_path}/my.lake", "main.web"]
    assert [lake.location for lake in lakes] == expected


def test_making_a_lake_and_the_help_load_no_heavy_library():
    program = (
        "import sys, redpajama_spark.cli.app; from redpajama_spark import Lake; Lake('lake');"
        "heavy = {'pyspark', 'pyarrow', 'numba', 'deltalake'} & sys.modules.keys();"
        "assert not heavy, heavy"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_driver_plans_a_run_without_numba():
    program = "import sys, redpajama_spark.pipeline; assert 'numba' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], check=True)
