import hashlib
import random
import unicodedata

import datasketch
import numpy as np
import pyarrow as pa
import pytest

from redpajama_spark.config.dedup import MinHashSettings
from redpajama_spark.errors import UsageError
from redpajama_spark.models.wordlists import WordLists
from redpajama_spark.signals.api import minhash
from redpajama_spark.signals.measure import measure
from redpajama_spark.signals.signatures import shingle_hashes
from tests.reference import redpajama
from tests.signals.prose import PROSE
from tests.text.random_texts import random_texts

SCHEMES = ["default", "redpajama-v2"]


def agreement(first, second):
    one, other = minhash([first, second]).to_pylist()
    return np.mean(np.equal(one, other))


def stored(texts, **settings):
    return measure(texts, WordLists(), MinHashSettings(**settings))["minhash"].to_pylist()


def unpacked(signatures):
    return [value and np.frombuffer(value, "<u4").tolist() for value in signatures]


@pytest.mark.parametrize("size", [1, 13])
def test_the_redpajama_scheme_equals_the_reference_on_random_unicode(size):
    # One long word of each length puts the end of a shingle at every place in a SHA-1 block.
    texts = [*random_texts(seed=size, count=300), *("x" * length for length in range(200))]
    found = unpacked(stored(texts, scheme="redpajama-v2", shingle_size=size))
    assert found == [redpajama.minhash(text, size) for text in texts]


@pytest.mark.parametrize("language", ["en", "hi", "ar"])
def test_the_redpajama_scheme_equals_datasketch(language):
    # Before 2.0 datasketch had only the scheme that it now calls legacy.
    options = {} if datasketch.__version__.startswith("1.") else {"scheme": "legacy"}
    sketch = datasketch.MinHash(num_perm=128, seed=42, **options)
    sketch.update_batch(redpajama.shingles(PROSE[language]))
    assert minhash([PROSE[language]], "redpajama-v2").to_pylist() == [sketch.hashvalues.tolist()]


def test_the_default_scheme_is_frozen():
    # Lakes hold these values. If they must change, so must ALGORITHM_VERSION.
    [values] = minhash(["one two three four five six"]).to_pylist()
    assert values[:4] == [2410460237, 662934436, 3425665461, 493211470]
    digest = hashlib.sha256(b"".join(stored(list(PROSE.values())))).hexdigest()
    assert digest == "25cbc1c861cf74bb5e54d8b73ad75dac7cf203f4e4eab8d96e8d702a9fd389d0"


@pytest.mark.parametrize("scheme", SCHEMES)
def test_the_function_gives_what_is_stored(scheme):
    texts = ["", PROSE["en"], None, "short", PROSE["hi"]]
    found = minhash(texts, scheme)
    assert found.type == pa.list_(pa.uint32())
    assert found.to_pylist() == unpacked(stored(texts, scheme=scheme))
    assert [values and len(values) for values in found.to_pylist()] == [None, 128, None, None, 128]
    assert minhash([], scheme).to_pylist() == []


@pytest.mark.parametrize(
    ("text", "shingles"),
    [
        ("one two three four", 0),
        ("?! ... -- ** ## ++", 0),
        ("one two, three-four five", 1),
        ("一二三四", 0),
        ("一二三，四五六", 2),
        ("用Python写code吧", 1),
        ("ที่นี่มีน้ำ", 1),
        ("हिन्दी भाषा बहुत सुंदर", 0),
    ],
)
def test_a_shingle_is_five_words_or_unspaced_letters(text, shingles):
    assert len(shingle_hashes(pa.array([text]), MinHashSettings())[0]) == shingles
    assert minhash([text])[0].is_valid == (shingles > 0)


def test_case_accents_punctuation_and_spacing_do_not_count():
    text = "Le café de l'été ferme à 20 heures"
    variants = [
        "LE CAFE, DE L’ÉTÉ\n\nfer\u00adme a ２０ heures!",
        unicodedata.normalize("NFD", text),
    ]
    assert [agreement(text, variant) for variant in variants] == [1, 1]


def test_a_word_hashes_alike_at_any_place_and_with_or_without_an_accent():
    # ASCII is hashed eight bytes at a time, and other text one character at a time.
    settings = MinHashSettings(shingle_size=1)
    for size in range(1, 70):
        word = "".join("aB3z"[index % 4] for index in range(size))
        texts = [" " * gap + word for gap in range(70)] + ["á" + word[1:], word]
        hashes = shingle_hashes(texts, settings).to_pylist()
        assert len(hashes[0]) == 1
        assert hashes == [hashes[0]] * len(texts)


def test_word_order_and_numbers_count():
    assert agreement("one two three four five", "two one three four five") == 0
    assert agreement("room 101 is on floor 1", "room 202 is on floor 2") == 0


@pytest.mark.parametrize("language", ["zh", "ja", "th"])
def test_pages_without_spaces_are_near_only_to_their_copies(language):
    rng = random.Random(1)
    letters = [char for char in PROSE[language] if char.isalpha()]
    page, *others = ("".join(rng.choices(letters, k=1000)) for _ in range(10))
    assert agreement(page, f"{page[:300]}猫{page[301:700]}狗{page[701:]}") > 0.9
    assert max(agreement(page, other) for other in others) < 0.1


@pytest.mark.parametrize(("length", "shared"), [(12, 9), (100, 60), (400, 360)])
def test_agreement_estimates_jaccard_as_128_independent_draws_would(length, shared):
    pairs = 400
    texts = [
        " ".join(f"w{pair}x{word}{side * (word >= shared)}" for word in range(length))
        for pair in range(pairs)
        for side in "ab"
    ]
    values = np.array(minhash(texts).to_pylist())
    estimates = (values[0::2] == values[1::2]).mean(axis=1)
    jaccard = (shared - 4) / (2 * (length - 4) - (shared - 4))
    spread = (jaccard * (1 - jaccard) / 128) ** 0.5
    assert abs(estimates.mean() - jaccard) < 3.5 * spread / pairs**0.5
    assert 0.85 < estimates.std() / spread < 1.15


def test_an_unknown_scheme_is_refused_with_the_known_ones():
    with pytest.raises(UsageError, match="default or redpajama-v2"):
        minhash(["text"], "redpajama")
