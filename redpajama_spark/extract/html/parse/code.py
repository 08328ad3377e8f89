"""Tell code from the markup that highlighters put around it: gutters, lines, line numbers."""

from typing import Any

from redpajama_spark.extract.html.lookup import Records, find, is_space, read_integer, skip_spaces
from redpajama_spark.extract.html.parse.attributes import CODE_LINE, GUTTER, HAS_LANGUAGE
from redpajama_spark.extract.html.parse.characters import NEWLINE, SPACE, TAB
from redpajama_spark.extract.html.parse.tags import (
    BR,
    BREAKS,
    CODE,
    DIV,
    PRE,
    TABLE,
    TD,
    TH,
    TR,
    TRAITS,
)
from redpajama_spark.extract.html.parse.tokens import END, START, TEXT
from redpajama_spark.extract.html.parse.tree import IN_CODE_BLOCK, IN_INLINE_CODE, IN_PRE
from redpajama_spark.text.buffers import Bytes
from redpajama_spark.text.bytewise import match_phrase, phrase_table
from redpajama_spark.text.jit import helper, routine
from redpajama_spark.text.scanning import is_digit, is_letter

# What ended the last line of code, as bits; 0 within a line.
AFTER_NEWLINE, AFTER_BR, AFTER_BOX, AFTER_ELEMENT = 1, 2, 4, 8
AT_LINE_START = AFTER_NEWLINE | AFTER_BR | AFTER_BOX | AFTER_ELEMENT

_NUMBERED_SHARE = 0.7
_COUNTING_LINES = 3
_WRAPPERS = 4
_NEARBY_TOKENS = 6
_MAX_CLASS_BYTES = 300
_MAX_LANGUAGE_BYTES = 32
_LANGUAGE_PREFIXES = phrase_table(["language-", "lang-", "highlight-source-", "brush: ", "brush:"])
_WRAPPER_PREFIXES = phrase_table(["language-", "lang-", "highlight-source-", "highlight-"])
_NO_LANGUAGE = phrase_table(["default", "none", "undefined", "wrap"])
_NBSP = phrase_table(["&nbsp;"])
_EMPTY_GUTTERS = phrase_table(["blob-num", "hljs-ln"])
_DOT, _COLON, _BAR, _BRACKET, _PLUS, _HASH, _DASH, _UNDERSCORE = b".:|)+#-_"


@helper
def end_code_line(text: Bytes, size: int, line_end: int, cause: int) -> tuple[int, int]:
    """Return the new size and `line_end`. A line may end with one cause of each kind."""
    if line_end and not line_end & cause:
        return size, line_end | cause
    text[size] = NEWLINE
    return size + 1, cause


@helper
def is_between_tags(html: Bytes, tokens: Records, index: int, parent: Any) -> bool:
    """Whether this text in a code block only lays out the page's source."""
    start, end = tokens[index]["start"], tokens[index]["end"]
    if skip_spaces(html, start, end) < end:
        return False
    if TR <= parent["tag"] <= TABLE:
        return True
    if parent["state"] & IN_PRE or find(html, NEWLINE, start, end) == end:
        return False
    return _is_box(tokens[index - 1]) or (index + 1 < len(tokens) and _is_box(tokens[index + 1]))


@helper
def _is_box(token: Any) -> bool:
    return bool(TRAITS[token["tag"]] & BREAKS and token["tag"] != BR)


@routine
def look_for_lines(html: Bytes, tokens: Records, node: Any) -> tuple[int, bool, int]:
    """Return how many lines an element has, whether one is indented, and the last token read.

    An element that holds paragraphs, lists or a <pre> has none of its own.
    """
    lines = 0
    is_indented, at_start, after_newline = False, True, False
    for index in range(node["token"] + 1, node["end"]):
        token = tokens[index]
        if token["kind"] != TEXT:
            if _is_box(token) and token["tag"] != DIV:
                return 0, False, index
            at_start |= TRAITS[token["tag"]] & BREAKS != 0 or token["flags"] & CODE_LINE != 0
            continue
        for position in range(token["start"], token["end"]):
            byte = html[position]
            if byte == NEWLINE:
                at_start = after_newline = True
            elif not is_space(byte):
                is_indented |= (
                    after_newline
                    and lines > 0
                    and is_space(html[position - 1])
                    and html[position - 1] != NEWLINE
                )
                lines += at_start
                at_start = after_newline = False
    return lines, is_indented, node["end"]


@routine
def is_gutter(html: Bytes, tokens: Records, node: Any, parent: Any) -> tuple[bool, int]:
    """Whether an element holds only numbers in or beside code, and the last token read.

    Pages also give a gutter's class names to margins, and to the code itself.
    """
    has_code = parent["state"] & (IN_CODE_BLOCK | IN_INLINE_CODE) != 0
    has_code |= parent["tag"] > 0 and tokens[parent["token"]]["flags"] & CODE_LINE != 0
    for index in range(node["end"], min(node["end"] + _NEARBY_TOKENS, len(tokens))):
        has_code |= tokens[index]["kind"] == START and tokens[index]["tag"] in (PRE, CODE)
    if not has_code:
        return False, node["token"]
    digits, index = _count_digits(html, tokens, node["token"], node["end"])
    return digits >= 0, index


@helper
def _count_digits(html: Bytes, tokens: Records, first: int, end: int) -> tuple[int, int]:
    """Return the digits in these tokens, or -1 if they hold other text, and the last one read."""
    digits = 0
    for index in range(first, end):
        token = tokens[index]
        at = token["start"]
        while token["kind"] == TEXT and at < token["end"]:
            byte = html[at]
            digits += is_digit(byte)
            if is_digit(byte) or is_space(byte) or byte in (_DOT, _COLON, _BAR):
                at += 1
            else:
                at = match_phrase(html, at, token["end"], _NBSP)
                if at < 0:
                    return -1, index
    return digits, end


