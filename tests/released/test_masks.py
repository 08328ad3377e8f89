"""A lake keeps the masks of the release that annotated it, until it is told to find them again."""

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake


@pytest.mark.slow
def test_recompute_corrects_the_stored_masks_and_no_other_signal(released, monkeypatch):
    monkeypatch.setenv("REDPAJAMA_SPARK_MODELS", str(released.inputs))
    right = released.rows("signals")
    right[0]["rps_doc_word_count"] = 12345  # As an import may have brought it.
    wrong = [row | {"edit_spans": [{"kind": 1, "start": 0, "end": 1, "line": 0}]} for row in right]
    table = DeltaTable(released.path / "signals")
    schema = pa.schema(table.schema().to_arrow())
    write_deltalake(table, pa.Table.from_pylist(wrong, schema), mode="overwrite")

    def pending(stage, *flags):
        return released.command(stage, "--dry-run", "--json", *flags).json["pending"].get(stage)

    # Filling in the signals that are newer than the lake leaves its masks alone.
    released.command("annotate")
    filled = released.rows("signals")
    assert [{name: row[name] for name in schema.names} for row in filled] == wrong
    released.command("build")
    assert not pending("annotate") and not pending("build")
    assert "the corrected masks" in pending("annotate", "--recompute")[0]

    released.command("annotate", "--recompute")

    assert released.rows("signals") == [new | old for new, old in zip(filled, right, strict=True)]
    assert not pending("annotate", "--recompute")
    assert pending("build")
