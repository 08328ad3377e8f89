"""The plug-in's fixtures."""

from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from redpajama_spark.config.engine import SparkSettings
from redpajama_spark.engine.session import get_spark
from redpajama_spark.testing.lakes import TemporaryLake

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


@pytest.fixture(scope="session")
def spark(tmp_path_factory: pytest.TempPathFactory) -> "SparkSession":
    """One local session with Delta, for all tests."""
    conf: dict[str, str | int | float | bool] = {
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    return get_spark(SparkSettings(cores=2, memory="3g", conf=conf), is_small=True)


@pytest.fixture
def lake(spark: "SparkSession", tmp_path: Path) -> TemporaryLake:
    """An empty lake whose commands run in the shared session."""
    return TemporaryLake(tmp_path / "lake")
