"""The CPU that extraction takes, beside Resiliparse's: python -m benchmarks.extraction_cost."""

import time
from collections.abc import Callable, Sequence

import psutil

from benchmarks.labels import LabelledPage, load_pages
from benchmarks.renderings import resiliparse_text
from redpajama_spark.config.extraction import ExtractionLimits
from redpajama_spark.extract.isolation import extract_pages
from redpajama_spark.extract.pages import extract_page

TARGET_RATIO = 3
_PAGES_PER_CALL = 256


def extraction_costs(pages: Sequence[LabelledPage], rounds: int = 5) -> dict[str, float]:
    """Return the milliseconds of CPU for a page, with decoding, in each way's best round."""
    inputs = [(page.html, page.content_type) for page in pages]

    def in_this_process(extractor: str, format: str) -> Callable[[], object]:
        return lambda: [extract_page(*page, extractor, format) for page in inputs]

    def in_child() -> None:
        for start in range(0, len(inputs), _PAGES_PER_CALL):
            extract_pages(inputs[start : start + _PAGES_PER_CALL], "main", ExtractionLimits())

    steps = {
        "main": in_this_process("main", "plain"),
        "main, in a child process": in_child,
        "main, as Markdown": in_this_process("main", "markdown"),
        "all": in_this_process("all", "plain"),
        "Resiliparse": lambda: list(map(resiliparse_text, pages)),
    }
    best = dict.fromkeys(steps, float("inf"))
    for _ in range(rounds):
        for name, step in steps.items():
            start = _cpu_seconds()
            step()
            best[name] = min(best[name], 1000 * (_cpu_seconds() - start) / len(pages))
    return best


def _cpu_seconds() -> float:
    """Return the CPU time of this process and its running children."""
    children = (child.cpu_times() for child in psutil.Process().children())
    return time.process_time() + sum(times.user + times.system for times in children)


def print_costs(costs: dict[str, float]) -> None:
    print("CPU for a page, with decoding, and Resiliparse's as a multiple of it")
    for name, ms in costs.items():
        print(f"  {name:26} {ms:6.2f} ms {costs['Resiliparse'] / ms:6.1f}x")


def main() -> None:
    costs = extraction_costs(load_pages())
    print_costs(costs)
    if costs["Resiliparse"] < TARGET_RATIO * costs["main"]:
        raise SystemExit(f"`main` is less than {TARGET_RATIO} times as fast as Resiliparse.")


if __name__ == "__main__":
    main()
