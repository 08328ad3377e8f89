import pytest

from redpajama_spark import storage
from tests.lake.test_s3 import bucket  # noqa: F401


@pytest.fixture(params=["disk", "s3"])
def root(request, tmp_path):
    is_local = request.param == "disk"
    return str(tmp_path) if is_local else f"s3://{request.getfixturevalue('bucket').name}/lakes"


@pytest.mark.parametrize("name", ["a[1]", "a*"])
def test_deleting_never_takes_a_folders_name_for_a_pattern(root, name):
    for path in ("a1/x/1", "a1/x/2", f"{name}/x/1", f"{name}/x/2", f"{name}/xy", f"{name}/z"):
        storage.write_bytes(storage.join(root, path), b"kept")

    storage.remove_files(storage.join(root, name), ["x/1"])
    assert f"{name}/x/1" not in storage.sizes_in(root)
    for path in ("x", "z", "absent"):
        storage.remove(storage.join(root, name, path))

    assert sorted(storage.sizes_in(root)) == sorted(["a1/x/1", "a1/x/2", f"{name}/xy"])
