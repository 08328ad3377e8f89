"""A lake, a work folder or an output may have any name, or it is refused at the start."""

import pytest

from redpajama_spark import Lake
from redpajama_spark.errors import UsageError
from redpajama_spark.lake.store import LakeStore
from tests.paths import SAMPLE_WARC


@pytest.mark.parametrize("is_linked", [False, True])
@pytest.mark.parametrize(
    ("name", "named"),
    [("a%20b", "'%20'"), ("a\\b", "a backslash"), ("a\nb", r"'\n'"), ("a\udce9", r"'\udce9'")],
)
def test_a_path_that_delta_would_misread_is_refused_before_anything_is_written(
    tmp_path, name, named, is_linked
):
    folder = given = tmp_path / name
    folder.mkdir()
    if is_linked:
        (given := tmp_path / "link").symlink_to(folder)

    with pytest.raises(UsageError, match="Rename that folder") as refusal:
        Lake(given / "lake").run(input=SAMPLE_WARC)

    assert f"has {named} in it" in str(refusal.value)
    assert list(folder.iterdir()) == []


@pytest.mark.parametrize("name", ["a#b", "a?b", "a%20b"])
def test_a_uri_that_delta_would_misread_is_refused(name):
    with pytest.raises(UsageError, match="Rename that folder"):
        LakeStore(f"s3://bucket/{name}", None)
