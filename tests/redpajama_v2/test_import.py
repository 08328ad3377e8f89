import copy
from collections import defaultdict

import pytest

from redpajama_spark.lake.tables import Tables
from redpajama_spark.redpajama_v2 import layout as published
from tests.redpajama_v2.layout import SCORES, edit_lines, read_lines, write_shard

HEAD, MIDDLE, TAIL = (f"2023-06/0000/en_{bucket}" for bucket in published.BUCKETS)


def assert_imported_as_published(lake, shards):
    signals = defaultdict(dict)
    for table in lake.versions():
        for row in lake.rows(table) if table.startswith(("signals", "scores_")) else ():
            signals[row["id"]] |= row
    signatures = {row["id"]: row["minhash"] for row in lake.rows("signatures")}
    documents = {row["imported_id"]: row for row in lake.rows("documents")}
    for key, golden_rows in shards.items():
        for number, golden in enumerate(golden_rows):
            document = documents[f"{key}.json.gz/{number}"]
            stored = signals[document["id"]]
            spans, bands = (
                published.to_spans(stored),
                published.to_bands(signatures[document["id"]]),
            )
            assert document["text"] == golden["text"]
            assert stored["snapshot"] == "CC-MAIN-2023-06"
            assert {k: spans[k] for k in golden["quality_signals"]} == golden["quality_signals"]
            assert {k: stored[k] for k in SCORES} == SCORES
            assert {k: v and [b.hex() for b in v] for k, v in bands.items()} == golden["minhash"]


def test_published_values_are_kept_and_a_recipe_builds_on_them(lake, tmp_path, edge_rows):
    recipe = tmp_path / "recipe.yaml"
    head = copy.deepcopy(edge_rows)
    # No text gives these values, so they can only come from the files.
    for number in (10, 11):
        head[number]["quality_signals"]["rps_doc_word_count"][0][2] = 987_654
        head[number]["quality_signals"]["rps_doc_stop_word_fraction"][0][2] = 7.0
    head[10]["minhash"] = {k: ["ab" * 4 * r] * b for k, (b, r) in published.BANDINGS.items()}
    write_shard(tmp_path, HEAD, head, duplicates=[11])
    write_shard(tmp_path, TAIL, edge_rows[20:25])
    recipe.write_text(
        "keep:\n  planted: rps_doc_word_count = 987654 AND rps_doc_stop_word_fraction = 7\n"
        "  fluent: ccnet_perplexity < 400\n  first: NOT is_duplicate\n"
    )

    imported = lake.command("import", "--input", tmp_path, "--json").json
    before = lake.versions()
    assert "Nothing is new" in lake.command("import", "--input", tmp_path).stdout
    assert lake.versions() == before
    built = lake.command("run", "--recipe", recipe, "--json").json

    assert imported["snapshots"] == {"CC-MAIN-2023-06": len(head) + 5}
    assert built["work"]["annotate"] == {}
    assert [row["text"] for row in lake.rows("corpus")] == [head[10]["text"]]
    assert_imported_as_published(lake, {HEAD: head})
    tail = [row for row in lake.rows("scores_perplexity") if row["ccnet_bucket"] == 2]
    assert [row["ccnet_perplexity"] for row in tail] == [777.7] * 5


@pytest.mark.slow
def test_every_golden_row_imports_with_equal_values(lake, tmp_path, shared_data):
    shards = defaultdict(list)
    for row in read_lines(shared_data / "golden" / "signals.jsonl.gz"):
        shards[f"2023-06/0000/{row['language']}_head"].append(row)
    for key, golden_rows in shards.items():
        write_shard(tmp_path, key, golden_rows)

    lake.command("import", "--input", tmp_path)

    assert_imported_as_published(lake, shards)


@pytest.mark.full
def test_a_misaligned_shard_waits_for_its_repair_and_a_missing_file_is_reported(
    lake, tmp_path, edge_rows
):
    edit_lines(write_shard(tmp_path, HEAD, edge_rows)["documents"], lambda records: records[1:])
    write_shard(tmp_path, MIDDLE, edge_rows[30:40])["quality_signals"].unlink()

    first = lake.command("import", "--input", tmp_path, expect=1)
    counts = [row["rps_doc_word_count"] for row in lake.rows("signals")]
    write_shard(tmp_path, HEAD, edge_rows)
    write_shard(tmp_path, MIDDLE, edge_rows[30:40])
    second = lake.command("import", "--input", tmp_path)

    assert "en_head.signals.json.gz is misaligned" in first.stderr
    assert f"no quality_signals file: documents/{MIDDLE}" in first.stderr
    assert counts == [
        row["quality_signals"]["rps_doc_word_count"][0][2] for row in edge_rows[30:40]
    ]
    assert "en_middle.signals.json.gz" in second.stderr
    assert len(lake.rows("documents")) == len(edge_rows) + 10


@pytest.mark.full
@pytest.mark.parametrize("killed_before", ["staging", "signatures", "sources"])
def test_after_a_kill_each_row_is_there_once(lake, tmp_path, edge_rows, monkeypatch, killed_before):
    write_shard(tmp_path, HEAD, edge_rows)
    committing = Tables.committing

    def dying(tables, name):
        if name == killed_before:
            raise OSError("killed")
        return committing(tables, name)

    with monkeypatch.context() as patch:
        patch.setattr(Tables, "committing", dying)
        lake.command("import", "--input", tmp_path, expect=1)
    lake.command("import", "--input", tmp_path)

    for table in ("documents", "signals", "signatures", "scores_perplexity", "scores_published"):
        assert len(lake.rows(table)) == len(edge_rows)
    assert lake.command("annotate", "--json").json["work"] == {"annotate": {}}


@pytest.mark.full
def test_imported_and_ingested_pages_never_share_a_snapshot(lake, tmp_path, edge_rows):
    texts = tmp_path / "texts.jsonl"
    texts.write_text('{"text": "A page of our own."}\n')
    write_shard(tmp_path, TAIL, edge_rows[30:33])
    lake.command("ingest", "--input", texts)

    refused = lake.command("import", "--input", tmp_path, "--snapshot", "local", expect=2)
    beside = lake.command("import", "--input", tmp_path)
    into = lake.command("ingest", "--input", texts, "--snapshot", "CC-MAIN-2023-06", expect=2)

    assert "--snapshot NEW" in refused.stderr
    assert "--snapshot NEW" in into.stderr
    assert "Signatures are computed" in beside.stderr


@pytest.mark.full
def test_an_import_does_not_bring_back_a_removed_page(lake, tmp_path, edge_rows):
    pages = [row | {"url": f"http://a.test/{n}"} for n, row in enumerate(edge_rows[30:33])]
    write_shard(tmp_path, HEAD, pages)
    lake.command("import", "--input", tmp_path)
    lake.command("remove", "--url", "http://a.test/1", "--yes")
    write_shard(tmp_path, MIDDLE, pages)

    lake.command("import", "--input", tmp_path)

    assert "http://a.test/1" not in [row["url"] for row in lake.rows("documents")]
    assert len(lake.rows("documents")) == len(lake.rows("scores_perplexity")) == 4
