import json
import subprocess
import sys

import pytest

from redpajama_spark.errors import RedPajamaError
from redpajama_spark.lake.locks import FileLock, Lease


@pytest.mark.parametrize("kind", [FileLock, Lease])
def test_a_lock_has_one_holder_at_a_time(tmp_path, kind):
    first, second = kind(str(tmp_path / "lock")), kind(str(tmp_path / "lock"))

    assert first.acquire("the first")
    assert not second.acquire("the second")
    assert second.holder() == "the first"
    first.release()
    assert second.holder() is None
    assert second.acquire("the second")
    second.release()


def test_the_lock_of_a_killed_process_is_free(tmp_path):
    uri = str(tmp_path / "lock")
    program = (
        "import sys; from redpajama_spark.lake.locks import FileLock;"
        "print(FileLock(sys.argv[1]).acquire('doomed'), flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program, uri], **pipes) as holder:
        assert holder.stdout.readline() == b"True\n"
        assert FileLock(uri).holder() == "doomed"
        holder.kill()

    assert FileLock(uri).holder() is None


def test_a_silent_lease_lapses_and_its_holder_may_not_commit(tmp_path):
    silent, successor = Lease(str(tmp_path)), Lease(str(tmp_path))
    silent.acquire("the silent one")
    (lease,) = tmp_path.iterdir()
    stored = json.loads(lease.read_text())
    lease.write_text(json.dumps(stored | {"renewed": stored["renewed"] - 121}))

    assert successor.acquire("the successor")
    with pytest.raises(RedPajamaError, match="went to the successor"):
        silent.check()
    silent.release()
    assert successor.holder() == "the successor"
    successor.release()


def test_of_two_that_find_a_lease_free_only_one_gets_it(tmp_path, monkeypatch):
    first, second = Lease(str(tmp_path)), Lease(str(tmp_path))
    monkeypatch.setattr(second, "_latest", lambda: (0, None))

    assert [first.acquire("first"), second.acquire("second")] == [True, False]
    first.release()
