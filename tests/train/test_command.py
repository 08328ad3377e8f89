import json
import shlex

import pytest
import yaml

from redpajama_spark.train.fitting import auc
from tests.models import tiny_models as tiny


def write_texts(path, texts, kind="crawl"):
    lines = (json.dumps({"text": text, "url": f"http://{kind}.test/"}) + "\n" for text in texts)
    path.write_text("".join(lines))
    return path


def lake_auc(lake, table, column):
    domains = {row["id"]: row["domain"] for row in lake.rows("documents")}
    scores = lake.rows(table)
    good, bad = (
        [row[column] for row in scores if domains[row["id"]] == domain]
        for domain in ("good.test", "crawl.test")
    )
    return auc(good, bad)


@pytest.mark.full
def test_each_trained_model_prints_the_entry_that_adds_its_column_alone(lake, tmp_path):
    crawl = tiny.sentences(tiny.SHOPPING, 200)
    reference = write_texts(tmp_path / "reference.jsonl", tiny.sentences(tiny.SCIENCE, 60))
    unseen = write_texts(tmp_path / "good.jsonl", tiny.sentences(tiny.SCIENCE, 20, seed=1), "good")
    inputs = ("--input", write_texts(tmp_path / "crawl.jsonl", crawl), "--input", unseen)
    lake.command("ingest", *inputs, "--set", "language.min_score=0")
    lake.command("annotate")
    before = lake.versions()
    flags = ("--reference", reference, "--name", "science", "--texts", "150")

    printed = lake.command("train", "classifier", *flags, "--out", tmp_path / "my model.bin").stdout
    dsir = lake.command("train", "dsir", *flags, "--out", tmp_path / "dsir.json", "--json").json
    assert lake.versions() == before
    [assignment] = shlex.split(printed.split("--set ")[1].splitlines()[0])
    lake.command("annotate", "--set", assignment)
    lake.command("annotate", "--set", f"scores={json.dumps(dsir['settings']['scores'])}")

    assert "Held-out AUC" in printed
    assert list(yaml.safe_load(printed)["scores"]["classifiers"]) == ["science"]
    changed = {table for table, version in lake.versions().items() if version != before.get(table)}
    assert changed == {"runs", "scores_science", "scores_dsir_science"}
    assert lake_auc(lake, "scores_science", "science_score") >= 0.9
    assert lake_auc(lake, "scores_dsir_science", "science_importance") >= 0.9


@pytest.mark.full
def test_trained_cutoffs_divide_the_lake_at_their_percentiles(lake, tmp_path):
    texts = tiny.sentences(f"{tiny.SCIENCE} which were found", 200)
    tiny.write_language_model(tmp_path, "en", tiny.sentences(tiny.SCIENCE, 50, seed=1))
    models = {"tokenizer": f"{tmp_path}/en.sp.model", "model": f"{tmp_path}/en.arpa.bin"}
    lake.command("ingest", "--input", write_texts(tmp_path / "crawl.jsonl", texts))

    fitted = lake.command(
        *("train", "cutoffs", "--language", "EN", "--head", "20", "--middle", "50", "--json"),
        *("--set", f"scores.perplexity={json.dumps(models)}"),
    ).json
    lake.command("annotate", "--set", f"scores={json.dumps(fitted['settings']['scores'])}")

    buckets = [row["ccnet_bucket"] for row in lake.rows("scores_perplexity")]
    shares = [buckets.count(bucket) / fitted["texts"]["en"] for bucket in range(3)]
    assert shares == pytest.approx([0.2, 0.3, 0.5], abs=0.03)
