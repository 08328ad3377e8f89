import math
import random
from collections import Counter

import numpy as np
import pytest

from redpajama_spark.errors import UsageError
from redpajama_spark.report.bootstrap import DRAWS, Candidate, compare, draws, reference_of
from redpajama_spark.report.ngrams import ORDER, Reference, repeated_share
from tests.pipeline.helpers import prose


def plain_grams(text):
    padded = b"\xff" * (ORDER - 1) + text
    return [padded[at : at + ORDER] for at in range(len(text))]


def plain_bits(training, text):
    """Interpolated Kneser-Ney, as the textbook has it."""
    levels = [Counter(gram for one in training for gram in plain_grams(one))]
    while len(levels) < ORDER:
        levels.insert(0, Counter(gram[1:] for gram in levels[0]))
    bits = 0
    for gram in plain_grams(text):
        chance = 1 / 256
        for size, counts in enumerate(levels, start=1):
            followers = [n for other, n in counts.items() if other[:-1] == gram[-size:-1]]
            if followers:
                own = max(counts[gram[-size:]] - 0.75, 0)
                chance = (own + 0.75 * len(followers) * chance) / sum(followers)
        bits -= math.log2(chance)
    return bits


@pytest.mark.parametrize("seed", range(20))
def test_the_model_equals_a_plain_one(seed):
    draw = random.Random(seed)

    def texts(count):
        lengths = (draw.randrange(40) for _ in range(count))
        return ["".join(draw.choices("aab \0é語", k=length)).encode() for length in lengths]

    training, wanted = texts(seed % 5), texts(3)

    assert Reference(wanted).bits(training) == pytest.approx(
        [plain_bits(training, text) for text in wanted]
    )


def test_the_chances_of_the_next_byte_add_up_to_one():
    texts = [b"the riv", *(b"the riv" + bytes([byte]) for byte in range(255))]

    bits = Reference(texts).bits([prose(1).encode()])

    assert np.exp2(bits[0] - bits[1:]).sum() == pytest.approx(1, abs=1e-4)


def test_repeats_are_found_in_copies_and_not_across_the_gaps_between_texts():
    draw = random.Random(0)
    texts = [draw.randbytes(500).hex().encode() for _ in range(10)]

    assert repeated_share(texts) == repeated_share([b"short"] * 50) == repeated_share([]) == 0
    assert repeated_share(texts * 4) == 0.75


def test_every_draw_has_exactly_the_budget_and_a_large_pool_is_not_drawn_twice():
    draw = random.Random(0)
    pool = [Candidate(str(n), draw.random(), draw.randrange(1, 200)) for n in range(2000)]
    words = {candidate.id: candidate.words for candidate in pool}

    for budget in (1, 5000, sum(words.values())):
        chosen = draws(pool, budget)
        sizes = [sum(words[one] * share for one, share in own) for own in chosen]
        assert sizes == pytest.approx([budget] * DRAWS)
        assert chosen == draws(pool[::-1], budget)
    ids = [one for own in draws(pool, 5000) for one, _ in own]
    assert len(ids) == len(set(ids))


def test_luck_in_the_draws_or_the_texts_is_seldom_taken_for_a_difference():
    generator, sizes = np.random.default_rng(0), np.full(50, 1000.0)

    def bits(mean):
        luck = generator.normal(0, 0.05, (DRAWS, 1)) + generator.normal(0, 0.05, (1, len(sizes)))
        return sizes * (mean + luck)

    equal = Counter(compare(bits(3), bits(3), sizes, 0)["better"] for _ in range(100))
    unequal = Counter(compare(bits(3), bits(3.15), sizes, 0)["better"] for _ in range(20))

    assert equal["tie"] >= 92
    assert unequal == {"a": 20}


def test_a_single_reference_text_is_cut_into_passages_with_a_warning(caplog):
    assert len(reference_of([prose(1, 500)]).sizes) >= 20
    assert "fewer than 10 texts" in caplog.text


@pytest.mark.parametrize("texts", [[], ["Hello"]])
def test_a_reference_with_nothing_to_judge_by_is_refused(texts):
    with pytest.raises(UsageError, match="--reference"):
        reference_of(texts)
