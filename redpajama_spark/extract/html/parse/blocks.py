"""Cut a page's text into blocks.

A block is a line: a heading, paragraph, list item or table cell, or all of a code block.
"""

from typing import Any

import numpy as np

from redpajama_spark.extract.html.lookup import (
    Records,
    find,
    int_record,
    skip_spaces,
    trim_spaces,
)
from redpajama_spark.extract.html.parse.attributes import (
    ARIA_HIDDEN,
    CODE_LINE,
    GUTTER,
    HAS_HREF,
    HIDDEN,
    INVISIBLE,
    IS_DESCRIPTION,
    OPENS,
    REPLACED,
    STYLED_LINES,
    STYLED_PRE,
)
from redpajama_spark.extract.html.parse.characters import NEWLINE, SPACE, add_space, copy_text
from redpajama_spark.extract.html.parse.code import (
    AFTER_BOX,
    AFTER_BR,
    AFTER_ELEMENT,
    AFTER_NEWLINE,
    AT_LINE_START,
    end_code_line,
    is_between_tags,
    is_code_table,
    is_gutter,
    look_for_lines,
    strip_line_numbers,
)
from redpajama_spark.extract.html.parse.superscripts import mark_script
from redpajama_spark.extract.html.parse.tags import (
    APART,
    BLOCKQUOTE,
    BOLD,
    BR,
    BREAKS,
    BUTTON,
    CODE,
    CONTROL,
    IGNORED,
    LISTING,
    MATH,
    MEDIA,
    MUTE,
    NOSCRIPT,
    PRE,
    SLANTED,
    SUB,
    SUP,
    TABLE,
    TD,
    TH,
    TITLE,
    TR,
    TRAITS,
    A,
    P,
)
from redpajama_spark.extract.html.parse.tokens import START, TEXT
from redpajama_spark.extract.html.parse.tree import (
    IN_ARIA_HIDDEN,
    IN_BOLD,
    IN_CODE_BLOCK,
    IN_CODE_LINE,
    IN_HIDDEN,
    IN_INLINE_CODE,
    IN_INVISIBLE,
    IN_PRE,
    IN_QUOTE,
    IN_SLANTED,
    IS_PANEL,
    KEEPS_LINES,
    OUT_OF_LINE,
)
from redpajama_spark.text.buffers import Bytes
from redpajama_spark.text.bytewise import match_phrase, phrase_table
from redpajama_spark.text.jit import helper, kernel, routine
from redpajama_spark.text.windows import WIDTH

# `node` is the deepest element that holds all of the block. The tallies count bytes. `tags`,
# `media` and `controls` include those since the block before.
# `tables.place_cells` sets the last three fields.
BLOCK = int_record(
    "start end node linked bold slanted has_maths links tags media controls after_br "
    "table row column",
    unsigned="node",
)
# Inline code or a formula, within one block. Spans are in order, and do not overlap.
SPAN = int_record("start end is_code")
# `top` is the innermost open node, and `low` the outermost node that has been `top` during this
# block. `link` is the open link, and `code` the start of the open inline code. `line_end` says how
# the last line of code ended. The last five fields are indexes of tokens.
_CURSOR = int_record(
    "top low link size block_start blocks spans code line_end "
    "lines_seen gutter_seen link_end title description",
    unsigned="top blocks",
)
_NONE = -(1 << 30)  # Far from any real offset or token index.
_DOLLAR, _BACKSLASH, _BRACKET = b"$\\["
_TEX_OPENINGS = phrase_table(["$$", "$\\", "\\[", "\\(", "\\begin{", "[tex]", "[itex]"])