@routine
def is_code_table(html: Bytes, tokens: Records, table: Any) -> bool:
    """Whether a table's first cell is a gutter."""
    cell = table["token"] + 1
    while cell < table["end"] and tokens[cell]["tag"] not in (TD, TH, TABLE):
        cell += 1
    if cell == table["end"] or tokens[cell]["tag"] != TD or tokens[cell]["kind"] != START:
        return False
    end, is_named = cell + 1, tokens[cell]["flags"] & GUTTER != 0
    while end < table["end"] and tokens[end]["tag"] not in (TD, TH, TR, TABLE):
        is_named |= tokens[end]["flags"] & GUTTER != 0
        end += 1
    if not is_named:
        return False
    digits, _ = _count_digits(html, tokens, cell, end)
    # These highlighters leave the cell empty, and show the number through a style sheet.
    names = tokens[cell]["names"]
    return digits > 0 or (
        digits == 0 and match_phrase(html, names[0], names[1], _EMPTY_GUTTERS) >= 0
    )


@routine
def strip_line_numbers(text: Bytes, start: int, end: int, in_cell: bool) -> int:
    """Remove the numbers that begin the lines of text[start:end], if any. Return its new end."""
    lines = numbered = run = longest_run = widest = 0
    previous = -2
    least_gap = least_column = end
    line = start
    while line < end:
        stop = find(text, NEWLINE, line, end)
        number, after = _line_number(text, line, stop)
        code = skip_spaces(text, after, stop)
        lines += after > line or code < stop
        if after > line:
            numbered += 1
            run = run + 1 if number == previous + 1 else 1
            previous, longest_run, widest = number, max(longest_run, run), max(widest, after - line)
            if code < stop:
                least_gap, least_column = (
                    min(least_gap, code - after),
                    min(least_column, code - line),
                )
        line = stop + 1
    if longest_run < _COUNTING_LINES or numbered < _NUMBERED_SHARE * lines:
        return end
    if least_gap == end:  # Numbers alone are a gutter in a table, and elsewhere a program's output.
        return start if in_cell and longest_run == lines else end
    size = line = start
    while line < end:
        stop = find(text, NEWLINE, line, end)
        _, after = _line_number(text, line, stop)
        if after > line:
            # Numbers that are padded to one width leave the code in one column.
            line = min(stop, line + least_column if least_column > widest else after + least_gap)
        for position in range(line, min(stop + 1, end)):
            text[size] = text[position]
            size += 1
        line = stop + 1
    return size


@helper
def _line_number(text: Bytes, line: int, stop: int) -> tuple[int, int]:
    """Return the number that starts a line and where it ends, which is `line` if there is none."""
    first = skip_spaces(text, line, stop)
    number, after = read_integer(text, first, stop)
    if after == first:
        return 0, line
    if after + 1 < stop and text[after] == SPACE and text[after + 1] == _BAR:
        return number, after + 2
    if after < stop and text[after] in (_DOT, _COLON, _BAR, _BRACKET):
        after += 1
        return number, after if after == stop or text[after] in (SPACE, TAB) else line
    # Rows of data, such as "1,Ada", begin with numbers too.
    return number, after if after == stop or is_space(text[after]) or is_letter(
        text[after]
    ) else line


@routine
def language_of(html: Bytes, tokens: Records, nodes: Records, pre: int) -> tuple[int, int]:
    """Return the span of the page that names a code block's language. It may be empty."""
    for index in range(nodes[pre]["token"], nodes[pre]["end"]):
        token = tokens[index]
        if token["kind"] != END and (token["tag"] in (PRE, CODE) or token["node"] == pre):
            start, end = _language_in(html, token, _LANGUAGE_PREFIXES)
            if start < end:
                return start, end
    size, wrapper = nodes[pre]["stop"] - nodes[pre]["start"], nodes[pre]["parent"]
    for _ in range(_WRAPPERS):
        # Around more than a caption and the code, `lang-de` is the language of the prose.
        if wrapper == 0 or nodes[wrapper]["stop"] - nodes[wrapper]["start"] > size + 40:
            break
        start, end = _language_in(html, tokens[nodes[wrapper]["token"]], _WRAPPER_PREFIXES)
        if start < end:
            return start, end
        wrapper = nodes[wrapper]["parent"]
    return 0, 0


@helper
def _language_in(html: Bytes, token: Any, prefixes: Bytes) -> tuple[int, int]:
    if token["flags"] & HAS_LANGUAGE:
        return _language_at(html, token["start"], token["end"])
    first = token["names"][0]
    end = min(token["names"][1], first + _MAX_CLASS_BYTES)
    for at in range(first, end):
        if at == first or is_space(html[at - 1]):
            start = match_phrase(html, at, end, prefixes)
            if start >= 0:
                return _language_at(html, start, end)
    return 0, 0


@helper
def _language_at(html: Bytes, start: int, end: int) -> tuple[int, int]:
    at = start
    while at < min(end, start + _MAX_LANGUAGE_BYTES):
        byte = html[at]
        if not (is_letter(byte) or is_digit(byte) or byte in (_PLUS, _HASH, _DASH, _UNDERSCORE)):
            break
        at += 1
    return (0, 0) if match_phrase(html, start, at, _NO_LANGUAGE) >= 0 else (start, at)
