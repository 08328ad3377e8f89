import numpy as np
import pytest

from redpajama_spark.config.dedup import DedupSettings
from redpajama_spark.dedup.clusters import duplicates_in_memory
from tests.dedup.made_up import clusters, table
from tests.dedup.real_text import (
    invented,
    jaccard,
    near_copy,
    passages,
    signature_rows,
    wet_texts,
)

ARABIC_WORDS = [invented("ابتثجحخدذرزسشصضطظعغفقكلمنهوي", 5, seed) for seed in range(500)]
CHINESE = [chr(code) for code in range(0x4E00, 0x5600)]
JAPANESE = [*(chr(code) for code in range(0x3042, 0x3094)), *CHINESE[:40]]
THAI = [chr(code) for code in range(0x0E01, 0x0E2F)]


def clusters_of(texts):
    return clusters(duplicates_in_memory(table(signature_rows(texts)), DedupSettings()).to_pylist())


def share_found(texts, pairs):
    cluster_of = {id: name for name, ids in clusters_of(texts).items() for id in ids}
    return np.mean([cluster_of.get(f"{n}a", "a") == cluster_of.get(f"{n}b") for n in range(pairs)])


@pytest.fixture(scope="module")
def real(shared_data):
    texts = wet_texts(shared_data)
    return {
        "words": (passages(texts[:500], r"[a-z]+", 300), " "),
        "chinese": (passages(texts, r"[\u4e00-\u9fff]", 300), ""),
    }


@pytest.mark.parametrize("script", ["words", "chinese"])
@pytest.mark.parametrize(
    ("similarity", "least", "most"), [(0.9, 0.99, 1), (0.8, 0.85, 1), (0.49, 0, 0)]
)
def test_planted_pairs_are_found_as_the_s_curve_says(real, script, similarity, least, most):
    (filler, *originals), joiner = real[script][0][:501], real[script][1]
    random = np.random.default_rng(0)
    texts = {}
    for original in originals:
        copy = near_copy(original, similarity, random.permutation(filler).tolist(), random)
        if similarity <= jaccard(original, copy) <= similarity + 0.01:
            n = len(texts) // 2
            texts |= {f"{n}a": joiner.join(original), f"{n}b": joiner.join(copy)}

    found = share_found(texts, pairs := len(texts) // 2)

    print(f"{script} at {similarity}: {found:.1%} of {pairs} pairs")
    assert pairs > 200
    assert least <= found <= most


@pytest.mark.slow
def test_pairs_are_found_among_100_000_pages_that_share_a_template(real):
    words = real["words"][0]
    template, random = words[0][:180], np.random.default_rng(1)
    phrases = [" ".join(p[start : start + 3]) for p in words for start in range(0, 300, 30)]
    head, texts = " ".join(template), {}
    for n, picks in enumerate(random.integers(len(phrases), size=(100_000, 40)).tolist()):
        texts[f"{n}a"] = " ".join([head, *(phrases[pick] for pick in picks)])
    for n in range(1000):
        filler = random.permutation(words[1]).tolist()
        texts[f"{n}b"] = " ".join(near_copy(texts[f"{n}a"].split(), 0.9, filler, random))

    found = clusters_of(texts)

    print(f"{len(found)} of 1000 pairs")
    assert all(ids == {name, name.replace("a", "b")} for name, ids in found.items())
    assert len(found) >= 990


@pytest.mark.parametrize("alphabet", [CHINESE, JAPANESE, THAI])
def test_a_near_copy_in_a_script_without_spaces_is_found_and_the_rest_stay(alphabet):
    texts = {f"page-{n}": invented(alphabet, 1000, n) for n in range(10)}
    texts |= {f"arabic-{n}": invented(ARABIC_WORDS, 200, n, " ") for n in range(10)}
    page = texts["page-3"]
    texts["page-copy"] = f"{page[:300]}龍{page[301:700]}龍{page[701:]}"

    assert clusters_of(texts) == {"page-3": {"page-3", "page-copy"}}


def test_short_texts_are_merged_only_with_their_exact_copies():
    texts = ["red boat", "green hill", "red boat", "", "\n", "?!", "...", "1", "Red boat", "好"]

    assert clusters_of({str(n): text for n, text in enumerate(texts)}) == {"0": {"0", "2"}}
