"""Deciding which printed lines make up one paragraph."""

import re
from collections.abc import Sequence
from dataclasses import replace

from redpajama_spark.extract.pdf.lines import SOFT_HYPHEN, UNSPACED, Line, body_size
from redpajama_spark.extract.pdf.wrapping import SetLine, runs_on, set_lines

_BULLET = re.compile(r"[•◦▪▫■□●○◆◇►▶▸‣⁃➢➤✓✔❖※]")
# These may also be a dash, a number or a citation that a sentence happens to wrap before.
_MARKER = re.compile(
    r"(?:[-–—*∗·・]|\(?(?:\d{1,3}|[a-zA-Z]|[ivx]{2,4})\)|(?:\d{1,3}\.)+\d{0,3}|[a-z]\.|[ivx]{2,4}\."
    r"|\[\w{1,8}\]) |[①-⑳]|[(（]?[\d一二三四五六七八九十]{1,2}[)）、．]"
)
_CONTENTS_ENTRY = re.compile(r"(?:[.·…] ?){4}\s?\w{1,6}$")
_BROKEN_WORD = re.compile(rf"\w[-‐{SOFT_HYPHEN}]$")
_FIRST_WORD = re.compile(rf"[{UNSPACED}]{{1,2}}|[^ {UNSPACED}]+")
_CAPTION = re.compile(r"(?:Figure|Fig\.|Table|Abbildung|Tabelle|Listing) \d[\d.]*[:.] ")
_CODE_SIGN = re.compile(r"[=_{}<>\[\]$#\\|/*]|\w\(|;$")

Paragraph = list[SetLine]


def paragraphs(pages: Sequence[list[Line]]) -> list[list[str]]:
    """Return the lines of each paragraph. Every line is in exactly one."""
    size = body_size(pages)
    found: list[Paragraph] = []
    current: Paragraph = []
    # The body's latest paragraph. Footnotes, or a figure and its caption, may cut it in two.
    body: Paragraph = []
    for line in set_lines(_with_only_code_monospaced(pages)):
        is_aside = line.line.size < 0.93 * size or bool(_CAPTION.match(line.line.text))
        if body and body is not current and _resumes(body, line):
            current = body
        elif not (current and _continues(current, line)):
            current = []
            found.append(current)
            body = body if is_aside else current
        current.append(line)
    return [[one.line.text for one in paragraph] for paragraph in found]


def _with_only_code_monospaced(pages: Sequence[list[Line]]) -> Sequence[list[Line]]:
    """Monospaced lines are taken for code, and not joined. In a typewritten text, most are not."""
    if sum(len(one.text) * (1 if one.monospaced else -4) for lines in pages for one in lines) <= 0:
        return pages
    return [[replace(one, monospaced=_is_code(one.text)) for one in lines] for lines in pages]


def _is_code(text: str) -> bool:
    return 20 * len(_CODE_SIGN.findall(text)) > len(text)


def _resumes(paragraph: Paragraph, after: SetLine) -> bool:
    last = paragraph[-1]
    is_cut = _is_new_column(last, after) and not last.line.ends_sentence
    return is_cut and after.page - last.page <= 2 and _continues(paragraph, after)


def _is_new_column(last: SetLine, after: SetLine) -> bool:
    is_beside = after.line.baseline < last.line.baseline and after.line.left > last.line.right
    return after.starts_block and (after.page != last.page or is_beside)


def _continues(paragraph: Paragraph, after: SetLine) -> bool:
    last = paragraph[-1]
    line, following = last.line, after.line
    if after.starts_block and not (_is_new_column(last, after) and line.is_sized_like(following)):
        return False
    if _starts_item(paragraph, after) or _CONTENTS_ENTRY.search(line.text[-20:]):
        return False
    if _BROKEN_WORD.search(line.text[-2:]) and following.text[0].islower():
        return True
    if line.monospaced and following.monospaced:
        return False
    is_indented = _is_indented_anew(paragraph, after)
    if runs_on(line, following) and not line.monospaced:
        # Ragged text, or a picture beside it, may leave far more room than the next word needs.
        return _is_full(last, following, slack=0.0 if is_indented else 0.25)
    if is_indented or line.bold != following.bold:
        return False
    if not line.ends_sentence:
        return _is_full(last, following, slack=0.06)
    if last.justified and last.room > 0.6 * line.size:
        return False
    return _is_full(last, following, slack=0.0) and (len(paragraph) > 1 or not after.starts_block)


def _starts_item(paragraph: Paragraph, after: SetLine) -> bool:
    first, line, following = paragraph[0].line, paragraph[-1].line, after.line
    if _BULLET.match(following.text) or (after.starts_block and _CAPTION.match(following.text)):
        return True
    if not _MARKER.match(following.text):
        return False
    if line.ends_sentence or line.text.endswith((";", "；")):
        return True
    if _has_marker(first):
        # The next item is in line with this one, and not with its hanging text.
        return len(paragraph) == 1 or following.left < first.left + 0.7 * line.size
    return len(paragraph) > 1 and abs(following.left - line.left) > 0.7 * line.size


def _has_marker(line: Line) -> bool:
    return bool(_BULLET.match(line.text) or _MARKER.match(line.text))


def _is_indented_anew(paragraph: Paragraph, after: SetLine) -> bool:
    """A paragraph's first line may stand in or out, but the others are flush with each other."""
    last = paragraph[-1]
    line, least = last.line, 0.7 * last.line.size
    shift = after.line.left - line.left
    if after.starts_block:
        indent = after.line.left - after.column_left
        return indent > least and abs(indent - (line.left - last.column_left)) > least
    if abs(shift + after.line.right - line.right) < least < abs(shift) and not line.ends_sentence:
        return False  # Centred.
    if len(paragraph) > 1:
        return abs(shift) > least
    indent = after.line.left - last.column_left
    return indent > least and line.ends_sentence and not _has_marker(line)


def _is_full(last: SetLine, following: Line, slack: float) -> bool:
    """Whether the next word would not have fitted. `slack` is a share of the column's width."""
    word = _FIRST_WORD.match(following.text)
    characters = len(word[0]) if word else 1
    # The width is an estimate, from the line's average character.
    needed = 1.15 * (characters + 1) * following.width / len(following.text) + 0.5 * following.size
    return last.room < needed + slack * (last.column_right - last.column_left)
