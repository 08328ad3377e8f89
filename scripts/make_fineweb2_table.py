"""Write the table of FineWeb-2's settings that ships in redpajama_spark/models/.

    python -m scripts.make_fineweb2_table fineweb-2-languages.jsonl.gz

The input has a JSON line for each language: its file in `configs/` and its weights in
`misc/rehydration/` of huggingface/fineweb-2, and its word splitter in huggingface/datatrove.
"""

import gzip
import json
import sys
from pathlib import Path
from typing import Any

import pyarrow as pa

from redpajama_spark.models import fineweb2
from redpajama_spark.models.wordlists import WordLists
from redpajama_spark.signals.measure import measure
from redpajama_spark.signals.registry import SHORT_STOP_LISTS

_MOST_COPIES = "10"
_SIMPLE_REHYDRATION = [[1, 1], [2, 2], [3, 3], [5, 5], [100, 8], [1000, 1]]
# These find words with a dictionary or a model, and not by the spaces between them.
_SEGMENTERS = ("Thai", "Burmese", "Tibetan", "Khmer", "Lao", "Kiwi")
_SEGMENTED_LANGUAGES = ("zh", "lzh", "ja")
# In a Korean word, about.
_MORPHEMES = 2


def language_row(given: dict[str, Any]) -> dict[str, Any]:
    is_segmented = (
        given["splitter"].startswith(_SEGMENTERS)
        or given["splitter_language"] in _SEGMENTED_LANGUAGES
    )
    thresholds = {
        "language_score": given["language_score"],
        "min_word_length": 0 if is_segmented else given["min_avg_word_length"],
        "max_word_length": max(given["max_avg_word_length"], 15 * is_segmented),
        "tokens_with_letter": given["max_non_alpha_words_ratio"],
        "stop_words": 2,
        "end_mark_lines": given["line_punct_thr"],
        "newlines": given["new_line_ratio"],
        "dup_lines": given["dup_line_frac"] or 1,  # There, 0 turns the rule off.
        **{f"top_{size}gram": limit for size, limit in given["top_n_grams"]},
        **{f"dup_{size}gram": limit for size, limit in given["dup_n_grams"]},
    }
    if given["splitter"].startswith("Kiwi"):
        # Kiwi counts morphemes, where we count the words between spaces.
        share = thresholds["tokens_with_letter"]
        thresholds["tokens_with_letter"] = round(share / (share + _MORPHEMES * (1 - share)), 3)
        thresholds["newlines"] = round(thresholds["newlines"] * _MORPHEMES, 3)
    stop_words = list(dict.fromkeys(given["stopwords"]))
    counts = measure(pa.array(stop_words), WordLists())["doc_tokens"].to_pylist()
    tokens = {
        word for word, n in zip(stop_words, counts, strict=True) if n == 1 and not is_segmented
    }
    # These lists have `l'`, which is a token only before a letter.
    tokens.update(SHORT_STOP_LISTS.get(given["lid176"], "").split())
    return {
        "labels": list(filter(None, [given["label"], given["lid176"]])),
        "thresholds": [
            thresholds[name.removeprefix(fineweb2.PREFIX)] for name in fineweb2.THRESHOLDS
        ],
        "stop_words": [word for word in stop_words if word in tokens],
        "stop_strings": [word for word in stop_words if word not in tokens],
        "rehydration": (given["rehydration"] or {}).get(_MOST_COPIES, _SIMPLE_REHYDRATION),
    }


def main(source: str) -> None:
    with gzip.open(source) as lines:
        rows = [language_row(json.loads(line)) for line in lines]
    content = json.dumps(rows, ensure_ascii=False, separators=(",", ":")).encode()
    Path(fineweb2.__file__).with_name(fineweb2.FILE).write_bytes(gzip.compress(content, mtime=0))


if __name__ == "__main__":
    main(sys.argv[1])
