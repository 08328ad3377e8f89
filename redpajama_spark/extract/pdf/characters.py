"""Tidying the characters of a text layer, and telling whether they are text at all."""

import re
import unicodedata
from itertools import chain

_PRIVATE = "\ue000-\uf8ff\U000f0000-\U0010ffff"
_NOT_TEXT = f"\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffd-\uffff{_PRIVATE}"
_MEANINGLESS = re.compile(f"[{_NOT_TEXT}]+")
# A soft hyphen at the end of a line stays until the lines are joined.
_REMOVED = re.compile(f"[{_NOT_TEXT}\u200b\u2060\ufeff\u202a-\u202e]+|\xad(?!$)")
# Word processors take their bullets from symbol fonts.
_SYMBOL_BULLET = re.compile(f"^[{_PRIVATE}\x7f](?= |$)")
# Ligatures, the positional forms of Arabic, and radicals that fonts use in place of ideographs.
_SHAPES = {
    code: unicodedata.normalize("NFKC", chr(code))
    for code in chain(range(0x2F00, 0x2FD6), range(0xFB00, 0xFDF0), range(0xFE70, 0xFEFD))
}
_SHAPE = re.compile("[\u2f00-\u2fd5\ufb00-\ufdef\ufe70-\ufefc]")
# TeX's older fonts draw an accent, and then the letter under it.
_ACCENTS = {"¨": "\u0308", "´": "\u0301", "ˆ": "\u0302", "˜": "\u0303", "ˇ": "\u030c"}
_LOOSE_ACCENT = re.compile("¨[aeouıAOU]|´[aeıou]|ˆ[aeıou]|˜[ano]|ˇ[cersz]")
_NOT_ALPHANUMERIC = re.compile(r"\W+")


def tidy(text: str) -> str:
    """Return one line with single spaces, plain letters for ligatures, and no controls."""
    if not (text.isascii() and text.isprintable()):
        text = _REMOVED.sub("", _SYMBOL_BULLET.sub("•", text.strip()))
        text = _LOOSE_ACCENT.sub(_accented, text)
        if _SHAPE.search(text):
            text = text.translate(_SHAPES)
    return " ".join(text.split())


def _accented(found: re.Match[str]) -> str:
    accent, letter = found[0][0], found[0][1].replace("ı", "i")
    return unicodedata.normalize("NFC", letter + _ACCENTS[accent])


def why_garbled(raw: str, unmapped_share: float) -> str | None:
    """Say why a text layer is unreadable, if it is.

    `unmapped_share` of it is in fonts that do not say which characters their glyphs are.
    """
    # Rows of dots lead the eye in a table of contents.
    text = "".join(raw.replace(".", "").split())
    if len(text) < 20:
        return None
    if (share := 1 - len(_MEANINGLESS.sub("", text)) / len(text)) > 0.2:
        return f"{share:.0%} of the characters are control codes, private or unknown"
    # Such a font gives its own codes. In TeX's bitmap fonts, those happen to be ASCII.
    if unmapped_share > 0.5 and sum(map(text.count, "aeiou")) < 0.2 * len(text):
        return f"{unmapped_share:.0%} of the text is in fonts that have no Unicode mapping"
    if (share := len(_NOT_ALPHANUMERIC.sub("", text)) / len(text)) < 0.25:
        return f"only {share:.0%} of the characters are letters or digits"
    return None
