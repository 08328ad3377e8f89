"""Plant repeated paragraphs, and compare what two ways of dedup remove."""

import random


def with_planted_paragraphs(texts, seed=0):
    """Give each text up to four long lines of any others: equal, or with a word or two changed."""
    draw = random.Random(seed)
    pool = [line for text in texts for line in text.split("\n") if len(line.split()) >= 30]
    planted = []
    for text in texts:
        lines = text.split("\n")
        for _ in range(draw.randrange(5)):
            words = draw.choice(pool).split(" ")
            for _ in range(draw.choice([0, 0, 1, 1, 2])):
                place = draw.randrange(len(words))
                words[place : place + draw.randrange(2)] = draw.choice([[], ["edited"]])
            lines.insert(draw.randrange(len(lines) + 1), " ".join(words))
        planted.append("\n".join(lines))
    return planted


def recall_and_precision(texts, ours, theirs):
    """In bytes, given the indexes of the lines that each side removes from each text."""
    both = only_ours = only_theirs = 0
    for text, our_lines, their_lines in zip(texts, ours, theirs, strict=True):
        sizes = [len(line.encode()) + 1 for line in text.split("\n")]
        both += sum(sizes[n] for n in our_lines & their_lines)
        only_ours += sum(sizes[n] for n in our_lines - their_lines)
        only_theirs += sum(sizes[n] for n in their_lines - our_lines)
    return both / (both + only_theirs), both / (both + only_ours)


def removed_by_lake(lake):
    """Return the texts that reach paragraph dedup, by id, and the lines that each loses."""
    texts = {row["id"]: row["text"] for row in lake.rows("documents", ["id", "text"])}
    judged, removed = [], []
    for row in lake.rows("decisions"):
        if row["dropped_by"] in (None, "duplicate_paragraphs"):
            judged.append(texts[row["id"]])
            cut = {one["line"] - 1 for one in row["cut_paragraphs"] or ()}
            removed.append(cut if row["kept"] else set(range(judged[-1].count("\n") + 1)))
    return judged, removed
