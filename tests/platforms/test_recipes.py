import pytest

from tests.build.classified import dolma_flags, pages
from tests.export.samples import byte_tokenizer
from tests.pipeline.helpers import prose, write_jsonl
from tests.platforms.platforms import catalog, platforms_with_one_in_ci

NOTICE = prose(9999, 20)
RECIPE = """
extends: dolma-3
columns: {half: 'quantile_bin(doc_words, 2)', limit_: fineweb2_newlines}
copies: {tokens: 200K}
dedup_paragraphs: true
"""


@pytest.mark.parametrize("start", platforms_with_one_in_ci(catalog))
def test_columns_upsampling_and_paragraphs_work_on_every_platform(start, tmp_path):
    (tmp_path / "mine.yaml").write_text(RECIPE)
    flags = dolma_flags(tmp_path, 0)
    texts = {url: f"{text}\n{NOTICE}" for url, text in pages(90)}
    write_jsonl(tmp_path / "pages.jsonl", texts)

    with start(tmp_path) as platform:
        platform.command("run", *flags, "--recipe", tmp_path / "mine.yaml")
        platform.command("release", "first")

        first, *others = platform.stored().rows("corpus")
        assert NOTICE in first["text"] and not any(NOTICE in row["text"] for row in others)
        page = platform.json("explain", others[0]["url"], "--release", "first")
        assert page["lines_cut"][0]["kept_in"]["id"] == first["id"]
        assert page["copies"] == others[0]["copies"] and page["columns"]["half"] in (0, 1)
        out = ["--format", "jsonl", "--out", tmp_path / "out", "--columns", "half"]
        result = platform.json("export", *out, "--tokenizer", byte_tokenizer(tmp_path))
        assert result["documents"] == sum(row["copies"] for row in (first, *others))
        assert 185_000 < result["tokens"] < 200_000
