"""Phone numbers in UTF-8 bytes.

A number counts if it is international (+49 30 1234567), North American ((415) 555-2671), national
with a trunk zero (020 7946 0958), or follows a word such as "Tel". Other digits are left alone.
"""

from redpajama_spark.text.buffers import Bytes
from redpajama_spark.text.jit import routine
from redpajama_spark.text.scanning import (
    COLON,
    COMMA,
    DASH,
    DOT,
    PLUS,
    SLASH,
    SPACE,
    ZERO,
    at,
    cues,
    dash_end,
    digits_end,
    follows,
    gap_start,
    is_alnum,
    is_amount,
    is_digit,
    is_letter,
    space_end,
)

OPEN, _CLOSE, _EQUALS, _UNDERSCORE = b"()=_"
FEWEST_DIGITS = 7
_MAX_DIGITS = 15  # E.164
_PHONE_WORDS = cues(
    "tel tél tlf tfno telephone téléphone telefon teléfono telefono telefone fone telefoon phone "
    "fax telefax mobile mobil handy cell call hotline whatsapp 电话 電話 手机 手机号 传真 热线 "
    "전화 тел Тел телефон Телефон هاتف"
)
_CODE_WORDS = cues("isbn isbn-10 isbn-13 isbn10 isbn13 issn ean doi iban sku version build")
# The lengths of a number's groups are kept as the hex digits of one integer, its shape.
_DATE_SHAPES = (0x224, 0x214, 0x124, 0x114, 0x422, 0x412, 0x421, 0x411)


@routine
def _separator_end(text: Bytes, i: int) -> int:
    """Skip what can stand between two groups of digits."""
    if at(text, i) == DOT:
        return i + 1
    spaced = False
    for _ in range(3):
        byte = at(text, i)
        if byte in (DASH, SLASH, OPEN, _CLOSE):
            i += 1
            spaced = False
        elif byte == SPACE and not spaced:
            i += 1
            spaced = True
        elif byte >= 0x80:
            i = max(space_end(text, i), dash_end(text, i))
        else:
            break
    return i


@routine
def _has_em_dash(text: Bytes, start: int, end: int) -> bool:
    found = False
    for i in range(start, end):
        found |= at(text, i) == 0xE2 and at(text, i + 1) == 0x80 and at(text, i + 2) in (0x94, 0x95)
    return found


@routine
def _ends_cleanly(text: Bytes, end: int) -> bool:
    after = at(text, end)
    if after in (DOT, COMMA, COLON, DASH) and is_digit(at(text, end + 1)):
        return False
    return not is_letter(after) and after != _UNDERSCORE


@routine
def _leads_elsewhere(text: Bytes, first: int, end: int, following: int) -> bool:
    """Whether the separator at end:following lists another number, or goes on with a sentence."""
    slash = space_end(text, end)
    if end < slash < following - 1 and at(text, slash) == SLASH:
        return True
    return _has_em_dash(text, end, following) and not _has_em_dash(text, first, end)


@routine
def _read_number(text: Bytes, first: int, enough: int) -> tuple[int, int, int, int]:
    """Return the end, digits, groups and shape of the longest number that ends cleanly."""
    best = (0, 0, 0, 0)
    digits = groups = shape = brackets = 0
    i = first
    while is_digit(at(text, i)):
        end = digits_end(text, i)
        digits += end - i
        if digits > _MAX_DIGITS:
            break
        groups += 1
        shape = shape << 4 | (end - i)
        i = _separator_end(text, end)
        if brackets <= 0 and _ends_cleanly(text, end):
            best = (end, digits, groups, shape)
            if digits >= enough or shape in (0x334, 0x1334):
                break
            if digits >= 9 and _leads_elsewhere(text, first, end, i):
                break
        for between in range(end, i):
            brackets += int(at(text, between) == OPEN) - int(at(text, between) == _CLOSE)
    return best


