import os
from pathlib import Path

import pytest

from redpajama_spark.config.engine import SparkSettings
from redpajama_spark.spark.session import get_spark

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

# No test may reach a publisher, a cloud or a metadata service.
os.environ.update(
    REDPAJAMA_SPARK_OFFLINE="1",
    AWS_EC2_METADATA_DISABLED="true",
    AWS_ACCESS_KEY_ID="testing",
    AWS_SECRET_ACCESS_KEY="testing",
    AWS_REGION="us-east-1",
    HF_HUB_DISABLE_TELEMETRY="1",
)


@pytest.fixture(scope="session")
def spark():
    quick = {"spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1"}
    return get_spark(SparkSettings(cores=2, memory="2g", conf=quick))


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the real pages in ../shared/data")
    return SHARED_DATA
