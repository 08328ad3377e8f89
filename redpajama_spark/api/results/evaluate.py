"""The result of `evaluate`."""

import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

from redpajama_spark.api.results.base import Fields, Result
from redpajama_spark.api.results.diff import sample_note, shown_sizes
from redpajama_spark.text.terminal import byte_size, plural, table


class Evaluation(Result):
    a: Fields
    b: Fields
    difference: Fields
    """B's bits per byte less A's, with a confidence interval."""
    better: str
    """`a`, `b` or `tie`."""
    confidence: float
    models: int
    words_per_model: int
    reference: dict[str, int]
    seed: int
    sample: float | None
    caveat: str

    def lines(self) -> Iterator[str]:
        return render_evaluation(vars(self))


def render_evaluation(result: Mapping[str, Any]) -> Iterator[str]:
    sides, level = (result["a"], result["b"]), f"{result['confidence']:.0%} interval"
    yield from (f"{name}  {side['label']}" for name, side in zip("AB", sides, strict=True))
    yield ""
    shares = {
        "Training text that repeats": "duplicate_share",
        "Documents that had duplicates": "had_copies_share",
        "Documents in the top 10 domains": "top_domains_share",
    }
    yield from table(
        [
            ("", "A", "B"),
            ("Bits per byte (lower is better)", *(f"{s['bits_per_byte']:.4f}" for s in sides)),
            (f"  {level}", *("{:.4f} to {:.4f}".format(*s["interval"]) for s in sides)),
            *(
                (label, *(side[key] for side in sides))
                for key, label in shown_sizes(result).items()
            ),
            *((label, *(f"{side[key]:.1%}" for side in sides)) for label, key in shares.items()),
        ]
    )
    yield from sample_note(result)
    yield ""
    better, difference = result["better"], result["difference"]
    verdict = "A tie" if better == "tie" else f"{better.upper()} is better"
    low, high = difference["interval"]
    yield (
        f"{verdict}. B - A is {difference['bits_per_byte']:+.4f} bits per byte "
        f"(paired {level} {low:+.4f} to {high:+.4f})."
    )
    yield ""
    reference = result["reference"]
    yield from textwrap.wrap(
        f"{result['models']} models a side, on {plural(result['words_per_model'], 'word')} each, "
        f"predicted {plural(reference['texts'], 'text')} ({byte_size(reference['bytes'])}). "
        + result["caveat"],
        width=100,
    )
