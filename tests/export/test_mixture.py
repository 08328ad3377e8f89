from collections import Counter

import pytest

from redpajama_spark.errors import UsageError
from redpajama_spark.export.mixture import SamplingPlan, largest_sample, with_split
from redpajama_spark.export.options import ExportOptions
from tests.export.samples import as_corpus, as_ids, documents, json_rows, to_folder

ROWS = documents(2000, cluster_size=lambda n: [1, 1, 1, 2, 4, 5, 900][n % 7])
GERMAN = sum(len(as_ids(row["text"])) for row in ROWS if row["language"] == "de")


def exported(spark, folder, tokenizer, **options):
    manifest, _ = to_folder(
        as_corpus(spark, ROWS), folder, ExportOptions("jsonl", **options), tokenizer
    )
    rows, tokens = json_rows(folder), Counter()
    for row in rows:
        tokens[row["language"]] += len(as_ids(row["text"]))
    return manifest, rows, tokens


@pytest.mark.parametrize(
    ("budget", "max_epochs", "epochs", "last_tier"),
    [(9, 1, 0, None), (10, 1, 0, -9), (59, 1, 0, -5), (99, 1, 1, None), (150, 3, 2, -5)],
)
def test_a_pool_gives_the_most_that_fits(budget, max_epochs, epochs, last_tier):
    tiers = [(-9, 10), (-5, 20), (0, 30)]

    assert largest_sample(tiers, budget, max_epochs) == SamplingPlan(
        epochs=epochs, last_tier=last_tier
    )


@pytest.mark.parametrize(("key_version", "is_one_page"), [(1, False), (2, True)])
def test_the_split_follows_the_key_that_a_lake_began_with(spark, key_version, is_one_page):
    urls = [(f"https://a.example/p?srsltid={n}", "text") for n in range(50)]
    rows = spark.createDataFrame(urls, "url string, text string")

    split = with_split(rows, ExportOptions("jsonl", validation=0.5), key_version).collect()

    assert (len({row.split for row in split}) == 1) == is_one_page


def test_a_budget_is_shared_by_weight_and_never_exceeded(spark, tmp_path, tokenizer):
    budget = 3 * GERMAN // 2
    options = {"max_tokens": budget + 5000, "weights": {"de": budget, "other": 5000}}

    manifest, rows, tokens = exported(spark, tmp_path, tokenizer, **options, max_epochs=2)

    assert budget - 600 < tokens["de"] <= budget
    assert 5000 - 300 < tokens["en"] <= 5000
    assert set(Counter(row["id"] for row in rows if row["language"] == "de").values()) == {1, 2}
    delivered = manifest["splits"]["train"]["languages"]
    assert {language: counts["tokens"] for language, counts in delivered.items()} == tokens
    assert delivered["de"]["distinct_documents"] == 500


@pytest.mark.slow
def test_weights_alone_use_up_the_scarcest_language(spark, tmp_path):
    _, _, sizes = exported(spark, tmp_path, None, weights={"de": 1, "en": 2})

    assert sizes["de"] == GERMAN
    assert sizes["en"] == pytest.approx(2 * GERMAN, rel=0.02)


@pytest.mark.slow
def test_a_language_that_runs_short_is_reported(spark, tmp_path, tokenizer, caplog):
    _, _, tokens = exported(spark, tmp_path, tokenizer, weights={"de": 1}, max_tokens=10**9)

    assert tokens == {"de": GERMAN}
    assert f"'de' gives {GERMAN:,} of the 1,000,000,000 tokens" in caplog.text
    with pytest.raises(UsageError, match="--weight names fr"):
        exported(spark, tmp_path / "fr", None, weights={"fr": 1})


@pytest.mark.slow
def test_large_clusters_are_upsampled_in_training_only(spark, tmp_path, tokenizer):
    options = {"upsample": {5: 3, 2: 2}, "validation": 0.1, "max_tokens": 100_000}

    manifest, _, tokens = exported(spark, tmp_path, tokenizer, **options)

    assert 99_000 < manifest["tokens"] == tokens.total() <= 100_000
    for split, expected in (("train", [1, 2, 2, 3, 3]), ("validation", [1] * 5)):
        copies = Counter(
            (row["id"], row["cluster_size"]) for row in json_rows(tmp_path, f"{split}-*")
        )
        found = {(size, count) for (_, size), count in copies.items()}
        assert found == set(zip([1, 2, 4, 5, 900], expected, strict=True))
