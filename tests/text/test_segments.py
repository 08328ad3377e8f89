import random

import numpy as np
import pyarrow as pa
import pytest

from redpajama_spark.models.wordlists import WordLists
from redpajama_spark.signals.measure import measure
from redpajama_spark.text.segments import LINE_END, hash_segments
from tests.reference.bff import tokens

PIECES = [*"aZé3 \t.,;:'’_-!·", "я", "中", "の", "カ", "ー", "한", "ก", "٣", "क", "\n", "\r\n"]


def hashes(*texts):
    return [
        np.frombuffer(row, "<u2").tolist() for row in hash_segments(pa.array(texts)).to_pylist()
    ]


@pytest.mark.parametrize("seed", range(3))
def test_tokens_are_the_word_segments_of_unicode(seed):
    draw = random.Random(seed)
    texts = ["".join(draw.choices(PIECES, k=draw.randrange(30))) for _ in range(300)]
    texts += ["It's 3.14, e.g. 1,000 won't do", "cafe\u0301s and हिन्दी, soft\u00adhyphen"]

    for text, found in zip(texts, hashes(*texts), strict=True):
        segments = tokens(text)
        alone = [row[0] for row in hashes(*segments)] if segments else []
        assert [one for one in found if one != LINE_END] == alone, (text, segments)
        assert len(set(alone)) >= len(set(segments)) - 1


def test_lines_are_counted_as_the_signals_count_them():
    texts = ["", "\n", "a", "a\n", "a\n\n b ", "a\r\nb\u2028c"]
    lines = measure(pa.array(texts), WordLists())["line_chars"].to_pylist()

    assert [row.count(LINE_END) for row in hashes(*texts)] == list(map(len, lines))


def test_case_matters_and_spacing_does_not():
    assert hashes("One,  two") == hashes(" One , two ") != hashes("one, two")
