import pytest

from redpajama_spark import storage
from redpajama_spark.errors import UsageError
from redpajama_spark.models import wordlists
from redpajama_spark.models.store import ModelStore
from redpajama_spark.models.wordlists import WordLists, all_word_lists, word_lists


@pytest.fixture
def save(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("REDPAJAMA_SPARK_MODELS", str(tmp_path))
    monkeypatch.setenv("REDPAJAMA_SPARK_OFFLINE", "1")
    wordlists._warn_absent.cache_clear()
    return lambda name, content: storage.write_bytes(str(tmp_path / name), content)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_lists_read_the_same_however_they_were_saved(save, encoding):
    save("stopwords/de.json", '["für",\r\n "Der"]\r\n'.encode(encoding))
    save("ldnoobw/de.txt", " zwei wörter \r\n\r\nEins".encode(encoding))

    assert word_lists(ModelStore(), "de") == WordLists(("Der", "für"), ("Eins", "zwei wörter"))


def test_absent_lists_are_none_with_one_warning(save, caplog):
    save("stopwords/ru.json", '["и"]'.encode())
    save("ldnoobw/LICENSE", b"not a list")

    for _ in range(2):
        assert all_word_lists(ModelStore()) == {"ru": WordLists(("и",), None)}
    assert len(caplog.records) == 1
    assert "stopwords/en.json" in caplog.text


def test_a_lake_keeps_the_languages_it_began_with(save, tmp_path):
    save("stopwords/ru.json", b'["a"]')
    first = ModelStore(str(tmp_path / "work"))
    before = all_word_lists(first)
    save("stopwords/pl.json", b'["b"]')

    assert all_word_lists(ModelStore(str(tmp_path / "work"), first.used)) == before


@pytest.mark.parametrize("content", [b"", b"the\nof", b'{"a": 1}', b"[1]"])
def test_a_stop_list_that_is_no_array_of_words_is_named(save, content):
    save("stopwords/en.json", content)

    with pytest.raises(UsageError, match=r"stopwords/en\.json"):
        word_lists(ModelStore(), "en")
