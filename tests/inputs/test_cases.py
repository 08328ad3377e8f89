"""Files of the kinds that other tools lose documents from. Each holds the same two articles."""

from pathlib import Path

import pytest

from redpajama_spark.inputs.field_names import FieldNames
from tests.inputs.reading import pages, read, rejects

ARTICLES = {
    "https://news.example.org/mill": "carried away the sluice gate",
    "https://blog.example.net/one-pass": "adds up the rainfall",
}


@pytest.mark.parametrize(
    "file", sorted(Path(__file__).with_name("cases").iterdir()), ids=lambda f: f.name
)
def test_both_articles_are_read_with_their_urls(file):
    items = read(file, names=FieldNames(text="content" if "content" in file.name else None))

    assert [page.url for page in pages(items)] == list(ARTICLES) and not rejects(items)
    for page in pages(items):
        assert ARTICLES[page.url] in (page.text or str(page.html, "utf-8"))
