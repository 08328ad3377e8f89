"""Seeded texts full of what trips up Unicode code, and a view of the tokeniser's output."""

import random
import string
import unicodedata

from redpajama_spark.text.buffers import as_texts, utf8_buffers
from redpajama_spark.text.layout import lay_out
from redpajama_spark.text.tokens import tokenise

IS_UNICODE_14 = unicodedata.unidata_version == "14.0.0"

_SPACES = [" "] * 12 + ["\n"] * 4 + [""] * 4 + ["\r\n", "\n\n", "\n \n", *"\t\x1c\x85\xa0\u2028　"]
_CHARS = (
    string.printable
    + "ΣΣΣσςΑάΐİıſẞßǅﬁÅⒶⅣª²½٣四〇é≠;ʰ·’”…•●–—。！।؟\0\x7f\u00ad\u200b\u200d\ufeff\ufe0f\ufffd\ue000"
    + "\u0301\u0316\u0327\u0334\u0344\u0345\u05b0\u0f73\u093c\u094d\u0e48\u3099"
    + "각가힣がカｶー漢字中文กำน้ाकЖж😀𝐀𐐀\U0001d160\uf90a\uf9b2\U0002f800"
)
_PHRASE_GROUPS = (
    "the|The|of|with|für|l'|d'un|don't|we'll|Mr.|U.S.|3.14|1,000|COVID-19|a-b|...|....|. . .|. .|#",
    "lorem ipsum|Lorem Ipsum|dolorem ıpſum|lorem|javascript|JavaScript|java-script|bad|bad word",
    "very bad word|terms of use|Privacy Policy|uses cookies|use of cookies|items in cart|sign-in",
    "read more...|[1]|[]|[edit]|[citation needed]|\n1.2K likes\n|\n(3 views|\n2024\n|\n- |\n* |{|}",
    "https://example.org/a?b=1|www.|ΟΔΟΣ|ΑΣ-Β|Zwischenergebnisse|a\0|a",
    # Kernels read eight bytes at a time.
    "abcdefgh|abcdefghi|abcdefghijklmno|ABCDEFGHIJKLMNOP|abcdefghijklmnopq|abcdefghijklmnopr",
)
_PHRASES = [phrase for group in _PHRASE_GROUPS for phrase in group.split("|")]
STOPWORDS = ("the", "of", "für", "a", "...", "abcdefghijklmnopq", "四", "don't")
BLOCKED = ("bad", "bad word", "very bad word", "e\u0301", "of the", "the  of", "ΟΔΟΣ", "😀")


def _fragment(rng):
    if rng.random() < 0.4:
        return rng.choice(_PHRASES)
    if IS_UNICODE_14 and rng.random() < 0.15:
        return chr(rng.choice([rng.randrange(0xD800), rng.randrange(0xE000, 0x20000)]))
    return "".join(rng.choices(_CHARS, k=rng.choice([1, 1, 2, 3, 5, 12])))


def random_texts(seed, count):
    """Each text draws on few fragments and copies its own passages, so that n-grams repeat."""
    rng = random.Random(seed)
    texts = []
    for _ in range(count):
        vocabulary = [_fragment(rng) for _ in range(rng.choice([1, 2, 5, 30, 100]))]
        parts = []
        for _ in range(rng.choice([0, 1, 2, 5, 20, 80])):
            if parts and rng.random() < 0.05:
                start = rng.randrange(len(parts))
                parts += parts[start : start + rng.randrange(40)]
            parts += [rng.choice(_SPACES), rng.choice(vocabulary)]
        texts.append("".join(parts[rng.randrange(2) :]) + rng.choice(["", "", "\n", " "]))
    return texts


def strings(spans):
    bounds = zip(spans.starts, spans.ends, strict=True)
    return [spans.data[start:end].tobytes().decode() for start, end in bounds]


def layout_of(*texts):
    return lay_out(utf8_buffers(as_texts(texts)))


def tokens_of(text):
    return strings(tokenise(layout_of(text)).tokens)
