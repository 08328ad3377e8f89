"""The names that a recipe can use besides stored columns and Spark's own functions."""

import re

from redpajama_spark.scores.patterns import LINE_PREFIX
from redpajama_spark.signals.registry import LINE_FLAGS, SIGNALS
from redpajama_spark.text.span_kinds import SpanKind

RULE_NAME = re.compile(r"\w[\w .-]{0,79}")

# Values of `dropped_by` that are not rules.
NO_LINES_LEFT = "no_lines_left"
DUPLICATE_URL = "duplicate_url"
DUPLICATE = "duplicate"
BUILT_IN_REASONS = (NO_LINES_LEFT, DUPLICATE_URL, DUPLICATE)
# These arise only with `copies` and `dedup_paragraphs`. Other recipes may name a rule so.
DOWNSAMPLED = "downsampled"
DUPLICATE_PARAGRAPHS = "duplicate_paragraphs"
MAX_COPIES = 1000

# Each edit's spans, and what replaces them unless the recipe says otherwise.
EDITS = {
    "mask_emails": (SpanKind.EMAIL, "<EMAIL>"),
    "mask_ips": (SpanKind.IP_ADDRESS, "<IP_ADDRESS>"),
    "mask_phones": (SpanKind.PHONE, "<PHONE>"),
    "remove_citations": (SpanKind.CITATION, ""),
}

PERCENTILE = "percentile"
QUANTILE_BIN = "quantile_bin"
# These look at all documents of a language, so a build first turns them into numbers.
DISTRIBUTION_FUNCTIONS = (PERCENTILE, QUANTILE_BIN)
LINE_FUNCTIONS = ("line_count", "line_sum", "line_mean", "line_max")

LINE_INDEX = "line_index"
LINE_ARRAYS = frozenset(signal.name for signal in SIGNALS if signal.per_line)
# Shorthands, written in the recipe language itself.
LINE_FACTS = {
    **{flag.name: f"line_flags & {flag.mask} != 0" for flag in LINE_FLAGS},
    "line_is_repeat": f"line_first_equal < {LINE_INDEX}",
}
KEPT_TOTALS = {
    "kept_lines": "line_count(line_chars > 0)",
    "kept_chars": "line_sum(line_chars)",
    "kept_words": "line_sum(line_words)",
    "kept_sentences": "line_sum(line_sentences)",
}
LINE_COLUMNS = LINE_ARRAYS | {LINE_INDEX, *LINE_FACTS}


def is_line_array(name: str) -> bool:
    """Whether a stored column has a value for each line."""
    return name in LINE_ARRAYS or name.startswith(LINE_PREFIX)
