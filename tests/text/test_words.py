"""Normalised words, tokens, and their equality."""

import itertools
import sys

import pytest

from redpajama_spark.text import equality
from redpajama_spark.text import unicode as u
from redpajama_spark.text.bytewise import packed, scramble
from redpajama_spark.text.jit import kernel
from redpajama_spark.text.normalise import MOST_GROWTH, normalise
from redpajama_spark.text.tokens import tokenise
from scripts import make_unicode_tables
from tests.reference import redpajama
from tests.text.random_texts import IS_UNICODE_14, layout_of, random_texts, strings, tokens_of

needs_unicode_14 = pytest.mark.skipif(not IS_UNICODE_14, reason="needs Python 3.11's Unicode")
EVERY_CHAR = [code for code in range(sys.maxunicode + 1) if not 0xD800 <= code <= 0xDFFF]


def words_of(text):
    return strings(normalise(layout_of(text)).words)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("E-mail — now!", ["email", "—", "now"]),
        ("ΟΔΟΣ ΑΣ-Β Σ Α.Σ ΑΣ\u0301", ["οδος", "ασβ", "σ", "ας", "ας\u0301"]),
        ("İ ẞ ﬁ ≠", ["i\u0307", "ß", "ﬁ", "=\u0338"]),
        ("é-\u0316 각", ["e\u0316\u0301", "\u1100\u1161\u11a8"]),
    ],
)
def test_words_lose_ascii_punctuation_and_case_and_are_decomposed(text, words):
    assert words_of(text) == words


def test_a_million_marks_on_one_letter_are_put_in_order():
    [word] = words_of("a" + "\u0301\u0316" * 500_000)
    assert word == "a" + "\u0316" * 500_000 + "\u0301" * 500_000


@needs_unicode_14
@pytest.mark.slow
def test_every_character_normalises_as_in_python_and_within_the_room_allowed():
    chars = [chr(code) for code in EVERY_CHAR if code < 0x32000 or 0xE0000 <= code < 0xE1000]
    text = " ".join(f"{char} AΣ{char} {char}Σ" for char in chars)
    assert words_of(text) == redpajama.normalise(text).split()
    for char in chars:
        assert len(redpajama.normalise(char).encode()) <= MOST_GROWTH * len(char.encode())


@needs_unicode_14
@pytest.mark.full
def test_the_shipped_tables_are_what_the_script_makes():
    @kernel
    def describe(code):
        return u.properties(code), u.lower(code), u.fold(code)

    for code in EVERY_CHAR:
        char = chr(code)
        bits, folded = make_unicode_tables.properties(char), make_unicode_tables.fold(char)
        assert describe(code) == (bits, ord(char.lower()[0]), ord(folded))


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ('"Well," she said... (twice)!', '" Well , " she said ... ( twice ) !'),
        ("We'll pay $1,000.50 at 10:30", "We 'll pay $ 1,000.50 at 10:30"),
        ("Dr. J. Lee left the U.S. early.Then", "Dr. J. Lee left the U.S. early . Then"),
        ("well-known COVID-19 -- and/or AT&T", "well - known COVID-19 -- and / or AT&T"),
        ("(https://example.org/a-b?c=1),", "( https://example.org/a-b?c=1 ) ,"),
        ("Ask me@example.org.", "Ask me@example.org ."),
        ("l'eau d’été", "l' eau d’ été"),
        ("हिन्दी भाषा। می\u200cخواهم، كَتَبَ", "हिन्दी भाषा । می\u200cخواهم ، كَتَبَ"),
        ("用Python写。", "用 Python 写 。"),
    ],
)
def test_tokens_part_words_from_punctuation(text, tokens):
    assert tokens_of(text) == tokens.split()


def test_tokens_hold_every_character_but_the_spaces_once():
    for text in random_texts(seed=5, count=300):
        tokens = tokenise(layout_of(text)).tokens
        assert "".join(strings(tokens)) == "".join(text.split())
        assert tokens.sizes.tolist() == list(map(len, strings(tokens)))


def test_a_passage_without_spaces_is_cut_alike_wherever_it_stands():
    passage = "城市的公共图书馆不仅提供书籍还为居民举办各种讲座和展览"
    inner = tokens_of(passage)[2:-1]
    assert len(inner) > 5
    for before in ("今", "今天", "我们发现"):
        assert " ".join(inner) in " ".join(tokens_of(before + passage + "活动"))


def test_long_words_with_equal_hashes_are_told_apart(monkeypatch):
    # The hash of 16 bytes is scramble(seed ^ first eight) ^ last eight. Look for a beginning
    # whose difference from "aaaaaaaa" an ASCII ending can cancel.
    monkeypatch.setattr(equality, "SEED", 0)
    scrambled = kernel(lambda eight: scramble(eight))
    word = "aaaaaaaabbbbbbbb"
    target = scrambled(packed(word)) ^ packed(word[8:])
    for number in itertools.count(10_000_000):
        ending = (scrambled(packed(str(number))) ^ target).to_bytes(8, "little", signed=True)
        if all(0x20 < byte < 0x7F for byte in ending):
            break
    twin = f"{number}{ending.decode()}"

    chunks = layout_of(f"{word} {twin} {twin} {word}").chunks
    assert equality.first_equals(chunks).tolist() == [0, 1, 1, 0]
