import gzip
import json
import shutil

import pyarrow.parquet as pq
import pytest

from redpajama_spark import Lake, RedPajamaError, UsageError
from redpajama_spark.scores import function_code
from redpajama_spark.testing import TemporaryLake
from tests.annotate.own_logic import KEPT, TRUST, corpus_of, expected_corpus, pages, write_files
from tests.models.onnx_models import tiny_classifier
from tests.pipeline.helpers import (
    Killed,
    contents,
    forbid_spark,
    prose,
    watching_commits,
    write_jsonl,
)
from tests.upkeep.lakes import content_of

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def own_logic(spark, tmp_path_factory):
    """A lake whose user's files have been deleted since. Do not change it."""
    folder = tmp_path_factory.mktemp("own")
    lake = TemporaryLake(folder / "lake")
    lake.command("run", *write_files(folder / "mine"))
    shutil.rmtree(folder / "mine")
    return lake


@pytest.fixture
def copy(own_logic, tmp_path):
    return own_logic.copy_to(tmp_path / "lake")


def changed_tables(lake, before):
    return {table for table, version in lake.versions().items() if version != before.get(table)}


def test_a_function_a_pattern_a_table_and_a_field_pick_what_plain_python_picks(own_logic):
    assert corpus_of(own_logic) == expected_corpus()
    status = own_logic.command("status", "--json").json
    assert not status["out_of_date"]
    assert status["hits"] == {
        "matches_cookie": sum("cookies" in page["text"] for page in pages()),
        "trust": sum(page["url"].split("/")[2] in TRUST for page in pages()),
        "edu": sum(bool(page["metadata"]) for page in pages()),
    }


def test_explain_shows_every_score_and_the_edit_without_spark(own_logic, monkeypatch):
    forbid_spark(monkeypatch)

    page = Lake(own_logic.path).explain(KEPT)

    assert list(page.scores) == [
        "shouting",
        "matches_cookie",
        "line_matches_cookie",
        "trust_rank",
        "edu",
    ]
    assert page.scores["trust_rank"] == TRUST[KEPT.split("/")[2]]
    assert page.rules[0]["values"] == {"shouting": page.scores["shouting"]}
    assert [edit["original"] for edit in page.edits] == ["Share on R"]


def test_explain_by_a_recipe_in_spark_agrees_with_the_stored_decisions(own_logic):
    lake = Lake(own_logic.path)
    recipe = lake.status(release="latest").recipe

    stored, judged = lake.explain(KEPT).to_dict(), lake.explain(KEPT, recipe=recipe).to_dict()

    assert stored | {"corpus": None} == judged | {"corpus": None}
    assert lake.diff("latest", recipe).unchanged == len(expected_corpus())


def test_new_documents_are_scored_from_the_lakes_own_copies(copy, tmp_path):
    more = write_jsonl(tmp_path / "more.jsonl", {"https://a.test/new": "LOUD"})

    copy.command("run", "--input", more)

    scores = copy.command("explain", "a.test/new", "--json").json["scores"]
    assert (scores["shouting"], scores["trust_rank"]) == (1, 0.9)


def test_adding_a_score_computes_only_its_table_and_remove_erases_its_rows(copy, tmp_path):
    lake = Lake(copy.path)
    (tmp_path / "t.csv").write_text(f"url,note\n{KEPT},seen\n")
    entries = {
        "scores_first": {"scores.python.first": lambda text: text[:40]},
        "scores_matches_the": {"scores.patterns.the": r"\bthe\b"},
        "scores_t": {"scores.tables.t": {"path": tmp_path / "t.csv", "key": "url"}},
        "scores_filename": {"scores.fields.filename": {"path": "id", "type": "string"}},
        "scores_m": {
            "scores.onnx.m": tiny_classifier(tmp_path / "m", [[0], [1], [0], [0], [0], [0]])
        },
    }
    for table, settings in entries.items():
        before = copy.versions()
        lake.run(settings=settings)
        assert changed_tables(copy, before) == {table, "runs"}
    page = lake.explain(KEPT)
    assert page.scores["first"] == expected_corpus()[KEPT][:40] and page.scores["m_score"] > 150
    assert (page.scores["t_note"], page.scores["filename"]) == (
        "seen",
        f"own-{KEPT.rpartition('/')[2]}",
    )
    lake.release("one")

    lake.remove(url=KEPT, yes=True)

    for file in copy.path.rglob("*.parquet"):
        if (
            file.relative_to(copy.path).parts[0] not in ("removed", "runs")
            and "_delta_log" not in file.parts
        ):
            assert page.id.encode() not in content_of(file), file


