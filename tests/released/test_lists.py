"""Lists that the first release matched stay valid, and can be matched again."""

import pytest


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["folder"])
def test_an_old_list_is_matched_again_only_on_request(released, monkeypatch):
    monkeypatch.setenv("REDPAJAMA_SPARK_MODELS", str(released.inputs))
    before = released.versions()

    assert "annotate --recompute` once" in released.command("annotate").stderr
    assert released.versions()["scores_listed_blocked"] == before["scores_listed_blocked"]

    released.command("annotate", "--recompute")

    assert released.versions()["scores_listed_blocked"] > before["scores_listed_blocked"]
    assert "earlier release" not in released.command("annotate").stderr
