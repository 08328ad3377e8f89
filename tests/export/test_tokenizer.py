import json
import pickle

import pyarrow as pa
import pytest

from redpajama_spark.errors import UsageError
from redpajama_spark.models.tokenizer import load_tokenizer
from tests.export.samples import BYTE_END, TEXTS, as_ids, byte_tokenizer, save_tokenizer


@pytest.mark.parametrize("end_is_special", [True, False])
def test_each_document_is_whole_and_has_one_end_token_even_if_it_quotes_it(
    tmp_path, end_is_special
):
    loaded = load_tokenizer(str(byte_tokenizer(tmp_path, end_is_special=end_is_special)))
    shipped = pickle.loads(pickle.dumps(loaded))

    assert shipped.encode(pa.array([*TEXTS, ""])).to_pylist() == [*map(as_ids, [*TEXTS, ""])]


def test_a_model_that_has_the_end_token_as_a_piece_spells_it_out(tmp_path):
    pieces = ["<unk>", "</s>", "<", "/", "s", ">", "a"]
    model = {"type": "Unigram", "unk_id": 0, "vocab": [[piece, -1.0] for piece in pieces]}
    path = save_tokenizer(tmp_path, model, {"<unk>": (0, True), "</s>": (1, True)})

    ids = load_tokenizer(str(path)).encode(pa.array(["a", "a</s>a", "é"]))

    assert ids.to_pylist() == [[6, 1], [6, 2, 3, 4, 5, 6, 1], [0, 1]]


@pytest.mark.parametrize(
    ("files", "end"),
    [
        ({"tokenizer_config": {"eos_token": "<s>"}, "config": {"eos_token_id": 257}}, "<s>"),
        ({"tokenizer_config": {"eos_token": {"content": "</s>"}}}, "</s>"),
        ({"tokenizer_config": {"eos_token": None}, "config": {"eos_token_id": 257}}, "</s>"),
        ({"config": {"eos_token_id": [256, 257]}}, "<s>"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_end_token_comes_from_the_files_beside_the_tokenizer(tmp_path, files, end, encoding):
    byte_tokenizer(tmp_path, end=None)
    for name, content in files.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(content), encoding)

    assert load_tokenizer(str(tmp_path)).eos_token == end


def test_an_end_token_that_no_file_names_is_asked_for(tmp_path):
    path = str(byte_tokenizer(tmp_path, end=None))

    with pytest.raises(UsageError, match="Name it with --eos-token"):
        load_tokenizer(path)
    with pytest.raises(UsageError, match="has no token '<eos>'"):
        load_tokenizer(path, "<eos>")
    assert load_tokenizer(path, "</s>").eos_id == BYTE_END


@pytest.mark.parametrize("content", [b"", b"\x00\xff", b"[]", b"{}", b'{"model": {"type": "X"}}'])
def test_a_file_that_is_no_tokenizer_is_refused_by_name(tmp_path, content):
    (tmp_path / "mine.json").write_bytes(content)

    with pytest.raises(UsageError, match=r"mine\.json is not"):
        load_tokenizer(str(tmp_path / "mine.json"))


def test_a_missing_tokenizer_is_refused(tmp_path):
    for name, message in {
        str(tmp_path): "has no tokenizer.json",
        str(tmp_path / "gone.json"): "does not exist",
        "nobody/nothing": "REDPAJAMA_SPARK_OFFLINE is set",
    }.items():
        with pytest.raises(UsageError, match=message):
            load_tokenizer(name)
