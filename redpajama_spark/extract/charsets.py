"""Turn a page into UTF-8. The declared charset is often wrong, so the bytes are checked first."""

import codecs
import re
from functools import cache

import numpy as np
from resiliparse.parse.encoding import detect_encoding, map_encoding_to_html5

from redpajama_spark.extract.charset_scans import count_utf8, non_ascii_sample, transcoded
from redpajama_spark.text.buffers import Int32s

UTF8 = "utf-8"
WESTERN = "cp1252"

# UTF-32LE comes before UTF-16LE, whose mark is a prefix of its own.
_WIDE_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
# Pages declare a standard charset but use a vendor's superset of it, and browsers accept that.
_SUPERSETS = {
    "ascii": WESTERN,
    "big5": "big5hkscs",
    "euc_kr": "cp949",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "iso8859-1": WESTERN,
    "iso8859-9": "cp1254",
    "iso8859-11": "cp874",
    "shift_jis": "cp932",
    "tis-620": "cp874",
}
_MULTI_BYTE = ("big5hkscs", "cp932", "cp949", "cp950", "euc_jp", "gb18030")
_WEB_CODEC = re.compile(
    r"cp(125\d|866|874|932|949|950)|iso8859-\d+|koi8-.|mac-.+|euc_jp|big5hkscs|gb18030"
)
_HEADER_LABEL = re.compile(r"""charset\s{0,9}=[\s"']{0,9}([\w.:-]{1,40})""", re.I | re.A)
_PAGE_LABEL = re.compile(
    rb"""<(?:meta\s[^<>]{0,200}?charset|\?xml\s[^<>]{0,40}?encoding)\s{0,9}=[\s"']{0,9}([\w.:-]{1,40})""",
    re.I,
)
_MARK_NON_ASCII = b" " * 128 + b"x" * 128


def to_utf8(html: bytes, content_type: str | None = None) -> tuple[bytes, str]:
    """Return the page as valid UTF-8, and the Python name of the charset it was in.

    Never fails: a byte that the charset lacks becomes U+FFFD, and a last character
    that was cut in two is left out.
    """
    for mark, wide in _WIDE_MARKS:
        if html.startswith(mark):
            return _decode(html[len(mark) :], wide).encode(), wide
    marked_utf8 = html.startswith(codecs.BOM_UTF8)
    html = html.removeprefix(codecs.BOM_UTF8)
    good, bad = count_utf8(html)
    if charset := _posing_as_ascii(html, is_ascii=good + bad == 0):
        return _decode(html, charset).encode(), charset
    if bad == 0:
        return html, UTF8
    # A last character that was cut in two is no sign of another charset.
    tail = html[-3:]
    bad -= count_utf8(tail[codecs.utf_8_decode(tail, "replace", False)[1] :])[1]
    charset = _choose(html, [UTF8] * marked_utf8 + _labels(html, content_type), good, bad)
    if charset == UTF8 or charset in _MULTI_BYTE:
        return _decode(html, charset).encode(), charset
    return transcoded(html, _single_byte_chars(charset)), charset


@cache
def _single_byte_chars(charset: str) -> Int32s:
    return np.array([ord(char) for char in _decode(bytes(range(256)), charset)], np.int32)


def _decode(data: bytes, charset: str) -> str:
    # The decoder is not told that the input has ended, so it leaves out an unfinished character.
    try:
        return codecs.getincrementaldecoder(charset)("replace").decode(data)
    except UnicodeError:  # It holds back only so much of an unfinished escape sequence.
        return data.decode(charset, "replace")


def _posing_as_ascii(html: bytes, is_ascii: bool) -> str | None:
    """Recognise the charsets whose bytes can pass for UTF-8."""
    if 0 in html[:64]:
        even, odd = html[0:64:2].count(0), html[1:64:2].count(0)
        if max(even, odd) >= 4 and min(even, odd) * 4 < max(even, odd):
            return "utf-16-be" if even > odd else "utf-16-le"
    if is_ascii and b"\x1b" in html and (b"\x1b$B" in html or b"\x1b$@" in html):
        return "iso2022_jp_ext"
    return None


def _labels(html: bytes, content_type: str | None) -> list[str]:
    """Return the usable charsets that the header and the page declare, in that order."""
    in_header = _HEADER_LABEL.search(content_type or "")
    in_page = _PAGE_LABEL.search(html)
    names = (in_header[1] if in_header else "", in_page[1].decode() if in_page else "")
    return [charset for name in names if name and (charset := _codec(name))]


def _codec(label: str) -> str | None:
    """Return Python's codec for a label, or None if no web page can be in it."""
    for name in (map_encoding_to_html5(label, fallback_utf8=False) or label, label):
        try:
            codec = codecs.lookup(name).name
        except LookupError:
            continue
        codec = _SUPERSETS.get(codec, codec)
        if codec == UTF8 or _WEB_CODEC.fullmatch(codec):
            return codec
    return None


def _choose(html: bytes, labels: list[str], good: int, bad: int) -> str:
    """Pick the charset of a page that is not valid UTF-8, given how well UTF-8 fits it."""
    # Other charsets form some valid UTF-8 sequences by chance, but seldom a majority.
    if good > 2 * bad or (set(labels) <= {UTF8} and good >= bad):
        return UTF8
    sample = non_ascii_sample(html)
    fitting = list(
        dict.fromkeys(label for label in labels if label != UTF8 and _fits(sample, label))
    )
    specific = [label for label in fitting if label != WESTERN]
    marks = sample.translate(_MARK_NON_ASCII)
    non_ascii = marks.count(b"x")
    # Accents stand alone among ASCII letters; other scripts come in runs.
    in_runs = marks.count(b"xxx") * 6 > non_ascii
    # Servers and templates say Latin-1 by default, so any other label outranks it.
    if len(specific) == 1 and (non_ascii < 100 or not in_runs):
        return specific[0]
    if not specific and not in_runs and (fitting or non_ascii < 12):
        return WESTERN
    detected = _codec(detect_encoding(sample, html5_compatible=False) or "")
    if detected is None or detected == UTF8:
        return specific[0] if specific else WESTERN
    if not specific or detected in specific or _disproves(sample, detected, specific[0]):
        return detected
    return specific[0]


def _disproves(sample: bytes, detected: str, label: str) -> bool:
    """Tell whether a label is wrong although every byte has a meaning in it."""
    if detected in _MULTI_BYTE:
        # Shift JIS reads most bytes of the others as half-width kana.
        return (label not in _MULTI_BYTE or label == "cp932") and _fit(sample, detected)[1] == 0
    if {detected, label} == {"cp1251", "koi8-r"}:
        # Each has its lower-case letters at the bytes where the other has its capitals.
        small_in_koi8 = sum(map(sample.count, range(0xC0, 0xE0)))
        small_in_1251 = sum(map(sample.count, range(0xE0, 0x100)))
        return (small_in_koi8 > small_in_1251) == (detected == "koi8-r")
    return False


def _fit(data: bytes, charset: str) -> tuple[int, int]:
    """Count the non-ASCII characters that decode, and those that do not."""
    text = _decode(data, charset)
    bad = text.count("\ufffd") - data.count("\ufffd".encode())
    return len(text) - len(text.encode("ascii", "ignore")) - bad, bad


def _fits(sample: bytes, charset: str) -> bool:
    good, bad = _fit(sample, charset)
    return bad <= 1 + good // 50
