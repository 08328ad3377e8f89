import os
import shutil
import subprocess

import pytest

from redpajama_spark.engine.java import NO_VERIFYING
from redpajama_spark.engine.local import QUICK_START
from tests.paths import ROOT, SAMPLE_WARC, SHARED_DATA
from tests.processes import environment

pytest_plugins = ["redpajama_spark.testing"]

# No test may reach a publisher, a cloud or a metadata service.
os.environ.update(
    REDPAJAMA_SPARK_OFFLINE="1",
    AWS_EC2_METADATA_DISABLED="true",
    AWS_ACCESS_KEY_ID="testing",
    AWS_SECRET_ACCESS_KEY="testing",
    AWS_REGION="us-east-1",
    HF_HUB_DISABLE_TELEMETRY="1",
    ORT_DISABLE_TELEMETRY="1",
)
# The tests start many short-lived JVMs, whose time goes on loading classes and touching memory.
os.environ["JAVA_TOOL_OPTIONS"] = f"{QUICK_START} {NO_VERIFYING} -XX:+UseTransparentHugePages"

# Module fixtures of the slow tests that each build a lake, a report or an environment.
COSTLY_FIXTURES = {
    "begun",
    "clean",
    "cut",
    "dist",
    "first_crawl",
    "local_lake",
    "own_logic",
    "paragraphs",
    "planted",
    "real_model",
    "repeated",
    "report",
    "two_crawls",
    "with_secret",
}


def pytest_make_parametrize_id(val, argname):
    """Keep bytes out of tests' ids: an archive holds the time, and workers must agree on ids."""
    return argname if isinstance(val, bytes) else None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Give one worker all the tests that share a fixture which costs too much to build twice.

    For the quick tests, that is Spark itself.
    """
    for item in items:
        if item.get_closest_marker("full"):
            continue
        costly = COSTLY_FIXTURES if item.get_closest_marker("slow") else {"spark"}
        for name in costly.intersection(item.fixturenames):
            item.add_marker(pytest.mark.xdist_group(name))


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the real pages in ../shared/data")
    return SHARED_DATA


@pytest.fixture(scope="session")
def sample_lake(spark, tmp_path_factory):
    """The bundled sample after one default run. Do not change it: use `built_lake` for that."""
    from redpajama_spark.testing import TemporaryLake

    lake = TemporaryLake(tmp_path_factory.mktemp("sample") / "lake")
    lake.command("run", "--input", SAMPLE_WARC)
    return lake


@pytest.fixture(scope="session")
def dist(tmp_path_factory):
    """A folder with what `make dist` makes."""
    folder = tmp_path_factory.mktemp("dist")
    script = ROOT / "scripts" / "pack_env.sh"
    subprocess.run([script, folder], env=environment(EXTRAS=""), check=True)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def built_lake(sample_lake, tmp_path):
    return sample_lake.copy_to(tmp_path / "built")
