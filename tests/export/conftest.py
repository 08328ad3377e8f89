import os

import pytest

from redpajama_spark.models.tokenizer import load_tokenizer
from tests.export.hub_stand_in import TOKEN, serving
from tests.export.samples import byte_tokenizer

# The stand-in for the Hub commits only what came over Git LFS. Workers inherit this.
os.environ["HF_HUB_DISABLE_XET"] = "1"


@pytest.fixture(scope="session")
def tokenizer(tmp_path_factory):
    return load_tokenizer(str(byte_tokenizer(tmp_path_factory.mktemp("tokenizer"))))


@pytest.fixture
def hub(monkeypatch):
    with serving() as server:
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        # The client read that variable when it was imported.
        monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", server.url)
        monkeypatch.setenv("HF_TOKEN", TOKEN)
        monkeypatch.setattr("redpajama_spark.export.hub_repository._RETRY_PAUSES", (0,) * 5)
        yield server
