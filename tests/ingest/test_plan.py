import pytest

from redpajama_spark.ingest.plan import Plan
from redpajama_spark.inputs.sources import Source

MB = 1 << 20


def first_batch(files, size, cores, given=None):
    groups = [[Source(f"{n}", f"/data/{n}.warc.gz", None, "warc", size)] for n in range(files)]
    return len(next(Plan("", {}, groups).batches(given, cores)))


@pytest.mark.parametrize(
    ("files", "size", "cores", "expected"),
    [
        (100, 900 * MB, 2, 32),
        (100, None, 2, 32),
        (5000, None, 2, 100),
        (5000, None, 128, 512),
        (5000, None, 4096, 2048),
        (1000, 4 * MB, 2, 128),
        (1000, 0, 2, 1000),
    ],
)
def test_a_batch_grows_with_the_input_and_the_cores_and_as_files_shrink(
    files, size, cores, expected
):
    assert first_batch(files, size, cores) == expected


def test_a_given_batch_size_holds_whatever_the_files_and_cores():
    assert first_batch(1000, MB, 4096, given=3) == 3
