"""Runs in datatrove's environment: prints why each preset drops each text of a JSONL file."""

import json
import sys
from functools import lru_cache
from pathlib import Path

import offline  # noqa: F401

# isort: split
from datatrove.data import Document
from datatrove.pipeline import filters
from datatrove.utils.word_tokenizers import load_word_tokenizer

# Cache the tokens, or each filter would tokenise the same text again.
_english = load_word_tokenizer("eng")
_english.word_tokenize = lru_cache(4)(_english.word_tokenize)

GOPHER = [filters.GopherRepetitionFilter(), filters.GopherQualityFilter()]
PRESETS = {
    "gopher": GOPHER,
    "c4": [filters.C4QualityFilter()],
    "fineweb": [
        *GOPHER,
        filters.C4QualityFilter(filter_no_terminal_punct=False),
        filters.FineWebQualityFilter(),
    ],
}


def reason(text: str, steps: list) -> str | None:
    document = Document(text, "0")
    results = (step.filter(document) for step in steps)
    return next((result[1] for result in results if result is not True), None)


if __name__ == "__main__":
    with Path(sys.argv[1]).open() as lines:
        for line in lines:
            text = json.loads(line)["text"]
            print(json.dumps({name: reason(text, steps) for name, steps in PRESETS.items()}))
