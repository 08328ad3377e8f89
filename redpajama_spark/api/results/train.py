"""The results of `train`."""

import json
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from redpajama_spark.api.results.base import Fields, Result
from redpajama_spark.text.terminal import plural

_AGREEMENT = {
    "accuracy": "{accuracy:.1%} agree; always the commonest would give {baseline_accuracy:.1%}.",
    "pearson": "The correlation is {pearson:.3f}, and that of ranks {spearman:.3f}.",
    "mean_error": "The mean error is {mean_error:.3g}; always the mean gives {baseline_error:.3g}.",
}


class TrainedModel(Result):
    model: str
    """The file that was written."""
    reference_texts: int
    crawl_texts: int
    held_out: int
    auc: float
    columns: list[str]
    settings: Fields
    """Give this to `annotate` or `run` as `settings`, to score the lake with the model."""

    def lines(self) -> Iterator[str]:
        return _render_scorer(vars(self))


class DistilledModel(TrainedModel):
    """A model that imitates a column. It has no reference texts, and no `auc`."""

    column: str
    texts: int
    agreement: dict[str, float | None]
    """On the held-out texts. A `baseline_` is that of always giving the same answer."""

    def lines(self) -> Iterator[str]:
        found, texts = self.agreement, plural(self.texts, "text")
        yield f"# Trained on the {self.column} of {texts}. On {self.held_out:,} more:"
        for key, sentence in _AGREEMENT.items():
            if found.get(key) is not None:
                yield f"#   {sentence.format(**found)}"
        yield f"# The entry below gives recipes {' and '.join(self.columns)}."
        yield from _render_settings(self.settings)


class Cutoffs(Result):
    texts: dict[str, int]
    cutoffs: dict[str, list[float]]
    settings: Fields
    """Give this to `annotate` or `run` as `settings`, to use the cut-offs."""

    def lines(self) -> Iterator[str]:
        return _render_cutoffs(vars(self))


def _render_scorer(result: Mapping[str, Any]) -> Iterator[str]:
    reference = plural(result["reference_texts"], "reference text")
    yield f"# Trained on {reference} and {result['crawl_texts']:,} from the lake."
    yield f"# Held-out AUC: {result['auc']:.3f}, on {result['held_out']:,} more texts of each kind."
    yield f"# The entry below gives recipes {' and '.join(result['columns'])}."
    yield from _render_settings(result["settings"])


def _render_cutoffs(result: Mapping[str, Any]) -> Iterator[str]:
    for code, texts in result["texts"].items():
        verdict = "" if code in result["cutoffs"] else ", too few for cut-offs"
        yield f"# {code}: {plural(texts, 'text')}{verdict}"
    yield from _render_settings(result["settings"])


def _render_settings(settings: Mapping[str, Any]) -> Iterator[str]:
    """All that is printed is valid YAML, so it can be saved as a settings file."""
    import yaml

    [(group, entry)] = settings["scores"].items()
    assignment = shlex.quote(f"scores.{group}={json.dumps(entry)}")
    yield f"# Add it to your settings file, or give annotate or run: --set {assignment}"
    yield yaml.safe_dump(settings, sort_keys=False, default_flow_style=None, width=1000).rstrip()
