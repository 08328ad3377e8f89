"""Compile the kernels ahead of a run: `python -m redpajama_spark.kernels`.

They are saved inside the installed package, so an archive or an image of it carries them along.
A machine with another CPU leaves them unused, and compiles its own once.
"""

import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

import pyarrow as pa

from redpajama_spark.config.dedup import MinHashSettings
from redpajama_spark.extract.pages import WARM_UP_PAGE, extract_text
from redpajama_spark.models.fasttext.warm_up import classify_sample
from redpajama_spark.models.wordlists import WordLists
from redpajama_spark.signals.measure import measure
from redpajama_spark.text.kernel_cache import ship_used_kernels


def _extraction() -> None:
    extract_text(WARM_UP_PAGE)


def _signals() -> None:
    # Chinese uses every kernel that other languages do, and one more for its stop words.
    measure(pa.array(["A text."]), WordLists(), MinHashSettings(), language="zh")


_STEPS = (_extraction, _signals, classify_sample)


def warm_up() -> None:
    """Load into this process the kernels that a default run uses, compiling any that is missing."""
    for step in _STEPS:
        step()


def _compile(step: Callable[[], None]) -> None:
    step()
    try:
        ship_used_kernels()
    except OSError as error:
        print(
            f"Warning: Kernels could not be saved in the package ({error}), so only this user has "
            "them. To share them, run this as the user who installed the package.",
            file=sys.stderr,
        )


def compile_kernels() -> None:
    """Compile those kernels on two cores, and save them in the package."""
    with ProcessPoolExecutor(2) as pool:
        list(pool.map(_compile, _STEPS))


if __name__ == "__main__":
    compile_kernels()
