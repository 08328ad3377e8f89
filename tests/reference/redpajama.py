"""RedPajama-V2's model-free signals and MinHash in plain Python, to check the kernels against.

Exact on Python 3.11. Later versions know more of Unicode, and differ on a few characters.
"""

import hashlib
import math
import re
import string
import unicodedata
from collections import Counter

import numpy as np

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_PRIME = 2**61 - 1
_random = np.random.RandomState(42)
_A, _B = np.array(
    [[_random.randint(low, _PRIME, dtype=np.uint64) for low in (1, 0)] for _ in range(128)]
).T


def normalise(text):
    return unicodedata.normalize("NFD", " ".join(text.translate(_NO_PUNCTUATION).lower().split()))


def split_lines(text):
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def grams(words, size):
    return list(zip(*(words[start:] for start in range(size)), strict=False))


def _share(part, whole, if_empty=0.0):
    return round(part / whole, 8) if whole else if_empty


def signals(text, stopwords, blocked):
    """Return the 28 signals by name. The two lists are sets."""
    normalised = normalise(text)
    words = normalised.split()
    return {
        **_word_signals(normalised, words, blocked),
        **_run_signals(text, stopwords if words else set()),
        **_gram_signals(words),
        **_line_signals(split_lines(text)),
    }


def _word_signals(normalised, words, blocked):
    counts = Counter(words)
    entropy = 0.0
    for count in counts.values():  # Not sum(), which compensates from Python 3.12 on.
        entropy += -count / len(words) * math.log(count / len(words))
    lorem = "lorem ipsum" in normalised and len(re.findall("(?i)lorem ipsum", normalised))
    sizes = {entry.count(" ") + 1 for entry in blocked}
    return {
        "rps_doc_word_count": len(words),
        "rps_doc_mean_word_length": _share(sum(map(len, words)), len(words), None),
        "rps_doc_frac_unique_words": _share(len(counts), len(words), None),
        "rps_doc_unigram_entropy": round(entropy, 8) if words else None,
        "rps_doc_lorem_ipsum": _share(lorem, len(normalised)),
        "rps_doc_ldnoobw_words": sum(
            " ".join(gram) in blocked for size in sizes for gram in grams(words, size)
        ),
    }


def _run_signals(text, stopwords):
    runs = re.findall(r"\w+|[^\w\s]+", text)
    symbols = text.count("#") + text.count("...") + text.count("…")
    with_letter = sum(re.search("[a-zA-Z]", run) is not None for run in runs)
    return {
        "rps_doc_num_sentences": sum(
            re.search(r"\w", piece) is not None for piece in re.split("[.!?]", text)
        ),
        "rps_doc_symbol_to_word_ratio": _share(symbols, len(runs), None),
        "rps_doc_frac_all_caps_words": _share(sum(map(str.isupper, runs)), len(runs), None),
        "rps_doc_frac_no_alph_words": round(1.0 - with_letter / len(runs), 8) if runs else None,
        "rps_doc_stop_word_fraction": _share(sum(run in stopwords for run in runs), len(runs)),
        "rps_doc_curly_bracket": _share(text.count("{") + text.count("}"), len(text)),
    }


def _gram_signals(words):
    total = sum(map(len, words))
    found = {}
    for size in (2, 3, 4):
        [(gram, count)] = Counter(grams(words, size)).most_common(1) or [((), 0)]
        chars = sum(map(len, gram)) * count if count > 1 else 0
        found[f"rps_doc_frac_chars_top_{size}gram"] = _share(chars, total)
    for size in range(5, 11):
        windows = grams(words, size)
        counts = Counter(windows)
        covered = set()
        for start, gram in enumerate(windows):
            if counts[gram] > 1:
                covered.update(range(start, start + size))
        chars = sum(len(words[at]) for at in covered)
        found[f"rps_doc_frac_chars_dupe_{size}grams"] = _share(chars, total)
    return found


def _line_signals(lines):
    normalised = [normalise(line) for line in lines]
    ellipses = sum(line.rstrip().endswith(("...", "…")) for line in lines)
    bullets = [int(line.lstrip().startswith(tuple("•‣▶◀◦■□▪▫–"))) for line in lines]
    return {
        "rps_doc_frac_lines_end_with_ellipsis": _share(ellipses, len(lines), None),
        "rps_lines_num_words": [len(line.split()) for line in normalised],
        "rps_lines_javascript_counts": [line.split().count("javascript") for line in normalised],
        "rps_lines_numerical_chars_fraction": [
            _share(sum(map(str.isnumeric, line)), len(line)) for line in normalised
        ],
        "rps_lines_uppercase_letter_fraction": [
            _share(sum(map(str.isupper, line)), len(line)) for line in lines
        ],
        "rps_lines_ending_with_terminal_punctution_mark": [
            int(line.rstrip().endswith(tuple(".!?”"))) for line in lines
        ],
        "rps_lines_start_with_bulletpoint": bullets or [None],
    }


def shingles(text, size=13):
    return [" ".join(gram).encode() for gram in grams(normalise(text).split(), size)]


def minhash(text, size=13):
    digests = b"".join(hashlib.sha1(shingle).digest()[:4] for shingle in shingles(text, size))
    if not digests:
        return None
    hashes = np.frombuffer(digests, "<u4").astype(np.uint64)[:, None]
    return ((hashes * _A + _B) % np.uint64(_PRIME)).astype(np.uint32).min(axis=0).tolist()
