import random
import re

import pyarrow as pa
import pytest

from redpajama_spark.signals.api import quality_signals
from redpajama_spark.text.patterns import (
    count_matches,
    match_spans,
    matching_lines,
    pattern_problem,
)

PATTERNS = [r"ab", r"^a", r"b$", r"(?i)A+b", r"é.", r"\bab\b", r"a\s+b", r"[😀語]+", r"a|ba"]


def texts(seed):
    draw = random.Random(seed)
    made = ["".join(draw.choices("aab é語😀\n\n", k=draw.randrange(40))) for _ in range(60)]
    return ["", "\n", "a", *made]


def lines(text):
    return text.removesuffix("\n").split("\n") if text else []


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("pattern", PATTERNS)
def test_counts_flags_and_spans_are_those_of_pythons_re(pattern, seed):
    given, compiled = texts(seed), re.compile(pattern, re.MULTILINE | re.ASCII)
    sliced = pa.array(["abab", *given])[1:]

    counts = count_matches(sliced, pattern)

    assert counts.tolist() == [len(compiled.findall(text)) for text in given]
    flags = [[bool(compiled.search(line)) for line in lines(text)] for text in given]
    assert matching_lines(sliced, pattern, counts).to_pylist() == flags
    for text, spans in zip(given, match_spans(sliced, pattern).to_pylist(), strict=True):
        expected, offset = [], 0
        for number, line in enumerate(lines(text)):
            for found in compiled.finditer(line):
                start, end = offset + found.start(), offset + found.end()
                expected.append({"start": start, "end": end, "line": number})
            offset += len(line) + 1
        assert spans == expected


def test_there_is_a_flag_for_each_line_that_signals_count():
    given = pa.array([*texts(7), "a\r\nb\r\n", "a\u2028b\x0bc"])

    flags = matching_lines(given, "a", count_matches(given, "a")).to_pylist()

    signals = quality_signals(given)["line_chars"].to_pylist()
    assert list(map(len, flags)) == [len(chars or []) for chars in signals]


def test_an_empty_match_is_no_edit_and_never_splits_a_character():
    assert match_spans(pa.array(["é語x"]), "x*").to_pylist() == [
        [{"start": 2, "end": 3, "line": 0}]
    ]


def test_a_pattern_that_makes_backtracking_explode_ends():
    assert count_matches(pa.array(["a" * 200_000 + "!"]), "^(a+)+$").tolist() == [0]


@pytest.mark.parametrize(
    "pattern", ["(a", "*.pdf", "(?<=a)b", r"(a)\1", "a{2000}{2000}", r"\C", "a" * 20_001]
)
def test_a_pattern_that_re2_cannot_run_is_described(pattern):
    assert pattern_problem(pattern)
    assert pattern_problem(r"\\C\pL+") is None
