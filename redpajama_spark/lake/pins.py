"""What lets a command read while another writes: pins, which clean-up and takedowns respect.

A reader takes its pin and then looks for a takedown. A takedown takes its lock and then looks for
pins. So whichever comes first, at least one sees the other.
"""

import json
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from redpajama_spark import storage
from redpajama_spark.errors import RedPajamaError
from redpajama_spark.lake.locks import lock_at
from redpajama_spark.lake.schemas import CORPUS
from redpajama_spark.lake.store import LakeStore

# The Delta versions of `corpus` that one reader needs, or None if that is not known.
Pin = list[int] | None
_TAKEDOWN_LOCK = "takedown"


@contextmanager
def reading(lake: LakeStore, corpus_version: int | None = None) -> Iterator[None]:
    """Keep the lake's files for the block, and reload its state once they are safe."""
    with _pin(lake, {} if corpus_version is None else {CORPUS.name: corpus_version}):
        if lock_at(lake.work(_TAKEDOWN_LOCK)).holder():
            raise RedPajamaError(f"A takedown is erasing pages of {lake.location}. Wait for it.")
        lake.reload()
        lake.require_no_takedown()
        removals = lake.state.removals
        try:
            yield
        except Exception:
            # Without a pin, that may be why its files have gone.
            require_no_takedown_since(lake, removals)
            raise


def require_no_takedown_since(lake: LakeStore, removals: int) -> None:
    """Call before publishing what was read: a takedown cannot see a reader that has no pin."""
    if lake.stored_state()[0].removals != removals:
        raise RedPajamaError(
            f"A takedown erased pages of {lake.location} while this command was reading it. "
            "Delete whatever the command has written, and run it again."
        )


@contextmanager
def _pin(lake: LakeStore, versions: dict[str, int]) -> Iterator[None]:
    """A lake that is read-only, or on a full disk, is read without a pin."""
    uri = lake.work("pins", uuid.uuid4().hex)
    pin = lock_at(uri)

    def drop() -> None:
        with suppress(OSError):
            pin.release()
            storage.remove(uri)

    with ExitStack() as held:
        with suppress(OSError):
            pin.acquire(json.dumps(versions))
            held.callback(drop)
        yield


def held_pins(lake: LakeStore) -> list[Pin]:
    pins = (lock_at(lake.work("pins", name)) for name in storage.names_in(lake.work("pins")))
    return [_parsed(holder) for pin in pins if (holder := pin.holder())]


def _parsed(holder: str) -> Pin:
    # A pin is blank for a moment when it is new, and for good on a full disk.
    with suppress(ValueError):
        return [version for table, version in json.loads(holder).items() if table == CORPUS.name]
    return None


def require_no_reader(lake: LakeStore) -> None:
    if held_pins(lake):
        raise RedPajamaError(
            "An export or a report is reading this lake, and its files cannot be erased under "
            "it. Wait for it, or stop it."
        )


@contextmanager
def without_readers(lake: LakeStore) -> Iterator[None]:
    """Refuse if the lake is being read, and turn new readers away. Only the writer calls this."""
    lock = lock_at(lake.work(_TAKEDOWN_LOCK))
    if not lock.acquire("remove"):
        raise RedPajamaError("The lock of a dead takedown has not ended yet. Wait two minutes.")
    try:
        require_no_reader(lake)
        yield
    finally:
        lock.release()
