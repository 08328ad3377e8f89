import pytest

from redpajama_spark.testing import TemporaryLake
from tests.pipeline.helpers import inputs, write_jsonl
from tests.upkeep.lakes import PAGES


@pytest.fixture(scope="session")
def with_secret(spark, tmp_path_factory):
    """Two versions, a release of each, and an export in `shards` beside it. Change only copies."""
    folder = tmp_path_factory.mktemp("secret")
    lake = TemporaryLake(folder / "lake")
    lake.command("run", *inputs(write_jsonl(folder / "pages.jsonl", PAGES)), "--recipe", "none")
    lake.command("release", "first", "--materialize")
    (folder / "long.yaml").write_text("keep:\n  long: doc_words > 50\n")
    lake.command("build", "--recipe", folder / "long.yaml")
    lake.command("release", "second")
    lake.command("export", "--out", folder / "shards", "--format", "jsonl")
    return lake


@pytest.fixture
def secret_lake(with_secret, tmp_path):
    return with_secret.copy_to(tmp_path / "lake")
