"""E-mail addresses and public IP addresses in UTF-8 bytes."""

import ipaddress

import numpy as np

from redpajama_spark.text.buffers import Bytes
from redpajama_spark.text.jit import routine
from redpajama_spark.text.numbering import is_numbering
from redpajama_spark.text.scanning import (
    COLON,
    DASH,
    DOT,
    PLUS,
    SLASH,
    ZERO,
    at,
    cues,
    digits_end,
    is_alnum,
    is_amount,
    is_digit,
    is_letter,
    lower,
    word_ends_at,
)

_UNDERSCORE, _PERCENT, _APOSTROPHE = b"_%'"
# `logo@2x.png` has the shape of an address.
_FILE_ENDINGS = cues(".png .jpg .jpeg .gif .svg .webp .avif .js .css .tgz .service")
# The special-purpose blocks of RFC 6890, multicast and the reserved rest.
_NOT_PUBLIC = np.array(
    [
        (int(network[0]), int(network[-1]))
        for network in map(
            ipaddress.IPv4Network,
            (
                *("0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16"),
                *("172.16.0.0/12", "192.0.0.0/24", "192.0.2.0/24", "192.168.0.0/16"),
                *("198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24", "224.0.0.0/3"),
            ),
        )
    ],
    np.int64,
)


@routine
def _in_name(text: Bytes, i: int) -> bool:
    """Whether byte i belongs to a digit, or to a Latin, Greek or Cyrillic letter."""
    byte = at(text, i)
    lead = at(text, i - 1) if 0x80 <= byte < 0xC0 else byte
    return is_alnum(byte) or 0xC3 <= lead <= 0xD3


@routine
def email_start(text: Bytes, sign: int, floor: int) -> int:
    """Return where the name before the @ at `sign` starts: `sign` itself if there is none."""
    start = i = sign
    while i > floor:
        i -= 1
        byte = at(text, i)
        if _in_name(text, i) or byte == _UNDERSCORE:
            start = i
        elif byte in (DOT, _APOSTROPHE):
            if not _in_name(text, i - 1) or i + 1 == sign:
                break
        elif byte not in (DASH, PLUS, _PERCENT):
            break
    return start


@routine
def email_end(text: Bytes, sign: int) -> int:
    """Return the end of the host name after the @ at `sign`, or 0."""
    end = labels = 0
    i = sign
    while labels == 0 or at(text, i) == DOT:
        i += 1
        start = i
        while _in_name(text, i) and not is_digit(at(text, i)):
            i += 1
        letters_end = i
        while _in_name(text, i) or at(text, i) == DASH:
            i += 1
        if i == start:
            break
        labels += 1
        if labels > 1 and letters_end - start >= 2:
            end = letters_end
    return 0 if word_ends_at(text, end, _FILE_ENDINGS) else end


@routine
def ipv4_end(text: Bytes, start: int) -> int:
    """Return the end of the public IPv4 address at `start`, or 0."""
    address = 0
    end = start - 1
    for octet in range(4):
        if octet and at(text, end) != DOT:
            return 0
        first = end + 1
        end = digits_end(text, first)
        if not 1 <= end - first <= 3 or (end - first > 1 and at(text, first) == ZERO):
            return 0
        value = 0
        for i in range(first, end):
            value = value * 10 + at(text, i) - ZERO
        if value > 255:
            return 0
        address = address * 256 + value
    after, before = at(text, end), at(text, start - 1)
    if is_letter(after) or (after == DOT and is_alnum(at(text, end + 1))):
        return 0
    if after == DASH and is_letter(at(text, end + 1)):
        return 0  # 2.6.32.5-generic
    if before == DOT and is_digit(at(text, start - 2)):
        return 0
    if before in (SLASH, DASH, _UNDERSCORE) and is_letter(at(text, start - 2)):
        return 0  # Chrome/120.0.1.2
    if address & 0xFFFF == 0 or is_amount(text, start, end):
        return 0
    for block in range(len(_NOT_PUBLIC)):
        if _NOT_PUBLIC[block, 0] <= address <= _NOT_PUBLIC[block, 1]:
            return 0
    return 0 if is_numbering(text, start, end, address) else end


@routine
def _hex_digit(byte: int) -> int:
    if is_digit(byte):
        return byte - ZERO
    return lower(byte) - 0x57 if 0x61 <= lower(byte) <= 0x66 else -1


@routine
def ipv6_end(text: Bytes, start: int) -> int:
    """Return the end of the public IPv6 address (2000::/3) at `start`, or 0."""
    if at(text, start + 4) != COLON or not ZERO + 2 <= at(text, start) <= ZERO + 3:
        return 0
    i = end = start
    groups = gaps = prefix = 0
    while groups <= 8 and _hex_digit(at(text, i)) >= 0:
        value = 0
        first = i
        while i - first < 4 and _hex_digit(at(text, i)) >= 0:
            value = value * 16 + _hex_digit(at(text, i))
            i += 1
        end = i
        if groups < 2:
            prefix = prefix << 16 | value
        groups += 1
        if at(text, i) != COLON:
            break
        i += 1
        if at(text, i) == COLON:
            gaps += 1
            i += 1
    whole = groups == 8 if gaps == 0 else gaps == 1 and 3 <= groups < 8
    is_example = prefix == 0x2001_0DB8
    return end if whole and not is_example and not is_alnum(at(text, end)) else 0