def test_remembered_code_runs_only_in_commands_that_compute_scores(copy, tmp_path):
    witness, file = tmp_path / "ran", tmp_path / "loud.py"
    file.write_text(f"open({str(witness)!r}, 'w').close()\ndef f(text): return 1\n")
    copy.command("ingest", "--retry", "damaged", "--set", f"scores.python.loud={file}:f")
    assert "not computed yet" in copy.command("status").stdout and not witness.exists()
    copy.command("annotate")
    witness.unlink()
    # Else this process would have the module already, and loading it would leave no trace.
    function_code._shipped.cache_clear()
    file.write_text(file.read_text() + "\n")

    for command in (
        ["status"],
        ["sql", "FROM signals"],
        ["sample"],
        ["explain", KEPT],
        ["build"],
        ["diff", "1", "none"],
    ):
        copy.command(*command)

    assert not witness.exists()
    assert "has changed" in copy.command("run").stderr and not witness.exists()
    copy.command("annotate", "--recompute")
    assert witness.exists()


def test_a_changed_function_needs_recompute_and_may_change_its_type(copy):
    lake, recipe = Lake(copy.path), {"keep": {"long": "size > 950"}}
    lake.run(settings={"scores.python.size": len}, recipe=recipe)
    settings = {"scores.python.size": lambda text: {"kind": "long" if len(text) > 950 else "short"}}
    with pytest.raises(UsageError, match="--recompute"):
        lake.annotate(settings=settings)

    lake.run(settings=settings, recipe={"keep": {"long": "size_kind = 'long'"}}, recompute=True)

    assert lake.diff(2, 3).unchanged == len(copy.rows("corpus")) > 0
    assert lake.explain(KEPT, release=2).status in ("kept", "dropped")
    lake.remove(url=KEPT, yes=True)
    assert len(copy.rows("scores_size")) == len(copy.rows("documents"))


def test_a_function_that_raises_is_named_and_can_simply_be_corrected(copy, tmp_path):
    file, lake = tmp_path / "mine.py", Lake(copy.path)
    file.write_text("def ratio(text):\n    return 1 / ('Share' not in text)\n")
    with pytest.raises(
        RedPajamaError,
        match=r"^The function ratio .*ZeroDivisionError.* line 2 of \S+mine.py, "
        r"on the document \w{32} \(https",
    ):
        lake.annotate(settings={"scores.python.ratio": f"{file}:ratio"})
    file.write_text("def ratio(text):\n    return 2\n")

    lake.annotate()

    assert {row["ratio"] for row in copy.rows("scores_ratio")} == {2}


def test_a_function_that_is_added_to_a_file_leaves_its_other_scores_alone(copy, tmp_path):
    file, lake = tmp_path / "mine.py", Lake(copy.path)
    file.write_text("def one(text):\n    return 1\n")
    lake.annotate(settings={"scores.python.one": f"{file}:one"})
    file.write_text(file.read_text() + "def two(text):\n    return 2\n")
    before = copy.versions()

    lake.annotate(settings={"scores.python.two": f"{file}:two"})
    lake.gc()

    assert before["scores_one"] == copy.versions()["scores_one"]
    assert not any(lake.run(dry_run=True).pending.values())
    assert lake.sql("SELECT DISTINCT one, two FROM signals").to_pylist() == [{"one": 1, "two": 2}]


def test_new_columns_for_one_snapshot_do_not_erase_the_scores_of_another(copy, tmp_path):
    lake, more = Lake(copy.path), write_jsonl(tmp_path / "b.jsonl", {"https://a.test/b": prose(-1)})
    before = copy.rows("scores_edu")

    with pytest.raises(UsageError, match="rows of local would be lost"):
        lake.run(input=more, snapshot="b", settings={"scores.fields.edu.type": "string"})

    assert copy.rows("scores_edu") == before
    with pytest.raises(UsageError, match="the score 'edu' is no longer in the settings"):
        lake.run(settings={"scores.fields.edu": None})


