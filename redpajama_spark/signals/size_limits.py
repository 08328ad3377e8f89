"""Finds a text that is small enough to read, but would take too much memory to measure.

That memory follows the number of lines, tokens and edit spans, and not the number of bytes.
"""

from collections import Counter

from redpajama_spark.config.crawl import LimitSettings

# The bytes of `limits.max_record_bytes` that allow one more of each.
_BYTES_FOR_ONE = {"lines": 64, "words and punctuation marks": 4, "addresses or citations": 64}
_MOST_BYTES_FOR_ONE = max(_BYTES_FOR_ONE.values())
_SLICE_CHARS = 1 << 18


def excess_in(text: str, limits: LimitSettings) -> str | None:
    """Say what `text` has too many of, if anything."""
    if len(text) <= limits.most_parts(_MOST_BYTES_FOR_ONE):
        return None
    counts: Counter[str] = Counter()
    for start in range(0, len(text), _SLICE_CHARS):
        counts.update(
            dict(zip(_BYTES_FOR_ONE, _count(text[start : start + _SLICE_CHARS]), strict=True))
        )
        for parts, size in _BYTES_FOR_ONE.items():
            if counts[parts] > (most := limits.most_parts(size)):
                return f"over {most:,} {parts}; split the text, or raise limits.max_record_bytes"
    return None


def _count(text: str) -> tuple[int, int, int]:
    # Imported here so that the driver never loads Numba.
    from redpajama_spark.text.buffers import as_texts, utf8_buffers
    from redpajama_spark.text.layout import lay_out
    from redpajama_spark.text.spans import find_edit_spans
    from redpajama_spark.text.tokens import tokenise

    texts = as_texts([text])
    tokens = tokenise(lay_out(utf8_buffers(texts))).tokens
    return text.count("\n"), len(tokens.starts), len(find_edit_spans(texts).values)
