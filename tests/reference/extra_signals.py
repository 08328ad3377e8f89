"""The signals beyond RedPajama-V2's in plain Python, given a way to cut a text into tokens."""

import functools
import itertools
import re
from collections import Counter

from redpajama_spark.signals.registry import LINE_FLAGS, SHORT_STOP_LISTS
from redpajama_spark.text import unicode as u
from scripts import make_unicode_tables
from tests.reference.redpajama import grams, split_lines

properties = functools.cache(make_unicode_tables.properties)

_CITATIONS = re.compile(r"(\[[0-9]*]|\[edit]|\[citation needed])+\Z")
_POLICY = re.compile("terms of use|(privacy|cookie) policy|(uses|use of|use) cookies")
_PROMPT = re.compile(r"items in cart|\Asign-in|read more...\Z", re.DOTALL)
_COUNTER = re.compile(
    r"\W*\d[\d,.]*[kmb]?\s+(likes|shares|comments|retweets|reposts|quotes|bookmarks|upvotes"
    r"|downvotes|downloads|views|followers)\W*"
)


def _share(part, whole):
    return part / whole if whole else 0.0


def _count(text, bits):
    return sum(bool(properties(char) & bits) for char in text)


def _lower_ascii(text):
    return text.encode().lower().decode()


def _words(tokens):
    return [token for token in tokens if _count(token, u.LETTER | u.NUMBER)]


def signals(text, tokens_of):
    lines = [line.strip() for line in split_lines(text)]
    paragraphs = [part.strip() for part in re.split(r"\n\s*\n", text) if part.strip()]
    tokens = tokens_of(text)
    return {
        **_token_signals(text, tokens),
        **_gram_signals(text, tokens),
        **_chunk_signals(text),
        **_line_shares(lines),
        **_duplicates("line", [line for line in lines if line], len(text)),
        **_duplicates("paragraph", paragraphs, len(text)),
        "line_ends": list(itertools.accumulate(map(len, split_lines(text)))),
        "line_chars": [len(line) for line in lines],
        "line_words": [_line_words(line, tokens_of) for line in lines],
        "line_sentences": [_sentences(tokens_of(line)) for line in lines],
        "line_first_equal": [lines.index(line) if line else at for at, line in enumerate(lines)],
        "line_flags": [_flags(line) for line in lines],
    }


def _token_signals(text, tokens):
    words = _words(tokens)
    with_letter = sum(any(map(str.isalpha, token)) for token in tokens)
    letters = _count(text, u.LETTER | u.MARK)
    return {
        "doc_chars": len(text),
        "doc_tokens": len(tokens),
        "doc_words": len(words),
        "doc_mean_word_length": _share(sum(map(len, words)), len(words)),
        "doc_hash_ratio": _share(text.count("#"), len(tokens)),
        "doc_ellipsis_ratio": _share(text.count("...") + text.count("…"), len(tokens)),
        "doc_frac_tokens_with_letter": _share(with_letter, len(tokens)),
        "doc_frac_words_with_letter": _share(with_letter, len(words)),
        "doc_frac_letter_chars": _share(letters, len("".join(text.split()))),
        "doc_frac_unspaced_chars": _share(_count(text, u.UNSPACED), letters),
        "doc_frac_garbled_chars": _share(_count(text, u.GARBLED), len(text)),
        **{
            f"doc_stop_words_{language}": len(set(listed.split()) & set(tokens))
            for language, listed in SHORT_STOP_LISTS.items()
        },
    }


def _gram_signals(text, tokens):
    found = {}
    for size in (2, 3, 4):
        [(gram, count)] = Counter(grams(tokens, size)).most_common(1) or [((), 0)]
        found[f"doc_frac_top_{size}gram"] = _share(len(" ".join(gram)) * count, len(text))
    for size in range(5, 11):
        windows, met, chars, at = grams(tokens, size), set(), 0, 0
        while at < len(windows):
            if windows[at] in met:
                chars += sum(map(len, windows[at]))
                at += size
            else:
                met.add(windows[at])
                at += 1
        found[f"doc_frac_dup_{size}gram"] = _share(chars, len(text))
    return found


