import random
import re

import pyarrow as pa
import pytest

from redpajama_spark.text.span_kinds import EDIT_SPANS_TYPE, SpanKind
from redpajama_spark.text.spans import find_edit_spans


def found_in(text):
    spans = find_edit_spans(pa.array([text])).to_pylist()[0]
    return [(SpanKind(span["kind"]), text[span["start"] : span["end"]]) for span in spans]


SURROUNDINGS = ["{}", "Reach us: {}.", "é😀\n({}), or not", "联系{}谢谢", "'{}' now\r\n"]
MARKED = {
    SpanKind.EMAIL: [
        *("ann@example.org", "Ann.Lee+news@mail.example.co.uk", "o'brien@example.ie", "_a@b-c.de"),
        *("jürgen@müller.de", "иван@почта.рф", "12345678@163.com", "415-555-2671@example.org"),
    ],
    SpanKind.IP_ADDRESS: [
        *("8.8.8.8", "1.1.1.1", "93.184.216.34", "172.32.0.1", "2606:4700:4700::1111"),
        "2a03:2880:f12f:83:face:b00c:0:25de",
    ],
    SpanKind.PHONE: [
        *("+1 415 555 2671", "+1 (415) 555-2671", "+14155552671", "(415) 555-2671", "415.555.2671"),
        *("415-555-2671", "1-800-555-0199", "+44 20 7946 0958", "020 7946 0958", "030 1234567"),
        *("+49 (0)30 123456-78", "(030) 123 45 67", "01 42 68 53 00", "01.42.68.53.00"),
        *("03-1234-5678", "+86 138 0013 8000", "+7 (495) 123-45-67", "+34 612 345 678"),
        *("0171/1234567", "(+33) 1 42 68 53 00", "555-123-4567"),
    ],
    SpanKind.CITATION: ["[1]", "[204]", "[]", "[edit]", "[citation needed]"],
}


@pytest.mark.parametrize(
    ("kind", "item"), [(kind, item) for kind, items in MARKED.items() for item in items]
)
def test_an_item_is_found_exactly_wherever_it_stands(kind, item):
    for surrounding in SURROUNDINGS:
        assert found_in(surrounding.format(item)) == [(kind, item)], surrounding


@pytest.mark.parametrize(
    "text",
    [
        *("1.2.3.4.5", "v1.2.3.4", "version 11.2.0.4", "Version: 4.5.6.7", "Chrome/120.0.6099.71"),
        *("Chrome/120.0.1.2", "2.6.32.5-generic", "10.0.19041.1", "1.0.0.0", "section 3.2.1.4"),
        *("2024-02-21", "21.02.2024", "02/21/2024", "01.02.2024 10:30", "01-02-2024 1200"),
        *("2024-02-21 10:30:59", "2024-02-21T10:30:00+01:00", "01.02.24 - 03.04.24", "1999-2004"),
        *("01.02. - 03.04.2024", "09.00 - 12.30 14.00", "08:00-12:00", "1708473600", "20240221"),
        *("$1,234,567.89", "1.200.100.250 €", "€ 1.200.100.250", "+1 000 000 000", "+12 500 000"),
        *("250 300 1000 EUR", "+48.8583701", "0.123456789", "3.14159265358", "100 200 3000"),
        *("978-3-16-148410-0", "ISBN 0-306-40615-2", "0-306-40615-2", "0306406152", "080442957X"),
        *("ISBN 978 0 306 40615 7", "9780306406157", "ISBN: 03-064-0615-2", "01-234-5678-9"),
        *("10.0.0.1", "192.168.1.1", "127.0.0.1", "172.16.5.4", "255.255.255.0", "256.1.1.1"),
        *("203.0.113.9", "fe80::1", "2001:db8::1", "2024:10:30", "00:1A:2B:3C:4D:5E"),
        *("@ann", "ann@", "ann@localhost", "logo@2x.png", "react@18.2.0", "5@3.50", "a @ b.com"),
        *("01 02 03 04 05", "01 02 03 04 05 06 07 08 09 10", "02134-1234", "[a]", "[1, 2]"),
        "DE89 3704 0044 0532 0130 00",
    ],
)
def test_versions_dates_prices_and_isbns_are_left_alone(text):
    for surrounding in SURROUNDINGS:
        assert found_in(surrounding.format(text)) == [], surrounding


@pytest.mark.parametrize(
    ("text", "items"),
    [
        ("Tel.: 5551234567", ["5551234567"]),
        ("电话：13800138000", ["13800138000"]),
        ("Call 415 555 2671", ["415 555 2671"]),
        ("Hotel 5551234567", []),
        ("415-555-2671 415-555-2672 24 hours", ["415-555-2671", "415-555-2672"]),
        ("+1 415 555 2671 24 hours", ["+1 415 555 2671"]),
        ("030 1234567 / 030 7654321", ["030 1234567", "030 7654321"]),
        ("+49 30 1234567 (9 to 5)", ["+49 30 1234567"]),
        ("http://93.184.216.34:8080/a", ["93.184.216.34"]),
        ("a@example.org,b@example.org", ["a@example.org", "b@example.org"]),
        ("see...ann@example.org", ["ann@example.org"]),
    ],
)
def test_context_decides_where_an_item_starts_and_ends(text, items):
    assert [item for _, item in found_in(text)] == items


@pytest.mark.parametrize("unit", ["a", "1", "a.", "1.", "1 ", "@", "a@", "[", "(", "+", "2aaa::"])
def test_a_million_repeats_before_an_at_sign_finish(unit):
    # Quadratic work on this input would take hours.
    assert found_in(unit * 1_000_000 + "@") == []


def test_spans_are_ordered_disjoint_and_know_their_line():
    rng = random.Random(7)
    parts = [*sum(MARKED.values(), []), *" \n.@[]()+-:é語😀", "Tel ", "12", "a"]  # noqa: RUF017
    texts = ["".join(rng.choices(parts, k=rng.randrange(40))) for _ in range(2000)]

    spans = find_edit_spans(pa.array([None, *texts]).slice(1))

    assert spans.type == EDIT_SPANS_TYPE
    for text, row in zip(texts, spans.to_pylist(), strict=True):
        done = 0
        for span in row:
            assert done <= span["start"] < span["end"] <= len(text)
            assert span["line"] == text.count("\n", 0, span["start"])
            assert "\n" not in text[span["start"] : span["end"]]
            done = span["end"]
        citations = [(s["start"], s["end"]) for s in row if s["kind"] == SpanKind.CITATION]
        c4_pattern = r"\[\d*]|\[edit]|\[citation needed]"
        assert citations == [match.span() for match in re.finditer(c4_pattern, text)]


def test_null_and_empty_texts_have_no_spans():
    assert find_edit_spans(pa.array([None, ""], pa.string())).to_pylist() == [[], []]
    assert len(find_edit_spans(pa.array([], pa.string()))) == 0
