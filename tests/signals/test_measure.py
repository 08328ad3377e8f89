import math

import pandas as pd
import pyarrow as pa
import pytest
import xxhash

from redpajama_spark.config.dedup import MinHashSettings
from redpajama_spark.errors import UsageError
from redpajama_spark.models.wordlists import WordLists
from redpajama_spark.signals.api import quality_signals
from redpajama_spark.signals.measure import measure
from redpajama_spark.signals.registry import LINE_FLAGS, SIGNAL_SCHEMA, SIGNALS
from redpajama_spark.text import buffers, layout
from tests.signals.prose import PROSE
from tests.text.random_texts import BLOCKED, STOPWORDS, random_texts

TEXTS = [*random_texts(seed=3, count=20), None, "", PROSE["en"], None]


def rows(texts):
    batch = measure(texts, WordLists(STOPWORDS, BLOCKED), MinHashSettings())
    batch.validate(full=True)
    return batch.to_pylist()


def row(text):
    return rows([text])[0]


@pytest.mark.parametrize(
    "texts",
    [
        pa.array(TEXTS),
        pa.array(TEXTS, pa.large_string()),
        pa.array(["before", *TEXTS, "after"]).slice(1, len(TEXTS)),
        pa.chunked_array([TEXTS[:7], [], TEXTS[7:]], pa.string()),
        pa.array(TEXTS).dictionary_encode(),
        pd.Series(TEXTS),
        tuple(TEXTS),
    ],
    ids=["string", "large", "sliced", "chunked", "dictionary", "pandas", "tuple"],
)
def test_every_kind_of_column_gives_the_same_rows(texts):
    assert rows(texts) == rows(TEXTS)


def test_a_row_depends_neither_on_its_neighbours_nor_on_the_pieces(monkeypatch):
    alone = [row(text) for text in TEXTS]
    assert rows(TEXTS) == alone
    monkeypatch.setattr(buffers, "PIECE_ROWS", 4)
    assert rows(TEXTS) == alone


def test_pieces_are_bounded_but_never_cut_a_text():
    texts = pa.array(["ab", "cd", "efghijk", "", "l"])
    found = [piece.to_pylist() for piece in buffers.pieces(texts, size=4)]
    assert found == [["ab", "cd"], ["efghijk"], ["", "l"]]


def test_no_texts_give_no_rows_and_a_null_text_gives_nulls():
    assert measure([], WordLists()).schema == SIGNAL_SCHEMA
    assert rows([]) == []
    assert set(row(None).values()) == {None}


def test_what_utf8_cannot_hold_counts_as_one_replacement_character():
    expected = row("a\ufffd b")
    assert row("a\ud800 b") == expected
    assert rows(pa.array([b"a\xf0 b"]).view(pa.string())) == [expected]


@pytest.mark.parametrize("texts", ["one text", b"bytes", None, [1], [["a"]], pa.array([1.5])])
def test_anything_but_strings_is_refused(texts):
    with pytest.raises(UsageError, match="texts must"):
        measure(texts, WordLists())


def test_a_text_over_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(layout, "MAX_TEXT_BYTES", 10)
    with pytest.raises(UsageError, match="11 bytes is over the limit"):
        row("x" * 11)


@pytest.mark.parametrize("text", ["", "\n\n\n", "?!", "1234567890", " ", "\0"])
def test_texts_without_words_give_no_nan(text):
    for name, value in row(text).items():
        for number in value if isinstance(value, list) else [value]:
            assert not (isinstance(number, float) and not math.isfinite(number)), name


@pytest.mark.parametrize("newlines", ["\n", "\n\n", "\n\n\n", "\r\n\r\n"])
def test_blank_lines_are_not_duplicate_lines(newlines):
    found = row(newlines.join(f"This is paragraph {number}." for number in range(10)))
    assert found["doc_lines"] == 10
    assert found["doc_frac_dup_lines"] == found["doc_frac_dup_paragraphs"] == 0
    assert found["line_first_equal"] == list(range(len(found["line_ends"])))


def test_line_columns_describe_each_line():
    found = row("Dr. Who came. He left.[1]\n\n  1.2K likes \nEnable JavaScript {x}\n1.2K likes")
    flags = [{flag.name for flag in LINE_FLAGS if bits & flag.mask} for bits in found["line_flags"]]
    assert found["line_ends"] == [26, 27, 41, 63, 73]
    assert found["line_chars"] == [25, 0, 10, 21, 10]
    assert found["line_words"] == [5, 0, 2, 3, 2]
    assert found["line_sentences"] == [2, 0, 1, 1, 1]
    assert found["line_first_equal"] == [0, 1, 2, 3, 2]
    assert flags == [
        {"line_ends_sentence", "line_ends_c4_mark"},
        {"line_is_blank"},
        {"line_is_counter"},
        {"line_has_javascript", "line_has_curly_bracket"},
        {"line_is_counter"},
    ]


@pytest.mark.parametrize("language", PROSE)
def test_one_article_measures_alike_in_every_script(language):
    once, english = row(PROSE[language]), row(PROSE["en"])
    assert 0.7 < once["doc_words"] / english["doc_words"] < 1.6
    assert once["doc_frac_words_with_letter"] == 1
    assert once["doc_frac_dup_5gram"] == 0
    assert once["doc_frac_top_2gram"] < 0.1
    assert row(PROSE[language] * 4)["doc_frac_dup_10gram"] > 0.5


def test_redpajamas_word_count_still_sees_one_word_in_chinese():
    assert row(PROSE["zh"])["rps_doc_word_count"] == 1


@pytest.mark.parametrize("unit", ["a ", "a", ".", "[1]", "Σ'", "\u0301", "漢", "use cookies\n"])
def test_a_huge_text_of_one_repeated_unit_is_measured(unit):
    # Anything quadratic in five megabytes would never finish.
    text = unit * (5_000_000 // len(unit.encode()))
    found = measure([text], WordLists(STOPWORDS, BLOCKED), MinHashSettings())
    assert found["doc_chars"].to_pylist() == [len(text)]


def test_the_text_hash_is_xxh3_of_the_utf8():
    assert row(PROSE["ja"])["text_hash"] == xxhash.xxh3_128_digest(PROSE["ja"].encode())


def test_signals_that_need_an_absent_list_are_null():
    [found] = measure(["the bad word"], WordLists()).to_pylist()
    nulls = {name for name, value in found.items() if value is None}
    assert nulls == {signal.name for signal in SIGNALS if signal.word_list}


@pytest.mark.parametrize("language", ["fr", "FR", "fra"])
def test_quality_signals_uses_the_lists_of_the_language(language, tmp_path, monkeypatch):
    for name, content in {"stopwords/fr.json": '["le"]', "ldnoobw/fr.txt": "zut alors\n"}.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(content)
    monkeypatch.setenv("REDPAJAMA_SPARK_MODELS", str(tmp_path))
    table = quality_signals(["le chat, zut alors"], language)
    assert table.schema == SIGNAL_SCHEMA
    assert table["rps_doc_stop_word_fraction"].to_pylist() == [0.2]
    assert table["rps_doc_ldnoobw_words"].to_pylist() == [1]


@pytest.mark.parametrize("language", ["", "../en", None, ["en"]])
def test_quality_signals_refuses_what_is_no_language_code(language):
    with pytest.raises(UsageError, match="language must be"):
        quality_signals(["text"], language)
