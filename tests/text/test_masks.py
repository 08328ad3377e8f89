"""What looks like personal data and is not, and what is personal data in an unusual form."""

import sys
import unicodedata

import pyarrow as pa
import pytest

from redpajama_spark.text.spans import find_edit_spans

MASKS = {1: "<EMAIL>", 2: "<IP_ADDRESS>", 3: "<PHONE>"}
SEPARATORS = [
    char for char in map(chr, range(sys.maxunicode)) if unicodedata.category(char) in ("Zs", "Pd")
]


def masked(text):
    for span in reversed(find_edit_spans(pa.array([text])).to_pylist()[0]):
        text = text[: span["start"]] + MASKS[span["kind"]] + text[span["end"] :]
    return text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "git clone git@code.example.org:mill/drawings.git and write to clerk@example.org.",
            "git clone git@code.example.org:mill/drawings.git and write to <EMAIL>.",
        ),
        (
            "3.1.2.4 Storage of flour\nAs § 5.1.2.4 requires. It reports to 93.184.216.34 hourly.",
            "3.1.2.4 Storage of flour\nAs § 5.1.2.4 requires. It reports to <IP_ADDRESS> hourly.",
        ),
        (
            "composez le +33\u202f6\u202f39\u202f98\u202f12\u202f34 avant midi.",
            "composez le <PHONE> avant midi.",
        ),
    ],
)
def test_only_the_personal_data_of_a_text_is_masked(text, expected):
    assert masked(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        *("git@example.org:mill.git", "git@example.org:mill", "ann@example.org:mill.git."),
        *("ann@example.org:/srv/mill", "ann@example.org:~/mill", "ann@example.org:work/mill"),
        *("ann@mill.example.org:~$ ls", "ann@example.org:../mill", "git@example.org:42/mill.git"),
        *("ssh://git@example.org/mill.git", "git+ssh://ann.lee@example.org:22/mill"),
        *("https://ann@example.org/mill", "postgres://ann:se!cret@db.example.org:5432/mill"),
        *("redis://:secret@db.example.org", "ftp://ann.lee:secret@example.org/"),
        *("ssh ann@example.org", "$ ssh -p 22 -i ~/.ssh/key ann@example.org", "ssh -T git@a.org"),
        *("scp plan.txt ann@example.org:", "rsync -av src/ ann@example.org:backup"),
    ],
)
def test_a_login_on_a_machine_is_not_an_email_address(text):
    for surrounding in ("{}", "Run `{}` now", "é\n{}\n"):
        assert masked(surrounding.format(text)) == surrounding.format(text)


@pytest.mark.parametrize(
    "surrounding",
    [
        *("write to {}: thanks", "{}:", "{}:thanks", "{}:secret123", "{}:12/03/2024", "{}:谢谢"),
        *("{}:https://example.org/a", "{}:www.example.org/a", "{}/phone", "mailto:{}"),
        *("mailto://{}", "https://example.org/?to={}", "https://example.org/users/{}"),
        *("https://example.org,{}", "http://example.org:{}", "https://example.org {}", "//{}"),
        *("For ssh access write to {}", "SSH {}", "ssh - {}", "For scp write to {}: thanks"),
        *("ssh\n{}", "git config user.email {}"),
    ],
)
@pytest.mark.parametrize("address", ["ann@example.org", "git.fan@example.org"])
def test_an_email_address_beside_a_colon_or_a_url_is_masked(surrounding, address):
    assert masked(surrounding.format(address)) == surrounding.format("<EMAIL>")


@pytest.mark.parametrize(
    "text",
    [
        *("3.1.2.4 Storage", "3.1.2.4. Storage", "## 12.1.2.14 Storage", "  3.1.2.4\tSTORAGE"),
        *("**3.1.2.4** Storage", "3.1.2.4\xa0Überblick", "3.1.2.4 Хранение", "3.1.2.4储存"),
        *("1.1.1.1 Scope", "4.2.1.3 Error handling", "3.1.2.4 - Storage", "3.1.2.4) Storage"),
        *("§5.1.2.4", "see §\u202f5.1.2.4", "§§ 5.1.2.4, 5.1.2.5 and 5.1.2.7", "Art. 5.1.2.4"),
        *("sections 3.1.2.4\u20133.1.2.6", "Section 104.2.3.1", "Annex 2.1.1.3", "v. 1.2.3.4"),
        *("version 120.0.99.71", "build 6.1.176.100", "versions 1.2.3.4 to 1.2.3.9"),
    ],
)
def test_the_number_of_a_section_or_version_is_not_an_ip_address(text):
    for surrounding in ("{}", "Flour\r\n{}\r\nSacks"):
        assert masked(surrounding.format(text)) == surrounding.format(text)


@pytest.mark.parametrize("address", ["93.184.216.34", "5.9.10.12", "8.8.8.8"])
@pytest.mark.parametrize(
    "surrounding",
    [
        *("{}", "{}\nStorage", '{} - - [21/Feb/2024:10:30:59] "GET / HTTP/1.1" 200', "{}:8080"),
        *("{} GET /index.html", "{} Failed password for root", "{} Connection refused"),
        *("{} is down", "{} mill.example.org", "{} Feb 21 10:30:59", "{} Google DNS"),
        *("It reports to {} Mondays", "See the section\n{}", "{}\tERROR", "{} Mozilla/5.0"),
    ],
)
def test_an_ip_address_is_masked_even_at_the_start_of_a_line(surrounding, address):
    assert masked(surrounding.format(address)) == surrounding.format("<IP_ADDRESS>")


@pytest.mark.parametrize("address", ["93.184.216.34", "8.8.8.8"])
@pytest.mark.parametrize(
    "surrounding",
    ["{} Amsterdam", "curl -v {}", "in this section. {} is", "update {}", "version 1.2, {}"],
)
def test_a_number_that_no_section_would_have_is_masked_in_the_place_of_one(surrounding, address):
    assert masked(surrounding.format(address)) == surrounding.format("<IP_ADDRESS>")


@pytest.mark.parametrize(
    "number",
    ["+33 6 39 98 12 34", "01 42 68 53 00", "020 7946 0958", "(415) 555 2671", "+1 415 555 2671"],
)
def test_a_phone_number_is_masked_whichever_space_or_dash_groups_it(number):
    for separator in [*SEPARATORS, "\u2212", "\u30fc", "\u200b"]:
        assert masked(f"le {number.replace(' ', separator)} ou") == "le <PHONE> ou", separator


def test_any_space_or_dash_may_follow_the_word_for_a_phone():
    for separator in SEPARATORS:
        assert masked(f"Tel{separator}5551234567") == f"Tel{separator}<PHONE>"


@pytest.mark.parametrize(
    "text",
    [
        *("1 000 000 000", "12 045 678 901", "+1 000 000 000", "01 02 03 04 05", "2024 02 21"),
        *("ISBN 978 0 306 40615 7", "DE89 3704 0044 0532 0130 00", "+123 456 789 €"),
    ],
)
def test_other_numbers_stay_whichever_space_groups_them(text):
    for space in "\xa0\u2009\u202f\u3000":
        assert masked(text.replace(" ", space)) == text.replace(" ", space)


@pytest.mark.parametrize("dash", ["—", " — "])
def test_a_phone_number_ends_at_the_dash_of_a_sentence(dash):
    assert masked(f"01 42 68 53 00{dash}10 h") == f"<PHONE>{dash}10 h"
    assert masked(f"9 to 5{dash}020 7946 0958") == f"9 to 5{dash}<PHONE>"
