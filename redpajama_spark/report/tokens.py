"""Estimate a corpus's tokens in each language from a sample of its text.

A document is drawn with a chance that follows its size. The mean of the sample's tokens per byte,
times the bytes, is then a fair estimate however unequal the sizes are.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow.compute as pc

from redpajama_spark.errors import UsageError
from redpajama_spark.models.tokenizer import Tokenizer
from redpajama_spark.report.queries import Queries

# Documents in all, shared out by bytes, and the least for one language.
_SAMPLE, _LEAST = 1000, 30
_IDS_AT_A_TIME = 500
# A document counts as often as an export writes it.
_SIZE = "CAST(text_bytes AS BIGINT) * copies"
# Of a normal distribution, 95% is within this many standard deviations.
_DEVIATIONS = 1.96


def estimate_tokens(queries: Queries, tokenizer: Tokenizer) -> dict[str, Any]:
    if not queries.version:
        raise UsageError("--tokenizer counts a corpus, and there is none yet. Run `run` first.")
    totals = queries.run(
        "SELECT language, count(*) AS documents, sum(copies) AS copies, "
        f"sum({_SIZE}) AS bytes FROM corpus GROUP BY 1"
    ).to_pylist()
    totals.sort(key=lambda row: (-row["bytes"], row["language"]))
    whole = sum(row["bytes"] for row in totals)
    # A document of this many bytes is sure to be drawn.
    sure = {}
    for row in totals:
        wanted = max(_LEAST, _SAMPLE * row["bytes"] / max(whole, 1))
        sure[row["language"]] = row["bytes"] / wanted if row["documents"] > wanted else 0.0
    counted = _counted(queries, tokenizer, sure) if totals else []
    languages, variance = {}, 0.0
    for row in totals:
        own = [(size, tokens) for language, size, tokens in counted if language == row["language"]]
        expected, error = ratio_estimate(own, row["bytes"], sure[row["language"]])
        # An export ends each document with one more token.
        ranged = _ranged(expected + row["copies"], error)
        languages[row["language"]] = {"documents": row["documents"], "sampled": len(own), **ranged}
        variance += error**2
    expected = sum(one["expected"] for one in languages.values())
    return {
        "tokenizer": tokenizer.name,
        "version": queries.version.name,
        **_ranged(expected, math.sqrt(variance)),
        "languages": languages,
    }


def ratio_estimate(
    sample: Sequence[tuple[int, int]], size: int, sure: float
) -> tuple[float, float]:
    """Return the tokens of `size` bytes and their standard error, from (bytes, tokens) pairs."""
    sizes, tokens = np.array(sample, float).reshape(-1, 2).T
    is_sure = sizes >= sure
    known, rest = float(tokens[is_sure].sum()), size - float(sizes[is_sure].sum())
    if not rest:
        return known, 0.0
    drawn = ~is_sure if np.count_nonzero(~is_sure) > 2 else sizes > 0
    ratios, missed = tokens[drawn] / sizes[drawn], np.where(is_sure, 1, 1 - sizes / sure)[drawn]
    if len(ratios) < 2:
        return known + rest * float(ratios.mean() if len(ratios) else 0.25), rest / 8
    spread = float(np.sum(missed * (ratios - ratios.mean()) ** 2)) / (len(ratios) - 1)
    return known + rest * float(ratios.mean()), rest * math.sqrt(spread / len(ratios))


def _counted(
    queries: Queries, tokenizer: Tokenizer, sure: dict[str, float]
) -> list[tuple[str, int, int]]:
    cases = " ".join(f"WHEN {queries.literal(code)} THEN {size:e}" for code, size in sure.items())
    drawn = f"{_SIZE} >= {queries.uniform('id')} * CASE language {cases} END"
    ids = queries.run(f"SELECT id FROM corpus WHERE {drawn} ORDER BY id")[0].to_pylist()
    counted: list[tuple[str, int, int]] = []
    for start in range(0, len(ids), _IDS_AT_A_TIME):
        some = ids[start : start + _IDS_AT_A_TIME]
        rows = queries.run(
            f"SELECT language, {_SIZE} AS size, copies, text FROM corpus ORDER BY id", some
        )
        for batch in rows.to_batches(64):
            tokens = pc.list_value_length(tokenizer.encode(batch["text"])).to_numpy() - 1
            columns = (
                batch["language"].to_pylist(),
                batch["size"].to_pylist(),
                (tokens * batch["copies"].to_numpy().astype(np.int64)).tolist(),
            )
            counted += zip(*columns, strict=True)
    return counted


def _ranged(expected: float, error: float) -> dict[str, int]:
    low, high = max(expected - _DEVIATIONS * error, 0), expected + _DEVIATIONS * error
    return {"low": round(low), "expected": round(expected), "high": round(high)}
