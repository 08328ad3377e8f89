import random
import re

import pyarrow as pa
import pytest

from redpajama_spark.errors import RedPajamaError
from redpajama_spark.text.editing import apply_edits

SPLICES = pa.list_(pa.struct([("start", pa.int32()), ("end", pa.int32()), ("text", pa.string())]))


def edit(*rows):
    """Edit (text, kept lines, splices) rows, as a slice of a longer batch."""
    columns = zip(("x", "1", [(0, 1, "y")]), *rows, strict=True)
    types = (pa.string(), pa.string(), SPLICES)
    arrays = [pa.array(column, kind).slice(1) for column, kind in zip(columns, types, strict=True)]
    return apply_edits(*arrays).to_pylist()


def test_cut_lines_take_their_newline_with_them():
    rows = [("a\nb\nc", "101", None), ("a\r\nb", "10", None), ("a\nb\n", "10", None)]
    assert edit(*rows, ("a\nb", "00", None)) == ["a\nc", "a", "a\n", ""]


def test_splices_count_code_points_of_the_original():
    assert edit(("cut\n😀é x 語", "01", [(5, 6, "<E>"), (9, 10, "")])) == ["😀<E> x "]


def test_rows_without_edits_pass_through():
    rows = [(None, None, None), ("", None, []), ("a\n", None, None), ("b", None, [(0, 1, "c")])]
    assert edit(*rows) == [None, "", "a\n", "c"]


@pytest.mark.parametrize(
    "row", [("a\nb", "1", None), ("a", "11", None), ("a", None, [(0, 5, "")]), ("", "1", None)]
)
def test_edits_made_for_another_text_are_refused(row):
    with pytest.raises(RedPajamaError, match="do not fit"):
        edit(row)


def test_random_edits_equal_plain_python():
    rng = random.Random(3)
    rows, expected = [], []
    for _ in range(500):
        text = "".join(rng.choices("ab é語😀\n", k=rng.randrange(1, 40)))
        marks, splices, result = "", [], ""
        for line in re.finditer(r"[^\n]*\n|[^\n]+", text):
            marks += rng.choice("011")
            edited, length = line[0], len(line[0].rstrip("\n"))
            if length and rng.random() < 0.5:
                start, end = sorted(rng.sample(range(length + 1), 2))
                insert = rng.choice(["", "<ü>"])
                splices.append((line.start() + start, line.start() + end, insert))
                edited = edited[:start] + insert + edited[end:]
            result += edited if marks[-1] == "1" else ""
        rows.append((text, marks, splices or None))
        last_is_cut = marks[-1] == "0" and not text.endswith("\n")
        expected.append(result.removesuffix("\n") if last_is_cut else result)

    assert edit(*rows) == expected
