"""Runs in datatrove's environment: prints why FineWeb-2's filters drop each text of a JSONL file.

The second argument is the file of FineWeb-2's published settings.
"""

import gzip
import json
import sys
from functools import cache, lru_cache
from pathlib import Path

import offline  # noqa: F401

# isort: split
from datatrove.data import Document
from datatrove.pipeline import filters
from datatrove.utils.word_tokenizers import load_word_tokenizer

with gzip.open(sys.argv[2]) as lines:
    SETTINGS = {row["lid176"]: row for row in map(json.loads, lines)}


@cache
def steps(code: str) -> list:
    given = SETTINGS[code]
    language = given["label"]
    splitter = load_word_tokenizer(language)
    splitter.word_tokenize = lru_cache(4)(splitter.word_tokenize)

    def own(*names: str) -> dict:
        return {"language": language} | {name: given[name] for name in names}

    off = dict.fromkeys(["dup_para_frac", "dup_line_char_frac", "dup_para_char_frac"], 0)
    return [
        filters.GopherRepetitionFilter(**off, **own("dup_line_frac", "top_n_grams", "dup_n_grams")),
        filters.FineWebQualityFilter(
            short_line_thr=999, char_duplicates_ratio=0.1, **own("line_punct_thr", "new_line_ratio")
        ),
        filters.GopherQualityFilter(
            stop_words=given["stopwords"],
            **own("min_avg_word_length", "max_avg_word_length", "max_non_alpha_words_ratio"),
        ),
    ]


if __name__ == "__main__":
    with Path(sys.argv[1]).open() as lines:
        for page in map(json.loads, lines):
            results = (step.filter(Document(page["text"], "0")) for step in steps(page["language"]))
            print(json.dumps(next((result[1] for result in results if result is not True), None)))