def _chunk_signals(text):
    chunks = text.split()
    symbols = sum(map(text.count, ("#", "...", ". . .", "…")))
    without_letter = sum(not any(map(str.isalpha, chunk)) for chunk in chunks)
    return {
        "doc_chunks": len(chunks),
        "doc_mean_chunk_length": _share(sum(map(len, chunks)), len(chunks)),
        "doc_frac_chunks_without_letter": _share(without_letter, len(chunks)),
        "doc_symbol_chunk_ratio": _share(symbols, len(chunks)),
        "doc_stop_chunks_en": sum(
            chunk.lower() in SHORT_STOP_LISTS["en"].split() for chunk in chunks
        ),
    }


def _line_shares(lines):
    filled = [line for line in lines if line]
    counts = {
        "list": sum(line[0] in "●•*-" for line in filled),
        "ellipsis": sum(line.endswith(("...", ". . .", "…")) for line in filled),
        "end_mark": sum(_count(line[-1], u.SENTENCE_END) for line in filled),
        "short": sum(len(line) <= 30 for line in filled),
    }
    return {
        "doc_lines": len(filled),
        "doc_frac_bullet_lines": _share(sum(line[0] in "•-" for line in filled), len(lines)),
        **{f"doc_frac_{name}_lines": _share(count, len(filled)) for name, count in counts.items()},
    }


def _duplicates(part, blocks, chars):
    counts = Counter(blocks)
    later = [block for block, count in counts.items() for _ in range(count - 1)]
    repeated = [block for block in blocks if counts[block] > 1]
    return {
        f"doc_frac_dup_{part}s": _share(len(later), len(blocks)),
        f"doc_frac_dup_{part}_chars": _share(len("".join(later)), chars),
        f"doc_frac_repeated_{part}s": _share(len(repeated), len(blocks)),
        f"doc_frac_repeated_{part}_chars": _share(len("".join(repeated)), len("".join(blocks))),
    }


def _line_words(line, tokens_of):
    return sum(
        max(len(_words(tokens_of(chunk))), 1) if _count(chunk, u.UNSPACED) else 1
        for chunk in line.split()
    )


def _sentences(tokens):
    marks = make_unicode_tables.SENTENCE_ENDS
    shape = "".join(
        "w" if _words([token]) and before != "[" else "." * (token in marks)
        for before, token in itertools.pairwise(["", *tokens])
    )
    return bool(tokens) + shape.count(".w")


def _flags(line):
    lower = _lower_ascii(line)
    uncited = _CITATIONS.sub("", lower)
    facts = {
        "line_is_blank": not line,
        "line_ends_sentence": _count(uncited[-1:], u.SENTENCE_END),
        "line_ends_c4_mark": uncited.endswith(tuple('.?!"')) and not uncited.endswith("..."),
        "line_ends_apostrophe": uncited.endswith("'"),
        "line_ends_ellipsis": line.endswith(("...", ". . .", "…")),
        "line_is_list_item": line.startswith(tuple("●•*-")),
        "line_has_long_word": any(len(chunk) > 1000 for chunk in line.split()),
        "line_has_lorem_ipsum": "lorem ipsum" in lower,
        "line_has_javascript": "javascript" in lower,
        "line_has_curly_bracket": "{" in line,
        "line_has_policy": _POLICY.search(lower),
        "line_is_uppercase": 2 * sum(map(str.isupper, line)) > len(line),
        "line_is_digits": line.isdecimal(),
        "line_is_counter": _COUNTER.fullmatch(lower),
        "line_is_prompt": len(line.split()) <= 10 and _PROMPT.search(lower),
    }
    return sum(flag.mask for flag in LINE_FLAGS if facts[flag.name])
