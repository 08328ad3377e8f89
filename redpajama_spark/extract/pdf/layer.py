"""Reading one page's text layer from PDFium, as lines with their places and fonts."""

import ctypes
import math
import re
from typing import Any, NamedTuple

import pypdfium2.raw as pdfium

from redpajama_spark.extract.pdf.characters import tidy
from redpajama_spark.extract.pdf.lines import Line

# PDFium writes this in place of a hyphen and the line break after it.
_HYPHEN_BREAK = "\ufffe"
_LINE = re.compile(r"[^\s\ufffe](?:[^\r\n\ufffe]*[^\s\ufffe])?\ufffe?")
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]+")
# The weights that fonts declare are too often wrong. The short names are TeX's.
_BOLD = re.compile(rb"(?i)bold|black|heavy|demi|-medi(?!um)|(?:cm|sf|ec)(?:ss)?bx|cmb10")
_MONOSPACED = re.compile(rb"(?i)mono(?!type)|courier|consol|menlo|monl|typewriter|(?:cm|sf|ec)tt")

Box = tuple[float, float, float, float]  # Left, bottom, right, top.


class Layer(NamedTuple):
    lines: list[Line]
    raw: str  # Before any character was removed.
    unmapped: int  # About how many of its characters have no Unicode mapping.


class LayerReader:
    """Asks PDFium about three characters of each line: the first, a middle one and the last."""

    def __init__(self, text_page: Any, page_box: Box) -> None:
        self._page = text_page
        self._turned_pages = [_turned(page_box, turns) for turns in range(4)]
        self._rect, self._matrix = pdfium.FS_RECTF(), pdfium.FS_MATRIX()
        self._x, self._y = ctypes.c_double(), ctypes.c_double()
        self._font = ctypes.create_string_buffer(256)

    def read(self) -> Layer:
        text = self._text()
        lines: list[Line] = []
        # PDFium counts in UTF-16, where a character may take two units.
        unmapped = extra_units = 0
        for found in _LINE.finditer(text):
            raw, start = found[0], found.start() + extra_units
            units = len(raw.encode("utf-16-le", "surrogatepass")) // 2
            extra_units += units - len(raw)
            # A space may be PDFium's own, which has no font.
            middle = units // 2 - (raw[len(raw) // 2] == " ")
            samples = [self._index(start + offset) for offset in (0, middle, units - 1)]
            if pdfium.FPDFText_HasUnicodeMapError(self._page, samples[1]) == 1:
                unmapped += len(raw)
            if raw[-1] == _HYPHEN_BREAK and pdfium.FPDFText_IsHyphen(self._page, samples[2]) == 1:
                raw = raw[:-1] + "-"
            if (tidied := tidy(raw)) and (line := self._line(tidied, samples)):
                lines.append(line)
        lines = _with_pieces_joined(lines)
        if len(_RIGHT_TO_LEFT.sub("", text)) < 0.6 * len(text):
            for line in lines:
                line.left, line.right = line.page_width - line.right, line.page_width - line.left
        return Layer(lines, text, unmapped)

    def _text(self) -> str:
        count = max(pdfium.FPDFText_CountChars(self._page), 0)
        buffer = (ctypes.c_ushort * (2 * count + 1))()
        written = pdfium.FPDFText_GetText(self._page, 0, count, buffer)
        return bytes(buffer)[: 2 * max(written - 1, 0)].decode("utf-16-le", "surrogatepass")

    def _index(self, offset: int) -> int:
        """PDFium leaves some characters out of the text, and still counts them."""
        index: int = pdfium.FPDFText_GetCharIndexFromTextIndex(self._page, offset)
        return index

    def _line(self, text: str, samples: list[int]) -> Line | None:
        """Return None for a line that is off the page, such as a printer's note."""
        # The middle of three sizes, so that one superscript or large initial does not count.
        size, typical, turns = sorted(map(self._size, samples))[1]
        first, last = self._box(samples[0]), self._box(samples[2])
        if turns == 0 and abs(first[0] - last[0]) < size / 2 and first[1] - last[1] > 2 * size:
            turns = 3  # Upright characters, written downwards.
        page, first, last = self._turned_pages[turns], _turned(first, turns), _turned(last, turns)
        left, right = min(first[0], last[0]) - page[0], max(first[2], last[2]) - page[0]
        pdfium.FPDFText_GetCharOrigin(self._page, typical, self._x, self._y)
        x, y = self._x.value, self._y.value
        baseline = page[3] - _turned((x, y, x, y), turns)[1]
        width, height = page[2] - page[0], page[3] - page[1]
        if not (right >= 0 and left <= width and 0 <= baseline <= height and height > 0):
            return None
        if not 2 < size < height:
            size = 10.0  # A bitmap font, whose glyphs have a scale of their own.
        font = self._font_name(samples[0])
        bold, monospaced = (
            bool(style.search(font)) and all(style.search(self._font_name(n)) for n in samples[1:])
            for style in (_BOLD, _MONOSPACED)
        )
        return Line(text, left, right, baseline, size, width, height, bold, monospaced, turns)

    def _size(self, index: int) -> tuple[float, int, int]:
        """Return a character's printed size, its index, and its quarter turns anticlockwise."""
        matrix = self._matrix
        pdfium.FPDFText_GetMatrix(self._page, index, matrix)
        a, b = matrix.a, matrix.b
        size = pdfium.FPDFText_GetFontSize(self._page, index) * math.hypot(matrix.c, matrix.d)
        turns = (0 if a >= 0 else 2) if abs(a) >= abs(b) else (1 if b > 0 else 3)
        return abs(size), index, turns if size >= 0 else (turns + 2) % 4

    def _box(self, index: int) -> Box:
        rect = self._rect
        pdfium.FPDFText_GetLooseCharBox(self._page, index, rect)
        return rect.left, rect.bottom, rect.right, rect.top

    def _font_name(self, index: int) -> bytes:
        length = pdfium.FPDFText_GetFontInfo(self._page, index, self._font, len(self._font), None)
        return self._font.value if 0 < length <= len(self._font) else b""


def _turned(box: Box, turns: int) -> Box:
    for _ in range(turns):
        box = box[1], -box[2], box[3], -box[0]
    return box


def _with_pieces_joined(pieces: list[Line]) -> list[Line]:
    """PDFium starts a new line at some superscripts, subscripts and bullets."""
    lines: list[Line] = []
    for piece in pieces:
        line = lines[-1] if lines else piece
        em, gap = max(line.size, piece.size), piece.left - line.right
        is_level = abs(piece.baseline - line.baseline) < 0.6 * em and piece.turns == line.turns
        if line is piece or not is_level or not -em < gap < 3 * em:
            lines.append(piece)
            continue
        if len(piece.text) > len(line.text):
            line.size, line.baseline = piece.size, piece.baseline
            line.bold, line.monospaced = piece.bold, piece.monospaced
        line.text += f" {piece.text}" if gap > 0.1 * em or len(line.text) < 3 else piece.text
        line.right = max(line.right, piece.right)
    return lines
