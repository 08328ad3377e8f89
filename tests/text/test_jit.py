"""The kernel cache, seen from new processes."""

import os
import subprocess
import sys

import pytest

KERNEL = """
from redpajama_spark.text.jit import kernel
from constants import offset

@kernel
def answer(number):
    return number + offset()

print(answer(1), sum(answer.stats.cache_hits.values()))
"""
HELPER = """
from redpajama_spark.text.jit import helper
OFFSET = {}

@helper
def offset():
    return OFFSET
"""

pytestmark = pytest.mark.slow


@pytest.fixture
def install(tmp_path):
    (tmp_path / "main.py").write_text(KERNEL)
    (tmp_path / "constants.py").write_text(HELPER.format(10))
    return tmp_path


def run(install, **variables):
    """Return the kernel's answer, and whether it came from the cache."""
    env = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), **variables}
    env.pop("NUMBA_CACHE_DIR", None)
    command = [sys.executable, "-B", install / "main.py"]
    answer, hits = subprocess.check_output(command, env=env, text=True).split()
    return int(answer), hits == "1"


def test_a_change_in_another_file_makes_the_cached_kernel_stale(install):
    assert run(install) == (11, False)
    assert run(install) == (11, True)
    (install / "constants.py").write_text(HELPER.format(200))
    assert run(install) == (201, False)


def test_a_damaged_cache_is_replaced(install):
    run(install)
    [index] = install.glob("__pycache__/*.nbi")
    index.write_bytes(index.read_bytes()[:40])
    assert run(install) == (11, False)
    assert run(install) == (11, True)


def test_kernels_are_cached_when_neither_the_install_nor_the_home_is_writable(install):
    # A file in a folder's place stops even root from writing there.
    blocked = install / "__pycache__"
    blocked.touch()
    places = {"HOME": str(blocked), "XDG_CACHE_HOME": str(blocked), "TMPDIR": str(install)}
    assert run(install, **places) == (11, False)
    assert run(install, **places) == (11, True)
