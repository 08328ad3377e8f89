"""Rules that keep main text in one piece, where the network would leave holes in it."""

from redpajama_spark.text.buffers import Int32s
from redpajama_spark.text.jit import helper, indexes

# A paragraph has at least this many words, and is clearly main text from this score.
PARAGRAPH_WORDS, CLEARLY_MAIN = 8, 80
SHORT_LINE_WORDS, CLEARLY_NOT_MAIN = 13, 10
LONGEST_GAP = 40


@helper
def lift_short_lines(words: Int32s, lines: Int32s, scores: Int32s) -> None:
    """Give short lines between two clear paragraphs the lower of those two's scores.

    They are mostly headings, list items, code and rows of tables. `lines` are a page's lines.
    """
    above = -1
    for row in indexes(0, len(lines)):
        size, score = words[lines[row]], scores[lines[row]]
        if size >= PARAGRAPH_WORDS and score >= CLEARLY_MAIN:
            if above >= 0 and row - above - 1 <= LONGEST_GAP:
                lifted = min(score, scores[lines[above]])
                for between in indexes(above + 1, row):
                    if scores[lines[between]] > CLEARLY_NOT_MAIN:
                        scores[lines[between]] = max(scores[lines[between]], lifted)
            above = row
        elif size > SHORT_LINE_WORDS:
            above = -1


@helper
def score_blank_lines(sizes: Int32s, first: int, stop: int, scores: Int32s) -> None:
    """Whatever the threshold, a blank line stays if the line above does and one below does."""
    best_below = 0
    for line in range(stop - 1, first - 1, -1):
        best_below = max(best_below, scores[line]) if sizes[line] else best_below
        scores[line] = scores[line] if sizes[line] else best_below
    above = 0
    for line in indexes(first, stop):
        above = scores[line] = scores[line] if sizes[line] else min(above, scores[line])
