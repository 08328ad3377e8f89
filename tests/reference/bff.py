"""DCLM's BFF in mode `old-both`, plainly: one thread, and a set in place of its Bloom filter."""

from unicode_segmentation_rs import split_word_bounds


def tokens(paragraph):
    return [segment for segment in split_word_bounds(paragraph) if segment.strip()]


def removed_lines(texts, ngram=13, threshold=0.8):
    """Yield, for each text in turn, the indexes of the lines that go. A dropped text loses all."""
    seen = set()
    for text in texts:
        lines, cut, hits, total = text.split("\n"), set(), 0, 0
        for index, line in enumerate(lines):
            words = tokens(line)
            grams = [hash(tuple(words[n : n + ngram])) for n in range(len(words) - ngram + 1)]
            found = sum(gram in seen for gram in grams)
            hits, total = hits + found, total + len(grams)
            if grams and found / len(grams) > threshold:
                cut.add(index)
            else:
                seen.update(grams)
        yield set(range(len(lines))) if total and hits / total > threshold else cut
