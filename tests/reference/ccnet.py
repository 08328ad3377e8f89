"""CCNet's steps in plain Python, to compare the kernels with."""

import hashlib
import re
import unicodedata
from collections import Counter

PUNCTUATION = {
    **dict(zip("，、。“”„«»《》「」´’∶：–━►", ',,."""""""""\'\'::---', strict=True)),
    **dict(zip("？！；～％（）\u3008\u3009【】", "?!;~%()<>[]", strict=True)),
    "．": ". ",
    "…": "...",
    "—": " - ",
}
CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f]")


def line_hash(line):
    form = CONTROLS.sub("", re.sub(r"\d", "0", line.strip().lower()))
    form = "".join(char for char in form if char not in PUNCTUATION)
    return int.from_bytes(hashlib.sha1(form.encode()).digest()[:8], "little")


def language_model_form(text):
    text = unicodedata.normalize("NFD", text.strip().lower())
    text = re.sub(r"\d", "0", "".join(c for c in text if unicodedata.category(c) != "Mn"))
    return CONTROLS.sub("", "".join(PUNCTUATION.get(char, char) for char in text))


def deduplicate(payloads, min_length):
    """Return each WET payload's text after line dedup, or None if it is dropped."""
    bodies = [
        [line.strip() for line in re.split("\r\n|\r|\n", re.sub("(\r\n|\r|\n)\\Z", "", payload))][
            1:
        ]
        for payload in payloads
    ]
    bodies = [lines if len("\n".join(lines)) >= min_length else [] for lines in bodies]
    firsts = [{} for _ in bodies]
    for lines, first in zip(bodies, firsts, strict=True):
        for line in lines:
            first.setdefault(line_hash(line), line)
    documents = Counter(hashed for first in firsts for hashed in first)
    return [
        "\n".join(line for hashed, line in first.items() if documents[hashed] == 1) or None
        for first in firsts
    ]