def cut_into_blocks(
    html: Bytes, tokens: Records, nodes: Records, formulas: bytes
) -> tuple[Records, Records, Bytes, Bytes, Bytes]:
    """Return the blocks, the spans, the text, and its parts that are title and description."""
    text = np.empty((len(html) + len(formulas)) * 3 // 2 + 2 * WIDTH, np.uint8)
    spans = np.empty(len(tokens), SPAN)
    # Only text whose style keeps its line breaks can have more blocks than tokens.
    for capacity in (len(tokens) + 64, len(html) // 2 + 64):
        blocks = np.empty(capacity, BLOCK)
        # Made here, since a kernel would free the array while its one record is still in use.
        cursor = np.frombuffer(bytearray(_CURSOR.itemsize), _CURSOR)
        block_count, span_count, title, description, end = _cut(
            html, tokens, nodes, np.frombuffer(formulas, np.uint8), blocks, spans, text, cursor
        )
        if block_count < capacity - 1:
            break
    return (
        blocks[:block_count],
        spans[:span_count],
        text,
        text[title:description],
        text[description:end],
    )


@kernel
def _cut(
    html: Bytes,
    tokens: Records,
    nodes: Records,
    formulas: Bytes,
    blocks: Records,
    spans: Records,
    text: Bytes,
    cursor: Records,
) -> tuple[int, int, int, int, int]:
    """Return the counts of blocks and spans, and three offsets around title and description."""
    at = cursor[0]
    at["title"] = at["description"] = at["link_end"] = at["code"] = _NONE
    _begin_block(blocks[0], 0)
    index = 0
    while True:
        parent = tokens[np.uint64(index)]["parent"] if index < len(tokens) else 0
        while at["top"] != parent:
            _close(tokens, nodes, blocks, spans, text, at)
        if index == len(tokens):
            break
        token = tokens[np.uint64(index)]
        tag = token["tag"]
        if token["kind"] == TEXT:
            _add_text(html, tokens, index, nodes, blocks, spans, text, at)
        elif token["kind"] == START and not TRAITS[tag] & IGNORED:
            if token["flags"] & REPLACED:
                _add_formula(formulas, token, nodes, blocks, spans, text, at)
            if token["flags"] & REPLACED or not _open(
                html, tokens, index, nodes, blocks, spans, text, at
            ):
                index = nodes[token["node"]]["end"] - 1 if token["node"] else index
        elif tag in (P, BR):  # These break the line in browsers, even if they close nothing.
            _break_line(tag, nodes, blocks, spans, text, at)
        elif tag == A:
            at["link"], at["link_end"] = 0, index
        index += 1
    _end_block(0, blocks, spans, text, at)
    title = at["size"]
    description = _copy_token(html, tokens, at["title"], text, title)
    end = _copy_token(html, tokens, at["description"], text, description)
    return at["blocks"], at["spans"], title, description, end


@helper
def _open(
    html: Bytes,
    tokens: Records,
    index: int,
    nodes: Records,
    blocks: Records,
    spans: Records,
    text: Bytes,
    at: Any,
) -> bool:
    """Take in a start tag. Return whether what is inside the element is text to read."""
    token, parent = tokens[index], nodes[at["top"]]
    tag, flags, number = token["tag"], token["flags"], token["node"]
    in_code = parent["state"] & IN_CODE_BLOCK != 0
    if in_code and (flags & HIDDEN or tag == BUTTON):
        return False
    if flags & GUTTER and number and index >= at["gutter_seen"]:
        found, at["gutter_seen"] = is_gutter(html, tokens, nodes[number], parent)
        if found:
            return False
    state = _state(tag, flags, parent["state"])
    if number and not in_code:
        state |= _code_state(html, tokens, nodes[number], blocks[at["blocks"]], at)
        tag = PRE if state & IN_CODE_BLOCK else tag
    traits = TRAITS[tag]
    if in_code and flags & CODE_LINE and not state & IN_CODE_LINE:
        state |= IN_CODE_LINE
        _break_line(0, nodes, blocks, spans, text, at)
        at["line_end"] = AT_LINE_START
    elif traits & BREAKS:
        _break_line(tag, nodes, blocks, spans, text, at)
        at["line_end"] = at["line_end"] if tag == BR else AT_LINE_START
    block = blocks[at["blocks"]]
    block["tags"] += 1
    block["media"] += traits & MEDIA != 0
    block["controls"] += traits & CONTROL != 0
    if tag == TITLE and at["title"] < 0:
        at["title"] = index
    elif flags & IS_DESCRIPTION and at["description"] < 0:
        at["description"] = index
    if not in_code and (traits & APART or (tag == A and index == at["link_end"] + 1)):
        at["size"] = add_space(text, block["start"], at["size"])
    if not number or traits & MUTE:
        return False
    node = nodes[number]
    if tag == CODE and not state & (IN_CODE_BLOCK | IN_INLINE_CODE):
        state |= IN_INLINE_CODE
        at["code"] = at["size"]
    elif tag == A:
        at["link"] = number if flags & HAS_HREF else 0
        block["links"] += flags & HAS_HREF != 0
    # Whatever markup a code block has, later steps see one <pre>.
    node["tag"], node["state"], node["start"] = tag, state, at["size"]
    node["stop"] = at["blocks"]  # Until it closes, to tell whether a line ended inside it.
    node["box"] = number if traits & BREAKS and not in_code else parent["box"]
    node["cell"] = number if tag in (TD, TH) and not in_code else parent["cell"]
    at["top"] = number
    return True


@helper
def _state(tag: int, flags: int, state: int) -> int:
    traits = TRAITS[tag]
    if traits & BREAKS:
        state &= ~(OUT_OF_LINE | IN_INLINE_CODE)
    if flags & HIDDEN or tag == NOSCRIPT:
        state |= IN_HIDDEN if traits & BREAKS else IN_HIDDEN | OUT_OF_LINE
    state = state | IS_PANEL if flags & OPENS else state & ~IS_PANEL
    state |= IN_INVISIBLE if flags & INVISIBLE else 0
    state |= IN_ARIA_HIDDEN if flags & ARIA_HIDDEN else 0
    state |= IN_CODE_BLOCK | IN_PRE if PRE <= tag <= LISTING else 0
    state |= IN_QUOTE if tag == BLOCKQUOTE else 0
    state |= IN_BOLD if traits & BOLD else 0
    return state | (IN_SLANTED if traits & SLANTED else 0)


@helper
def _code_state(html: Bytes, tokens: Records, node: Any, block: Any, at: Any) -> int:
    """Return the state of an element that holds lines although it is no <pre>, or else 0."""
    token = tokens[node["token"]]
    if token["tag"] == TABLE:
        return IN_CODE_BLOCK if is_code_table(html, tokens, node) else 0
    if not (token["tag"] == CODE or token["flags"] & (STYLED_PRE | STYLED_LINES)):
        return 0
    if node["token"] < at["lines_seen"]:
        return 0
    lines, is_indented, at["lines_seen"] = look_for_lines(html, tokens, node)
    # Inline code in a sentence may wrap once in the page's source.
    in_sentence = at["size"] > block["start"] and not TRAITS[token["tag"]] & BREAKS
    if lines < (3 if in_sentence and not is_indented else 2):
        return 0
    if token["tag"] == CODE or token["flags"] & STYLED_PRE or is_indented:
        return IN_CODE_BLOCK
    return KEEPS_LINES


@helper
def _close(
    tokens: Records, nodes: Records, blocks: Records, spans: Records, text: Bytes, at: Any
) -> None:
    """Close the innermost open element."""
    number = at["top"]
    node, block = nodes[number], blocks[at["blocks"]]
    tag = node["tag"]
    began = node["state"] & ~nodes[node["parent"]]["state"]
    at["top"] = node["parent"]
    if began & IN_CODE_LINE or (tag == TR and node["state"] & IN_CODE_BLOCK):
        at["size"], at["line_end"] = end_code_line(text, at["size"], at["line_end"], AFTER_ELEMENT)
    elif TRAITS[tag] & BREAKS:
        if began & IN_CODE_BLOCK:
            at["size"] = strip_line_numbers(text, block["start"], at["size"], node["cell"] > 0)
            block["node"] = number
        _break_line(tag, nodes, blocks, spans, text, at)
    elif began & IN_INLINE_CODE:
        _end_inline_code(spans, text, at)
    elif tag in (SUP, SUB):
        # Marks move the text after them, which must be in this block and hold no span.
        holds_span = at["spans"] > 0 and spans[at["spans"] - 1]["end"] > node["start"]
        starts_link = at["link"] > 0 and nodes[at["link"]]["start"] == node["start"]
        is_link = starts_link or at["link_end"] > node["token"]
        if node["stop"] == at["blocks"] and not holds_span:
            at["size"] = mark_script(text, block["start"], node["start"], at["size"], tag, is_link)
    node["stop"] = at["size"]
    at["low"] = min(at["low"], at["top"])
    at["link"] = 0 if at["link"] == number else at["link"]


@helper
def _add_text(
    html: Bytes,
    tokens: Records,
    index: int,
    nodes: Records,
    blocks: Records,
    spans: Records,
    text: Bytes,
    at: Any,
) -> None:
    top, start, end = nodes[at["top"]], tokens[index]["start"], tokens[index]["end"]
    state = top["state"]
    in_code = state & IN_CODE_BLOCK != 0
    if state & OUT_OF_LINE or (in_code and is_between_tags(html, tokens, index, top)):
        return
    if in_code and at["line_end"] and not at["line_end"] & AFTER_NEWLINE:
        # A tag has ended this line already.
        newline = start + (html[start] == 13 and start + 1 < end)
        if html[newline] == NEWLINE:
            start, at["line_end"] = newline + 1, at["line_end"] | AFTER_NEWLINE
    while start < end:
        stop = find(html, NEWLINE, start, end) if state & KEEPS_LINES and not in_code else end
        block, before = blocks[at["blocks"]], at["size"]
        at["size"] = copy_text(html, start, stop, text, block["start"], before, in_code)
        _count_text(before, state, block, text, at)
        block["has_maths"] |= not in_code and _opens_formula(text, before, at["size"])
        if stop < end:
            _end_block(BR, blocks, spans, text, at)
        start = stop + 1


@helper
def _opens_formula(text: Bytes, start: int, end: int) -> bool:
    """Whether this text begins as TeX does that a page leaves for a script to draw."""
    if end - start < 2 or text[start] not in (_DOLLAR, _BACKSLASH, _BRACKET):
        return False
    return match_phrase(text, start, end, _TEX_OPENINGS) >= 0


@helper
def _count_text(before: int, state: int, block: Any, text: Bytes, at: Any) -> None:
    """Add to the block's tallies the text that was written from `before` on."""
    added = at["size"] - before
    if added == 0:
        return
    at["line_end"] = AFTER_NEWLINE if text[at["size"] - 1] == NEWLINE else 0
    if added == 1 and text[before] == SPACE and before > block["start"]:
        return
    if before == block["start"]:
        at["low"] = at["top"]
    block["node"] = at["low"]
    block["linked"] += added if at["link"] else 0
    block["bold"] += added if state & IN_BOLD else 0
    block["slanted"] += added if state & IN_SLANTED else 0


@routine
def _add_formula(
    formulas: Bytes,
    token: Any,
    nodes: Records,
    blocks: Records,
    spans: Records,
    text: Bytes,
    at: Any,
) -> None:
    state, start, end = nodes[at["top"]]["state"], token["start"], token["end"]
    # Pages hide MathML from the eye, and show a picture in its place.
    if start == end or (state & OUT_OF_LINE and token["tag"] != MATH):
        return
    is_block = TRAITS[token["tag"]] & BREAKS != 0
    if is_block:
        _break_line(0, nodes, blocks, spans, text, at)
    block = blocks[at["blocks"]]
    if at["size"] > block["start"] and (
        text[at["size"] - 1] == _DOLLAR or formulas[start + 1] == _DOLLAR
    ):
        at["size"] = add_space(text, block["start"], at["size"])
    before = at["size"]
    for position in range(start, end):
        text[before + position - start] = formulas[position]
    at["size"] += end - start
    _count_text(before, state, block, text, at)
    block["has_maths"] = True
    if state & OUT_OF_LINE:
        block["node"] = at["low"] = min(at["low"], nodes[at["top"]]["box"])
    if at["code"] < 0 and not state & IN_CODE_BLOCK:
        _add_span(before, at["size"], False, spans, at)
    if is_block:
        _break_line(0, nodes, blocks, spans, text, at)


@helper
def _end_inline_code(spans: Records, text: Bytes, at: Any) -> None:
    start, end, at["code"] = at["code"], at["size"], _NONE
    if start < 0:
        return
    start = skip_spaces(text, start, end)
    end = trim_spaces(text, start, end)
    if start < end:
        _add_span(start, end, True, spans, at)


@helper
def _add_span(start: int, end: int, is_code: bool, spans: Records, at: Any) -> None:
    last = spans[max(0, at["spans"] - 1)]
    if (
        is_code
        and at["spans"]
        and last["is_code"]
        and last["end"] == start
        and start != at["block_start"]
    ):
        last["end"] = end  # Backticks that touch would run together.
        return
    span = spans[at["spans"]]
    span["start"], span["end"], span["is_code"] = start, end, is_code
    at["spans"] += 1


@helper
def _break_line(
    tag: int, nodes: Records, blocks: Records, spans: Records, text: Bytes, at: Any
) -> None:
    block = blocks[at["blocks"]]
    if not nodes[at["top"]]["state"] & IN_CODE_BLOCK:
        # Most breaks come where there is no text, and are spared the call.
        if at["size"] == block["start"] and at["code"] < 0:
            _restart_block(tag, block, at)
        else:
            _end_block(tag, blocks, spans, text, at)
    elif tag == BR:
        at["size"], at["line_end"] = end_code_line(text, at["size"], at["line_end"], AFTER_BR)
    elif not at["line_end"]:
        at["size"], at["line_end"] = end_code_line(text, at["size"], 0, AFTER_BOX)


@routine
def _end_block(tag: int, blocks: Records, spans: Records, text: Bytes, at: Any) -> None:
    block = blocks[at["blocks"]]
    _end_inline_code(spans, text, at)
    start = block["start"]
    end = trim_spaces(text, start, at["size"])
    at["size"] = at["block_start"] = end
    if end == start:
        _restart_block(tag, block, at)
        return
    # Blank lines go from the top of a code block, but the first line keeps its indentation.
    while text[start] <= SPACE:
        start += 1
        if text[start - 1] == NEWLINE:
            block["start"] = start
    block["end"] = end
    at["blocks"] = min(at["blocks"] + 1, len(blocks) - 1)
    _begin_block(blocks[at["blocks"]], end)
    blocks[at["blocks"]]["after_br"] = tag == BR


@helper
def _restart_block(tag: int, block: Any, at: Any) -> None:
    at["block_start"] = block["start"]
    block["linked"] = block["bold"] = block["slanted"] = block["links"] = 0
    block["after_br"] = block["after_br"] + 1 if block["after_br"] and tag == BR else 0


@helper
def _begin_block(block: Any, start: int) -> None:
    block["start"] = start
    block["node"] = block["linked"] = block["bold"] = block["slanted"] = block["links"] = 0
    block["tags"] = block["media"] = block["controls"] = block["after_br"] = 0
    block["has_maths"] = block["table"] = block["row"] = block["column"] = 0


@routine
def _copy_token(html: Bytes, tokens: Records, index: int, text: Bytes, size: int) -> int:
    if index < 0:
        return size
    return copy_text(html, tokens[index]["start"], tokens[index]["end"], text, size, size, False)