def test_a_table_that_is_read_in_place_is_needed_only_for_new_documents(copy, tmp_path):
    lake, folder = Lake(copy.path), tmp_path / "parts"
    folder.mkdir()
    (folder / "0.csv").write_text("domain,n\na.test,1\n")
    lake.annotate(settings={"scores.tables.t": {"path": folder, "key": "domain"}})
    shutil.rmtree(folder)

    lake.run()

    with pytest.raises(UsageError, match="no CSV file, Parquet file or Delta table"):
        lake.run(input=write_jsonl(tmp_path / "b.jsonl", {"https://a.test/b": prose(-1)}))


def test_a_new_pattern_in_an_edit_is_looked_for_by_run_and_not_by_build(copy):
    lake, edit = Lake(copy.path), {"pattern": "please", "replace": "now"}
    with pytest.raises(UsageError, match="edit 'polite' has not been looked for"):
        lake.build(recipe={"edits": {"polite": edit}})
    lake.run(recipe={"edits": {"polite": edit}})

    lake.build(recipe={"edits": {"other_name": edit | {"replace": "!"}}})

    assert corpus_of(copy)[KEPT].endswith("Réseau, !")


def test_a_costly_score_on_a_sample_trains_a_fast_one_for_all(copy, tmp_path):
    lake = Lake(copy.path)

    def costly(text):
        assert "Share" in text or "Mill" in text or "Hello" in text, "not selected"
        return text.count("cookies")

    entry = {"function": costly, "where": "matches_share > 0", "sample": "90%"}
    hits = lake.annotate(
        settings={"scores.python.costly": entry, "scores.patterns.share": "Share"}
    ).hits
    trained = lake.train_classifier(from_="costly", name="fast", out=tmp_path / "fast.bin")
    lake.annotate(settings=trained.settings)

    assert (
        45
        < hits["costly"]
        == len(copy.rows("scores_costly"))
        == trained.texts + trained.held_out
        < 60
    )
    assert "correlation" in str(trained)
    assert all(0 <= row["fast_score"] <= 2 for row in copy.rows("scores_fast"))
    assert len(copy.rows("scores_fast")) == 120


@pytest.mark.parametrize(
    "moment",
    ["after scores_matches_costly", "after scores_trust"],
)
def test_scores_from_queries_are_stored_once_through_a_kill(copy, tmp_path, monkeypatch, moment):
    more = write_jsonl(
        tmp_path / "more.jsonl", {f"https://a.test/n{n}": prose(-n) for n in range(1, 9)}
    )
    flags = "run", "--input", more, "--set", "scores.patterns.costly={pattern: the, sample: 0.5}"
    clean = copy.copy_to(tmp_path / "clean")
    hits = clean.command(*flags, "--json").json["hits"]

    with pytest.raises(Killed), watching_commits(monkeypatch, moment):
        copy.command(*flags)

    assert copy.command(*flags, "--json").json["hits"] == hits
    assert contents(copy) == contents(clean)


def test_export_carries_scores_and_the_inputs_own_fields(copy, tmp_path):
    lake, own = Lake(copy.path), {page["url"]: page for page in pages()}
    for format in ("jsonl", "dolma", "parquet"):
        lake.export(
            out=tmp_path / format, format=format, columns="EDU,metadata,site,date,trust_rank,url"
        )

    def lines(format):
        return [
            json.loads(line)
            for f in (tmp_path / format).rglob("*.gz")
            for line in gzip.decompress(f.read_bytes()).splitlines()
        ]

    plain = lines("jsonl")
    assert {row["url"]: row["text"] for row in plain} == expected_corpus()
    for row in plain:
        page = own[row["url"]]
        assert row["metadata"] == {"id": page["id"], "metadata": page["metadata"]}
        assert (row["edu"], row["trust_rank"]) == (page["metadata"]["edu"], TRUST[row["site"]])
    assert [row["metadata"]["edu"] for row in lines("dolma")] == [row["edu"] for row in plain]
    stored = pq.read_table(tmp_path / "parquet" / "train-00000.parquet").to_pylist()
    assert [row | {"metadata": json.loads(row["metadata"])} for row in stored] == plain
