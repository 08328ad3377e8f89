import pytest

from redpajama_spark.models import cache


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    """Keep compiled lists out of the user's cache, and those of earlier runs out of the test."""
    monkeypatch.setattr(cache, "cache_folder", lambda: tmp_path / "cache")
