"""Turn a page's correct text or snippets into a label and a weight for each of its blocks."""

from collections import Counter

import numpy as np

from benchmarks.labels import LabelledPage, collapse, tokens
from redpajama_spark.extract.html.parse.layout import Layout

SHINGLE = 4
# A page without a correct text is labelled by another extractor, and gets this lower weight.
WEAK_WEIGHT = 0.3
SNIPPET_WEIGHT = 0.06
# The benchmarks have few such pages, and a crawl has many.
RARE_TYPES = ("forum", "product", "collection", "listing")
RARE_WEIGHT = 1.5


def label_blocks(
    page: LabelledPage, layout: Layout, weak_text: str
) -> tuple[np.ndarray, np.ndarray]:
    """Return, for each block, the share of it that is content and its weight in training."""
    lines = [
        collapse(layout.text[block["start"] : block["end"]].tobytes().decode())
        for block in layout.blocks
    ]
    words = [tokens(line) for line in lines]
    labels = coverage(words, page.text or weak_text)
    # A wrong block lowers a page's F1 by about its length divided by the content's length.
    lengths = np.array([min(len(block), 300) + 3.0 for block in words])
    # Every copy of a line gets the same label, though the correct text may have it only once.
    copies = Counter(lines)
    lengths /= np.array([copies[line] for line in lines]) ** 0.7
    weights = lengths / (lengths @ labels + 0.04 * lengths.sum() + 30)
    if not page.text:
        weights *= WEAK_WEIGHT
    for label, snippets in ((0, page.must_not_contain), (1, page.must_contain)):
        for snippet in map(collapse, snippets):
            found = [index for index, line in enumerate(lines) if snippet in line]
            if len(found) == 1 or (found and label == 0 and not page.text):
                labels[found] = label
                weights[found] += SNIPPET_WEIGHT * (0.4 if page.text else 1) / len(found)
    return labels, weights * (RARE_WEIGHT if page.page_type in RARE_TYPES else 1)


def coverage(blocks: list[list[str]], truth: str) -> np.ndarray:
    """Return the share of each block's words that are in a 4-gram which `truth` also has."""
    wanted = tokens(truth)
    shingles = set(_shingles(wanted))
    stream = [word for block in blocks for word in block]
    covered = np.zeros(len(stream))
    for position, shingle in enumerate(_shingles(stream)):
        if shingle in shingles:
            covered[position : position + SHINGLE] = 1
    ends = np.cumsum([len(block) for block in blocks], dtype=int)
    shares = np.array(
        [
            covered[end - len(b) : end].mean() if b else 0.0
            for b, end in zip(blocks, ends, strict=True)
        ]
    )
    # A short heading between two blocks of boilerplate is in no such 4-gram, so match it whole.
    whole_lines = {tuple(tokens(line)) for line in truth.splitlines()}
    for index, block in enumerate(blocks):
        near_content = shares[max(0, index - 2) : index + 3].max() > 0.9
        if 0 < len(block) < SHINGLE and near_content and tuple(block) in whole_lines:
            shares[index] = 1
    return np.clip((shares - 0.3) / 0.5, 0, 1)


def _shingles(words: list[str]) -> zip:
    return zip(*(words[offset:] for offset in range(SHINGLE)), strict=False)
