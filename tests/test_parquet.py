import io
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from redpajama_spark.parquet import open_parquet


class CountedReads(io.BytesIO):
    reads = 0

    def read(self, size=-1):
        self.reads += 1
        return super().read(size)


def written(table, **options):
    pq.write_table(table, file := io.BytesIO(), **options)
    return file.getvalue()


@pytest.mark.parametrize("noted", ["string_view", "large_string", "string"])
def test_strings_are_plain_whichever_type_the_writer_noted(noted):
    if not hasattr(pa, noted):
        pytest.skip(f"this pyarrow cannot write {noted}")
    values = ["a", None, "ARROW:schema"]
    file = io.BytesIO(written(pa.table({"text": pa.array(values, getattr(pa, noted)())})))

    assert open_parquet(file).read() == pa.table({"text": pa.array(values, pa.string())})


@pytest.mark.parametrize(("row_groups", "reads"), [(1, 1), (2000, 2)])
def test_only_a_long_footer_takes_a_second_read(row_groups, reads):
    table = pa.table({"number": range(20_000)})
    file = CountedReads(written(table, row_group_size=len(table) // row_groups))

    parquet = open_parquet(file)

    assert file.reads == reads
    assert parquet.read() == table


def test_a_cut_file_or_a_false_footer_length_is_an_error_of_pyarrows():
    content, seeded = written(pa.table({"number": range(20_000)})), random.Random(0)
    ends = [*range(13), *seeded.sample(range(len(content)), 50)]
    lengths = [0, 1, 100_000, len(content), 2**32 - 1]
    cut = [content[:end] for end in ends]
    false = [content[:-8] + length.to_bytes(4, "little") + content[-4:] for length in lengths]

    for damaged in cut + false:
        with pytest.raises((pa.ArrowException, OSError)):
            open_parquet(io.BytesIO(damaged))
