"""The spam count and the test for server errors, in plain Python."""

import re

from redpajama_spark.signals.spam import listed_terms, spellings_of
from redpajama_spark.text.unicode import UNSPACED, WORD, properties

_PHP = r".*(\.php|\.inc|eval\(\)'d code|in unknown) on line [0-9]+"
_DRUPAL = r"(warning|notice|deprecated function|strict warning|user warning): .*\(line .*\)"
_ERROR = re.compile(rf"({_PHP}|{_DRUPAL})\.?", re.ASCII | re.IGNORECASE | re.DOTALL)
_TERMS = [(term, spellings_of(term)) for term in listed_terms()]


def signals(text):
    lines = re.findall(r"[^\n]*\n|[^\n]+", text)
    small = text.encode().lower().decode()
    return {
        "doc_spam_terms": sum(min(_uses(small, *term), 3) for term in _TERMS),
        "line_server_error": [int(bool(_ERROR.fullmatch(line.strip()))) for line in lines],
    }


def _uses(text, term, spellings):
    places = [
        (start, start + len(spelling))
        for spelling in spellings
        if spelling in text
        for start in range(len(text))
        if text.startswith(spelling, start)
    ]
    return sum(_may_start(text, at) and _may_end(text, at, end, term) for at, end in places)


def _may_start(text, at):
    before, after = re.search(r"\S*\Z", text[:at])[0], re.match(r"\S*", text[at:])[0]
    return not before or any(properties(ord(char)) & UNSPACED for char in before + after)


def _may_end(text, start, end, term):
    if term.endswith("*") or end == len(text) or properties(ord(text[start])) & UNSPACED:
        return True
    return properties(ord(text[end])) & (WORD | UNSPACED) != WORD
