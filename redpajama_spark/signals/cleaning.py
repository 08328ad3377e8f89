"""The signals with which the preset `clean` tells main text from boilerplate and spam."""

from redpajama_spark.signals.columns import Columns
from redpajama_spark.signals.line_score.features import Lines
from redpajama_spark.signals.line_score.model import line_scores, shipped_model
from redpajama_spark.signals.server_errors import server_errors
from redpajama_spark.signals.spam import spam_terms
from redpajama_spark.text.layout import Layout, Spans


def cleaning_signals(layout: Layout, lines: Spans, tokens: Spans, measured: Columns) -> Columns:
    """`lines` are the trimmed lines, and `measured` has the other line signals."""
    known = (measured[f"line_{name}"] for name in ("words", "sentences", "flags", "first_equal"))
    words, sentences, flags, first_equal = known
    described = Lines(lines, tokens, words, sentences, flags, first_equal, layout.line_uppers)
    return {
        "doc_spam_terms": spam_terms(layout),
        "line_main_score": line_scores(described, shipped_model()),
        "line_server_error": server_errors(lines),
    }
