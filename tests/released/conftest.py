import pytest

from tests.released.lakes import catalog_lake, folder_lake


@pytest.fixture
def kind():
    """A test that parametrizes `kind` runs on a catalog lake too."""
    return "folder"


@pytest.fixture
def released(kind, spark, tmp_path):
    return folder_lake(tmp_path) if kind == "folder" else catalog_lake(spark, tmp_path)
