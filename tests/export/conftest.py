import os

import pytest

from redpajama_spark.export.tokenizer import load_tokenizer
from tests.export.samples import byte_tokenizer

# The stand-in for the Hub speaks Git LFS only. Workers inherit this when Spark starts.
os.environ["HF_HUB_DISABLE_XET"] = "1"


@pytest.fixture(scope="session")
def tokenizer(tmp_path_factory):
    return load_tokenizer(str(byte_tokenizer(tmp_path_factory.mktemp("tokenizer"))))
