import pyarrow as pa

from redpajama_spark.annotate.worker import _parts
from redpajama_spark.text.buffers import PIECE_LINES


def test_a_batch_is_annotated_in_parts_of_one_language_and_a_bounded_number_of_lines():
    texts = ["a", "b", "c", "\n" * PIECE_LINES, "\n" * PIECE_LINES]
    batch = pa.record_batch([texts, ["de", "de", "en", "fr", "fr"]], names=["text", "language"])

    assert [part["text"].to_pylist() for part in _parts(batch)] == [
        texts[:2],
        *([text] for text in texts[2:]),
    ]
