import json

import numpy as np
import pytest

from redpajama_spark.api.results.audit import render_audit
from redpajama_spark.config.dedup import DedupSettings, MinHashSettings
from redpajama_spark.dedup.audit import audit
from redpajama_spark.dedup.clusters import duplicates_in_memory
from tests.dedup.made_up import SPARK_SCHEMA, table
from tests.dedup.real_text import jaccard, near_copy, signature_rows


def audited(spark, words):
    texts = {id: " ".join(passage) for id, passage in words.items()}
    rows = signature_rows(texts)
    found = duplicates_in_memory(table(rows), DedupSettings()).select(range(4)).to_pylist()
    pages = [(id, f"https://example.org/{id}", text) for id, text in texts.items()]
    return audit(
        spark.createDataFrame(rows, SPARK_SCHEMA),
        spark.createDataFrame(
            found, "id string, cluster_id string, cluster_size long, similarity double"
        ),
        spark.createDataFrame(pages, "id string, url string, text string"),
        MinHashSettings(),
        DedupSettings(),
    )


def passage(name, start=0):
    return [f"{name}{n}" for n in range(start, start + 400)]


@pytest.mark.slow
def test_the_audit_shows_drift_along_a_chain_and_near_misses(spark):
    random = np.random.default_rng(0)
    words = {f"chain-{n}": passage("c", 16 * n) for n in range(8)}
    words |= {"short-1": ["red", "boat"], "short-2": ["red", "boat"]}
    for n in range(20):
        words[f"apart-{n}a"] = passage(f"p{n}x")
        words[f"apart-{n}b"] = near_copy(passage(f"p{n}x"), 0.55, passage(f"f{n}x"), random)
    drift = [jaccard(words["chain-0"], words[f"chain-{n}"]) for n in range(1, 8)]

    result = json.loads(json.dumps(audited(spark, words)))

    assert result["precision"] == (1 + sum(value >= 0.7 for value in drift)) / 8 < 1
    assert result["merged"]["least_similar"][0]["jaccard"] == drift[-1]
    misses = result["near_misses"]
    assert misses["histogram"][5] == misses["pairs"] > 0 == misses["at_threshold"]
    assert [cluster["size"] for cluster in result["largest_clusters"]] == [8, 2]
    report = "\n".join(render_audit(result))
    assert "Precision 62.5%" in report
    assert "https://example.org/chain-7" in report


@pytest.mark.slow
def test_an_audit_of_distinct_pages_says_that_nothing_was_merged(spark):
    result = audited(spark, {name: passage(name) for name in "abc"})

    assert next(render_audit(result)) == "No documents were merged."
