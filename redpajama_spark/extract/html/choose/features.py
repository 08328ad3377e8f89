"""Compute each block's features, for the model that tells content from boilerplate.

Only sums, products and quotients are used, which every machine rounds alike.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from redpajama_spark.extract.html.choose.outline import (
    BUCKETS,
    bucket_of,
    clean_prose_of,
    group_of,
    holds,
    path_totals,
    prose_of,
)
from redpajama_spark.extract.html.choose.roles import CURRENCY, NOTICE_WORDS, ROLE_COUNT
from redpajama_spark.extract.html.choose.words import Ints, Words
from redpajama_spark.extract.html.lookup import (
    Records,
    Table,
    extend_key,
    look_up,
    look_up_all,
)
from redpajama_spark.extract.html.parse.layout import Layout
from redpajama_spark.extract.html.parse.tags import H1, H6
from redpajama_spark.extract.html.parse.tree import IN_ARIA_HIDDEN, IN_HIDDEN
from redpajama_spark.text.buffers import Bytes
from redpajama_spark.text.byte_masks import between, count_bits, equal
from redpajama_spark.text.jit import helper, indexes, jitable, kernel
from redpajama_spark.text.windows import WIDTH, first_bytes, load_window

Matrix = NDArray[np.float32]

# The columns of a block's row. The first six are also copied into its neighbours' rows.
(
    SIZE, LINKED, TAG, TAGS, WORD_MEAN, LAST_BYTE,
    LINKS, BOLD, SLANTED, MEDIA, CONTROLS, AFTER_BR, HIDDEN, INLINE,
    COMMAS, STOPS, DIGITS, CAPITALS, SPACES,
    WORD_WORST, WORD_BEST, WORD_FIRST, WORDS_KNOWN, IN_TITLE, OF_TITLE, IN_DESCRIPTION, NOTICE,
    COPIES, PATH_BLOCKS, PATH_PROSE, PATH_LINKED,
    BOILERPLATE, NAME, WORST_NAME, BEST_NAME, NAME_SUM, DEPTH, IN_CORE, CORE_SHARE, FORK_SHARE,
    FROM_CORE, POSITION, PROSE_BEFORE, PAGE_PROSE, PAGE_LINKED,
    FROM_TITLE, PROSE_FROM_TITLE, TITLE_FORK, FROM_HEADING, HEADING_WORDS, HEADING_LINKED,
    TITLES_SINCE, WORST_SINCE, LINKS_SINCE, PAGE_WORDS, PAGE_HEADINGS, PAGE_BOILERPLATE, CORE_TWINS,
    ALL_COPIES, PRICES_NEAR, PAGE_PRICES,
    _ROLES,
) = range(62)  # fmt: skip
_SHARED_COLUMNS = 6
_NEIGHBOURS = _ROLES + ROLE_COUNT  # The blocks before and after.
_SECTION_COLUMNS = 14
_SECTIONS = _NEIGHBOURS + 2 * _SHARED_COLUMNS  # Three groups around it, and its branch.
CARDS = _SECTIONS + 4 * _SECTION_COLUMNS  # The list of products, posts or teasers that it is in.
CONTEXT = CARDS + 19  # How the first pass rated the rest of the page.
FEATURE_COUNT = CONTEXT + 24

_IN_TITLE, _IN_DESCRIPTION, _IN_NOTICES = 1, 2, 4
# Over the blocks with one path: their number, prose and share of links. `twins` counts elements.
_PATH = np.dtype([(name, np.float32) for name in ("blocks", "prose", "linked", "twins")])
_COMMA, _SEMICOLON, _DOT, _BANG, _QUESTION, _SPACE = b",;.!? "


@jitable
def describe(
    layout: Layout, sections: Records, core: int, words: Words, word_scores: Table
) -> Matrix:
    """Return a row of features for each block, with the CARDS and CONTEXT columns left at zero."""
    rows = np.zeros((len(layout.blocks), FEATURE_COUNT), np.float32)
    nodes, blocks = layout.nodes, layout.blocks
    _describe_text(layout.text, nodes, blocks, words.keys, words.offsets, word_scores, rows)
    _describe_place(nodes, blocks, sections, core, path_totals(sections, _PATH), rows)
    return rows


@kernel
def _describe_text(
    text: Bytes,
    nodes: Records,
    blocks: Records,
    words: Ints,
    offsets: Ints,
    word_scores: Table,
    rows: Matrix,
) -> None:
    count = len(blocks)
    word_uses = np.zeros(BUCKETS, np.uint8)
    for slot in range(len(NOTICE_WORDS)):
        word_uses[bucket_of(NOTICE_WORDS[slot, 0])] = _IN_NOTICES
    for position in range(offsets[count], offsets[count + 2]):
        use = _IN_TITLE if position < offsets[count + 1] else _IN_DESCRIPTION
        word_uses[bucket_of(words[position])] |= use
    title_words = offsets[count + 1] - offsets[count]
    scores = np.zeros(offsets[count], np.int32)
    look_up_all(word_scores, words, scores)
    copies = np.zeros(BUCKETS, np.int32)
    prices = 0
    for index in range(count):
        block, row = blocks[index], rows[index]
        _describe_markup(nodes, block, row)
        _describe_bytes(text, block["start"], block["end"], row)
        first, end = offsets[index], offsets[index + 1]
        whole = worst = best = total = known = notice = 0
        in_title = in_description = 0
        for position in indexes(first, end):
            word, score = words[position], scores[position]
            worst, best = min(worst, score), max(best, score)
            total, known = total + score, known + (score != 0)
            uses = word_uses[np.uint32(bucket_of(word))]
            in_title += uses & _IN_TITLE != 0
            in_description += uses & _IN_DESCRIPTION != 0
            whole = extend_key(whole, word)
            if uses & _IN_NOTICES:
                notice |= look_up(NOTICE_WORDS, word)
        length = end - first + 1
        row[WORD_MEAN], row[WORDS_KNOWN] = total / length, known / length
        row[WORD_WORST], row[WORD_BEST] = worst, best
        row[WORD_FIRST] = scores[first] if end > first else 0
        row[IN_TITLE], row[OF_TITLE] = in_title / length, in_title / (title_words + 1)
        row[IN_DESCRIPTION] = in_description / (length + 3)
        about_cookies, about_rights = notice & 3 == 3, notice & 12 == 12
        row[NOTICE] = row[SIZE] < (600 if about_cookies else 200 if about_rights else 0)
        row[COPIES], row[ALL_COPIES] = copies[bucket_of(whole)], bucket_of(whole)
        copies[bucket_of(whole)] += 1
        if notice & CURRENCY:
            prices += 1
            for near in range(max(0, index - 4), min(count, index + 5)):
                rows[near, PRICES_NEAR] += 1
    for index in range(count):
        rows[index, ALL_COPIES] = copies[int(rows[index, ALL_COPIES])]
        rows[index, PAGE_PRICES] = prices


@helper
def _describe_markup(nodes: Records, block: Any, row: Matrix) -> None:
    node = nodes[block["node"]]
    size = block["end"] - block["start"]
    row[SIZE] = size
    row[LINKED] = min(1.0, block["linked"] / size)
    row[BOLD], row[SLANTED] = block["bold"] / size, block["slanted"] / size
    row[TAG] = nodes[node["box"]]["tag"]
    row[INLINE] = node["tag"] if node["box"] != block["node"] else 0
    row[TAGS], row[LINKS], row[AFTER_BR] = block["tags"], block["links"], block["after_br"]
    row[MEDIA], row[CONTROLS] = block["media"], block["controls"]
    row[HIDDEN] = 2 if node["state"] & IN_HIDDEN else 1 if node["state"] & IN_ARIA_HIDDEN else 0


@helper
def _describe_bytes(text: Bytes, start: int, end: int, row: Matrix) -> None:
    sample = min(end - start, 400)
    commas = stops = digits = capitals = spaces = 0
    for offset in range(0, sample, WIDTH):
        window, inside = load_window(text, start + offset), first_bytes(sample - offset)
        commas += count_bits((equal(window, _COMMA) | equal(window, _SEMICOLON)) & inside)
        marks = equal(window, _DOT) | equal(window, _BANG) | equal(window, _QUESTION)
        stops += count_bits(marks & inside)
        digits += count_bits(between(window, 48, 57) & inside)
        capitals += count_bits(between(window, 65, 90) & inside)
        spaces += count_bits(equal(window, _SPACE) & inside)
    row[COMMAS], row[STOPS], row[DIGITS] = commas / sample, stops / sample, digits / sample
    row[CAPITALS], row[SPACES] = capitals / sample, spaces / sample
    last = text[end - 1]
    stop = (last == _DOT) | (last == _BANG) | (last == _QUESTION)
    if end - start >= 3:
        three = text[end - 3] << 16 | text[end - 2] << 8 | last
        if three in (0x2E2E2E, 0xE280A6) or last == 93:  # ... … ]
            row[LAST_BYTE] = -1
            return
        stop |= three in (0xE38082, 0xEFBC81, 0xEFBC9F, 0xE2809D, 0xE0A5A4)  # 。！？” ।
    row[LAST_BYTE] = 3 if stop else 2 if last == 58 else 1 if 32 < last < 48 else 0


@kernel
def _describe_place(
    nodes: Records, blocks: Records, sections: Records, core: int, paths: Records, rows: Matrix
) -> None:
    _tally_sections(nodes, blocks, sections, paths, rows)
    title = _follow_title(nodes, blocks, sections, rows)
    page, heart = sections[0], sections[core]
    for index in range(len(blocks)):
        row, node = rows[index], blocks[index]["node"]
        section = sections[node]
        path = paths[section["path_number"]]
        row[PATH_BLOCKS], row[PATH_LINKED] = path["blocks"], path["linked"] / path["blocks"]
        row[PATH_PROSE] = path["prose"] / (page["prose"] + 1)
        row[BOILERPLATE], row[DEPTH] = (
            section["boilerplate"] != 0,
            section["depth"] - heart["depth"],
        )
        row[NAME], row[NAME_SUM] = section["name"], section["name_sum"]
        row[WORST_NAME], row[BEST_NAME] = section["worst_name"], section["best_name"]
        from_core = index - heart["first"]
        row[IN_CORE] = holds(heart, index)
        row[FROM_CORE] = min(from_core, max(0, from_core + 1 - heart["blocks"]))
        row[CORE_SHARE] = heart["clean"] / (page["clean"] + 1)
        row[CORE_TWINS] = paths[heart["path_number"]]["twins"]
        branch = section["branch"]
        fork = sections[nodes[branch]["parent"] if branch else node]
        row[FORK_SHARE] = (heart["size"] + 1) / (fork["size"] + 1)
        row[POSITION] = index / len(blocks)
        row[PAGE_PROSE], row[PAGE_LINKED] = page["clean"], page["linked"] / page["size"]
        row[PAGE_WORDS] = page["wording"] / page["size"]
        row[PAGE_HEADINGS] = page["headings"] / (page["clean"] + 100)
        row[PAGE_BOILERPLATE] = page["clean"] / (page["prose"] + 1)
        for role in range(ROLE_COUNT):
            row[_ROLES + role] = section["roles"][role]
        for column in range(_SHARED_COLUMNS):
            if index > 0:
                row[_NEIGHBOURS + column] = rows[index - 1, column]
            if index + 1 < len(blocks):
                row[_NEIGHBOURS + _SHARED_COLUMNS + column] = rows[index + 1, column]
        group = group_of(sections, node)
        for level in range(4):
            around = sections[group if level < 3 else branch if branch else node]
            at = _SECTIONS + level * _SECTION_COLUMNS
            _describe_section(around, heart, page, row, at)
            row[at + 11] = paths[around["path_number"]]["twins"]
            row[at + 12] = holds(around, title)
            row[at + 13] = rows[around["first"], LINKED]
            group = sections[group]["group"]


@helper
def _tally_sections(
    nodes: Records, blocks: Records, sections: Records, paths: Records, rows: Matrix
) -> None:
    """Count the blocks with each path of tags. Posts, cards and menu items share a path."""
    for index in range(len(blocks)):
        section = sections[blocks[index]["node"]]
        section["wording"] += rows[index, WORD_MEAN] * rows[index, SIZE]
        path = paths[section["path_number"]]
        path["blocks"] += 1
        path["prose"] += prose_of(blocks[index])
        path["linked"] += rows[index, LINKED]
    for node in range(len(nodes) - 1, 0, -1):
        sections[nodes[node]["parent"]]["wording"] += sections[node]["wording"]
        paths[sections[node]["path_number"]]["twins"] += sections[node]["blocks"] > 0


@helper
def _follow_title(nodes: Records, blocks: Records, sections: Records, rows: Matrix) -> int:
    """Find the block that is the page's headline, and describe where each block is from it."""
    total = sections[0]["clean"] + 1
    title, best_fit, clean = 0, -1.0, 0.0
    for index in range(len(blocks)):
        row = rows[index]
        fit = row[IN_TITLE] * row[OF_TITLE] - 0.2 * row[LINKED]
        fit += 0.4 if row[TAG] == H1 else 0.1 if 0 < row[TAG] <= H6 else 0
        if fit > best_fit:
            title, best_fit = index, fit
        row[PROSE_BEFORE] = clean / total
        clean += clean_prose_of(blocks[index], sections[blocks[index]["node"]])
    # A block's common ancestor with the headline only rises with distance, so one climb finds all.
    for step in (-1, 1):
        fork = blocks[title]["node"]
        for index in range(title, -1 if step < 0 else len(blocks), step):
            while fork > 0 and not holds(sections[fork], index):
                fork = nodes[fork]["parent"]
            rows[index, TITLE_FORK] = sections[fork]["clean"] / total
    heading = -1
    titles = worst = links = 0.0
    for index in range(len(blocks)):
        row = rows[index]
        row[FROM_TITLE] = index - title
        row[PROSE_FROM_TITLE] = row[PROSE_BEFORE] - rows[title, PROSE_BEFORE]
        heading = index if 0 < row[TAG] <= H6 else heading
        row[FROM_HEADING] = index - heading
        if heading >= 0:
            row[HEADING_WORDS], row[HEADING_LINKED] = (
                rows[heading, WORD_MEAN],
                rows[heading, LINKED],
            )
        if index > title and row[PROSE_FROM_TITLE] * total > 200:
            titles += row[TAG] == H1
            links += row[LINKED]
            worst = min(worst, row[WORD_MEAN])
        row[TITLES_SINCE], row[WORST_SINCE], row[LINKS_SINCE] = titles, worst, links
    return title


@helper
def _describe_section(section: Any, core: Any, page: Any, row: Matrix, at: int) -> None:
    per_block = 1 / section["blocks"]
    row[at] = section["blocks"]
    row[at + 1] = section["size"] * per_block
    row[at + 2] = section["linked"] / section["size"]
    row[at + 3] = section["clean"] / (page["clean"] + 1)
    row[at + 4] = section["votes"] / (core["votes"] + 1)
    row[at + 5] = section["tags"] / section["size"]
    row[at + 6] = section["media"] * per_block
    row[at + 7] = section["controls"] * per_block
    row[at + 8] = section["headings"] * per_block
    row[at + 9] = section["name"]
    row[at + 10] = section["wording"] / section["size"]
