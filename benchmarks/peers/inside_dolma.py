"""Runs in Dolma's environment: tags the texts of a JSON Lines file, and prints the CPU time."""

import json
import os
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import offline  # noqa: F401


def gopher(path: str) -> dict:
    from dolma.core.data_types import Document
    from dolma.taggers.gopher import GopherTaggerV2

    rows = map(json.loads, Path(path).read_text().splitlines())
    documents = [Document(source="benchmark", version="1", **row) for row in rows]
    tagger = GopherTaggerV2()
    started = time.process_time()
    for document in documents:
        tagger.predict(document)
    return {"cpu_seconds": time.process_time() - started}


if __name__ == "__main__":
    with TemporaryDirectory() as nltk_data:
        # On import Dolma downloads this unless it exists. The Gopher tagger never reads it.
        Path(nltk_data, "tokenizers", "punkt", "PY3").mkdir(parents=True)
        os.environ["NLTK_DATA"] = nltk_data
        print(json.dumps(gopher(sys.argv[1])))