@routine
def _starts_with_date(groups: int, shape: int) -> bool:
    return groups >= 3 and shape >> 4 * (groups - 3) in _DATE_SHAPES


@routine
def _count(text: Bytes, start: int, end: int, byte: int) -> int:
    found = 0
    for i in range(start, end):
        found += at(text, i) == byte
    return found


@routine
def _is_international(text: Bytes, first: int, end: int, digits: int, shape: int) -> bool:
    country_end = digits_end(text, first)
    second = _separator_end(text, country_end)
    is_round = _count(text, second, second + 3, ZERO) == 3
    is_decimal = 0xF < shape <= 0xFF and at(text, country_end) == DOT and end - second < 10
    if at(text, first) in (ZERO + 1, ZERO + 7) and digits != 11:
        return False
    return digits >= 9 and at(text, first) != ZERO and not is_round and not is_decimal


@routine
def _is_national(text: Bytes, first: int, end: int, digits: int, groups: int, shape: int) -> bool:
    if shape in (0x334, 0x1334):
        area = first if shape == 0x334 else _separator_end(text, first + 1)
        only_spaces = _count(text, first, end, SPACE) == end - first - digits
        return at(text, area) >= ZERO + 2 and not only_spaces
    if at(text, first) != ZERO or not 2 <= groups <= 6 or not 9 <= digits <= 14:
        return False
    # 0-306-40615-2 is an ISBN, 0.123456789 a decimal and 01 02 03 04 05 a row of page links.
    area_digits = digits_end(text, first) - first
    second = _separator_end(text, first + area_digits)
    third = _separator_end(text, digits_end(text, second))
    counts_up = shape == 0x22222 and at(text, second) == at(text, third) == ZERO
    is_decimal = groups == 2 and at(text, first + area_digits) == DOT
    is_zip_code = shape == 0x54 and dash_end(text, first + 5) > first + 5
    is_short_date = groups > 3 and shape >> 4 * (groups - 3) == 0x222 and shape != 0x22222
    return (
        2 <= area_digits <= 6
        and (shape & 0xF > 1 or digits > 10 or area_digits > 2)
        and not (counts_up or is_decimal or is_zip_code or is_short_date)
        and not (is_digit(at(text, space_end(text, end))) and groups > 4)
    )


@routine
def _follows_digits(text: Bytes, start: int) -> bool:
    gap = gap_start(text, start)
    return is_digit(at(text, gap - 1)) and not _has_em_dash(text, gap, start)


@routine
def phone_end(text: Bytes, start: int) -> int:
    """Return the end of the phone number whose +, ( or first digit is at `start`, or 0."""
    first = start + 1 if at(text, start) == OPEN else start
    international = at(text, first) == PLUS
    if international:
        first += 2 if at(text, first + 1) == OPEN else 1
    fixed_length = international and at(text, first) in (ZERO + 1, ZERO + 7)
    end, digits, groups, shape = _read_number(text, first, 11 if fixed_length else _MAX_DIGITS)
    if digits < FEWEST_DIGITS or (not international and _starts_with_date(groups, shape)):
        return 0
    if _count(text, start, end, OPEN) != _count(text, start, end, _CLOSE):
        return 0
    if follows(text, start, _PHONE_WORDS):
        is_year_range = shape == 0x44 and _count(text, first, first + 2, ZERO) == 1
        return 0 if is_year_range or is_amount(text, start, end) else end
    before = at(text, start - 1)
    if before in (_EQUALS, _UNDERSCORE) or (
        before in (DOT, COMMA, DASH, SLASH) and is_alnum(at(text, start - 2))
    ):
        return 0  # Part of a URL, a code or a longer number.
    if international:
        found = _is_international(text, first, end, digits, shape)
    else:
        in_a_row = at(text, start) == ZERO and _follows_digits(text, start)
        found = not in_a_row and _is_national(text, first, end, digits, groups, shape)
    if not found or is_amount(text, start, end) or follows(text, start, _CODE_WORDS):
        return 0
    return end
