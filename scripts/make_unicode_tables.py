"""Write redpajama_spark/text/unicode14.npz: `python -m scripts.make_unicode_tables`.

It must run on Python 3.11, whose Unicode 14 is what RedPajama-V2 was made with.
"""

import re
import string
import sys
import unicodedata
from pathlib import Path

import numpy as np

from redpajama_spark.text import unicode as u

# Unicode's Sentence_Terminal, then the full stops of Tibetan and Khmer, which it leaves out.
SENTENCE_END_RANGES = """
    21 2E 3F 589 61D-61F 6D4 700-702 7F9 837 839 83D-83E 964-965 104A-104B 1362 1367-1368 166E
    1735-1736 1803 1809 1944-1945 1AA8-1AAB 1B5A-1B5B 1B5E-1B5F 1B7D-1B7E 1C3B-1C3C 1C7E-1C7F
    203C-203D 2047-2049 2E2E 2E3C 2E53-2E54 3002 A4FF A60E-A60F A6F3 A6F7 A876-A877 A8CE-A8CF
    A92F A9C8-A9C9 AA5D-AA5F AAF0-AAF1 ABEB FE52 FE56-FE57 FF01 FF0E FF1F FF61 10A56-10A57
    10F55-10F59 10F86-10F89 11047-11048 110BE-110C1 11141-11143 111C5-111C6 111CD 111DE-111DF
    11238-11239 1123B-1123C 112A9 1144B-1144C 115C2-115C3 115C9-115D7 11641-11642 1173C-1173E
    11944 11946 11A42-11A43 11A9B-11A9C 11C41-11C42 11EF7-11EF8 16A6E-16A6F 16AF5 16B37-16B38
    16B44 16E98 1BC9F 1DA88
    F0D-F0E 17D4-17D5
"""
SENTENCE_ENDS = {
    chr(code)
    for bounds in (item.split("-") for item in SENTENCE_END_RANGES.split())
    for code in range(int(bounds[0], 16), int(bounds[-1], 16) + 1)
}
IDEOGRAPH_NAME = re.compile(r"CJK (UNIFIED|COMPATIBILITY) IDEOGRAPH|IDEOGRAPHIC ITERATION|YI ")
UNSPACED_NAME = re.compile(
    r"(HALFWIDTH |COMBINING )?KATAKANA|HIRAGANA|BOPOMOFO|THAI |LAO |KHMER |MYANMAR "
    r"|(NEW )?TAI |JAVANESE |BALINESE "
)
ZERO_WIDTH_SPACE = "\u200b"


def is_accent(char: str) -> bool:
    return "\u0300" <= char <= "\u036f"


def expansion(char: str) -> str:
    return unicodedata.normalize("NFD", char.lower())


def properties(char: str) -> int:
    category = unicodedata.category(char)
    name = unicodedata.name(char, "")
    is_word = char.isalnum() or char == "_"
    is_ideograph = category[0] == "L" and IDEOGRAPH_NAME.match(name)
    # Python shows these two properties only through its choice of sigma.
    is_cased = (char + "Σ").lower().endswith("ς")
    is_case_ignorable = not is_cased and ("A" + char + "Σ").lower().endswith("ς")
    facts = {
        u.SPACE: char.isspace(),
        u.LETTER: category[0] == "L",
        u.MARK: category[0] == "M",
        u.NUMBER: category[0] == "N",
        u.WORD: is_word,
        u.NOT_WORD: not is_word and not char.isspace(),
        u.DIGIT: category == "Nd",
        u.NUMERIC: char.isnumeric(),
        u.UPPER: char.isupper(),
        u.LOWER: char.islower(),
        u.TITLE: category == "Lt",
        u.ASCII_LETTER: char in string.ascii_letters,
        u.ASCII_PUNCTUATION: char in string.punctuation,
        u.PUNCTUATION: category[0] == "P",
        u.SENTENCE_END: char in SENTENCE_ENDS,
        u.UNSPACED: is_ideograph or (category[0] in "LM" and UNSPACED_NAME.match(name)),
        u.IDEOGRAPH: is_ideograph,
        u.INVISIBLE: (category == "Cf" and char != ZERO_WIDTH_SPACE)
        or name.startswith("VARIATION SELECTOR"),
        u.GARBLED: char == "\ufffd" or (category in ("Cc", "Co") and not char.isspace()),
        u.CASED: is_cased,
        u.CASE_IGNORABLE: is_case_ignorable,
        u.EXPANDS: not char.isascii() and expansion(char) != char,
        u.ACCENT: is_accent(char),
        u.NONSPACING: category == "Mn",
    }
    bits = sum(bit for bit, holds in facts.items() if holds)
    return bits | unicodedata.combining(char) << u.COMBINING_SHIFT


def fold(char: str) -> str:
    if "！" <= char <= "～":
        char = unicodedata.normalize("NFKC", char)
    base, *marks = list(expansion(char))
    return (base if all(map(is_accent, marks)) else char.lower()[0]).replace("ς", "σ")


def main() -> None:
    if unicodedata.unidata_version != "14.0.0":
        sys.exit(f"This Python has Unicode {unicodedata.unidata_version}. Use Python 3.11.")
    expansions = [0]
    rows = []
    for code in range(sys.maxunicode + 1):
        char = chr(code)
        bits, start = properties(char), 0
        if bits & u.EXPANDS and not "가" <= char <= "힣":
            start = len(expansions)
            expansions += [*map(ord, expansion(char)), 0]
        rows.append((bits, ord(char.lower()[0]) - code, ord(fold(char)) - code, start))

    # Blocks are numbered as they first appear, which makes ASCII block 0.
    size = 1 << u.BLOCK_BITS
    distinct: dict[tuple[tuple[int, ...], ...], int] = {}
    blocks = [
        distinct.setdefault(tuple(rows[start : start + size]), len(distinct))
        for start in range(0, len(rows), size)
    ]
    columns = np.array(list(distinct)).reshape(-1, 4).T
    np.savez_compressed(
        Path(u.__file__).with_name(u.TABLES_FILE),
        blocks=np.array(blocks, np.uint16),
        properties=columns[0].astype(np.uint32),
        lower_shifts=columns[1].astype(np.int32),
        fold_shifts=columns[2].astype(np.int32),
        expansion_starts=columns[3].astype(np.uint16),
        expansions=np.array(expansions, np.int32),
    )


if __name__ == "__main__":
    main()
