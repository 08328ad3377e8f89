"""The ways in which people write one language's code."""

import re
from functools import cache

# ISO 639 tells these apart, or has withdrawn the short code, but language models use it for both.
_ALIASES = {
    "arb": "ar", "bih": "bh", "cmn": "zh", "fil": "tl", "hbs": "sh", "nb": "no", "nob": "no",
}  # fmt: skip


@cache
def _two_letter_codes() -> dict[str, str]:
    """Return the ISO 639-1 code for each other code of the same language."""
    # Imported late: it takes a tenth of a second, and most codes have two letters already.
    from iso639 import iter_langs

    languages = [language for language in iter_langs() if language.pt1]
    return {code: one.pt1 for one in languages for code in (one.pt2b, one.pt3)} | _ALIASES


def base_code(code: str) -> str:
    """Return `fr` for `fr`, `FR`, `fra`, `fr-CA` and `fra_Latn`."""
    base = re.split("[-_]", code.strip().lower())[0]
    return (_two_letter_codes() if len(base) == 3 else _ALIASES).get(base, base)


def spellings(code: str) -> list[str]:
    """Return every bare code that has the same `base_code`."""
    base = base_code(code)
    return sorted({base, *(other for other, short in _two_letter_codes().items() if short == base)})
