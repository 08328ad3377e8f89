import codecs
import random

import pytest

from redpajama_spark.extract.charsets import to_utf8

CHINESE = "今天的天气很好，我们一起去公园散步，看到很多人在湖边锻炼身体，孩子们在草地上放风筝。"
TRADITIONAL = "今天的天氣很好，我們一起去公園散步，看到很多人在湖邊鍛鍊身體，孩子們在草地上放風箏。"
JAPANESE = (
    "今日は天気がとても良いので、私たちは公園へ散歩に行きました。桜の花がきれいに咲いています。"
)
KOREAN = "오늘은 날씨가 아주 좋아서 우리는 공원에 산책을 하러 갔습니다. 사람들이 많이 있었습니다."
RUSSIAN = "Сегодня очень хорошая погода, и мы пошли гулять в парк, где было много людей и собак."
GERMAN = "Schöne Grüße aus München, wo die Straßen naß sind."
POLISH = "Zażółć gęślą jaźń, bo świeże źródło płynie wśród łąk."
CSS = "<style>" + "p { margin: 0 auto; } " * 1100 + "</style>"


def decoded(html, label=None):
    return to_utf8(html, label and f"text/html; charset={label}")[0].decode()


@pytest.mark.parametrize(
    ("text", "charset", "label"),
    [
        (GERMAN, "latin-1", "ISO-8859-1"),
        ("“Quoted” – €5", "cp1252", "latin1"),
        (POLISH, "iso8859-2", '"iso-8859-2"'),
        (JAPANESE + "①髙", "cp932", "Windows-31J"),
        (JAPANESE + "①髙", "cp932", "Shift_JIS"),
        (JAPANESE, "iso2022_jp", "ISO-2022-JP"),
        (CHINESE + "镕", "gbk", "gb2312"),
        (TRADITIONAL, "big5", "Big5"),
        (KOREAN + "똠", "cp949", "ks_c_5601-1987"),
        (RUSSIAN, "koi8-r", "KOI8-R"),
        ("วันนี้อากาศดีมาก", "cp874", "windows-874"),
        ("中文", "gbk", "gbk"),
    ],
)
def test_a_true_label_is_followed_in_the_header_or_late_in_the_page(text, charset, label):
    assert text in decoded(f"<p>{text}</p>".encode(charset), label)
    assert text in decoded(f"{CSS}<meta charset={label}><p>{text}</p>".encode(charset))


@pytest.mark.parametrize(
    "label", [None, "", "viscii", "utf-9", "utf-8", "iso-8859-1", "utf-16", "hex"]
)
@pytest.mark.parametrize(
    ("text", "charset"),
    [
        (CHINESE, "gbk"),
        (TRADITIONAL, "big5"),
        (JAPANESE, "cp932"),
        (JAPANESE, "euc_jp"),
        (KOREAN, "euc_kr"),
        (RUSSIAN, "cp1251"),
        (GERMAN, "latin-1"),
        (GERMAN, "utf-8"),
        (CHINESE, "utf-8"),
    ],
)
def test_a_wrong_or_unknown_label_gives_way_to_detection(text, charset, label):
    assert text in decoded(f"{CSS}<p>{text}</p>".encode(charset), label)


@pytest.mark.parametrize(
    ("text", "charset", "label"),
    [
        (CHINESE, "gbk", "windows-1251"),
        (JAPANESE, "cp932", "euc-jp"),
        (JAPANESE, "euc_jp", "shift_jis"),
        (RUSSIAN, "cp1251", "koi8-r"),
        (RUSSIAN, "koi8-r", "windows-1251"),
    ],
)
def test_one_legacy_charset_declared_as_another_is_detected(text, charset, label):
    assert text in decoded(f"<p>{text} {text}</p>".encode(charset), label)


def test_the_pages_own_label_outranks_a_servers_default():
    html = f'<meta http-equiv="Content-Type" content="text/html; charset=iso-8859-2">{POLISH}'
    assert POLISH in decoded(html.encode("iso8859-2"), "iso-8859-1")


@pytest.mark.parametrize("charset", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_byte_order_mark_outranks_the_label_and_is_removed(charset):
    html = f"\ufeff<p>{RUSSIAN}</p>".encode(charset)
    assert to_utf8(html, "text/html; charset=gbk") == (f"<p>{RUSSIAN}</p>".encode(), charset)


@pytest.mark.parametrize("charset", ["utf-16-le", "utf-16-be"])
def test_utf16_needs_no_mark(charset):
    assert decoded(f"<html><p>{CHINESE}".encode(charset)) == f"<html><p>{CHINESE}"


@pytest.mark.parametrize("label", [None, "utf-8", "iso-8859-1"])
def test_one_bad_byte_in_utf8_costs_one_character(label):
    assert decoded(GERMAN.encode() + b"\xff!", label) == GERMAN + "\ufffd!"


@pytest.mark.parametrize("charset", ["utf-8", "gbk", "utf-16"])
def test_a_page_cut_inside_a_character_loses_only_that_character(charset):
    assert decoded(CHINESE.encode(charset)[:-1], charset) == CHINESE[:-1]


def test_a_last_accent_is_not_taken_for_a_cut_character():
    assert decoded("<p>café".encode("latin-1"), "latin-1") == "<p>café"


def test_any_bytes_become_valid_utf8():
    rng = random.Random(1)
    starts = [
        b"",
        codecs.BOM_UTF16_LE,
        codecs.BOM_UTF32_BE,
        codecs.BOM_UTF8,
        b"\x1b$B",
        b"\xed\xa0\x80",
    ]
    for _ in range(300):
        html = rng.choice(starts) + rng.randbytes(rng.randrange(60))
        utf8, charset = to_utf8(
            html, rng.choice([None, "charset=sjis", "charset=\0", "charset=utf-7"])
        )
        assert utf8.decode().encode() == utf8
        assert codecs.lookup(charset)
