import json

import pytest

from redpajama_spark.cli.app import run_command


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("REDPAJAMA_SPARK_MODELS", str(tmp_path))
    (tmp_path / "lid.176.ftz").write_bytes(b"weights")


def test_models_shows_what_is_there_and_goes_on_without_word_lists(tmp_path, capsys):
    assert run_command(["models", "--json"]) == 0

    paths = {row["name"]: row["path"] for row in json.loads(capsys.readouterr().out)["models"]}
    assert paths["lid.176.ftz"] == str(tmp_path / "lid.176.ftz")
    assert paths["stopwords/en.json"] is None


def test_a_required_model_that_cannot_be_had_fails_with_its_address(capsys):
    assert run_command(["models", "--config", "dclm", "--dry-run"]) == 0
    assert run_command(["models", "--config", "dclm"]) == 1

    assert "fasttext-oh-eli5" in capsys.readouterr().err
