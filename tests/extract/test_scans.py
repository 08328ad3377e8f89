"""The kernels that take many bytes or rows at once, against plain ways to the same result."""

import codecs
import html
import random
import re
import subprocess
import sys

import numpy as np
import pytest

from redpajama_spark.extract.charset_scans import count_utf8, non_ascii_sample
from redpajama_spark.extract.charsets import to_utf8
from redpajama_spark.extract.html.choose.features import FEATURE_COUNT
from redpajama_spark.extract.html.choose.model import shipped_model
from redpajama_spark.extract.html.choose.trees import LEAF_SCALE, LEAVES, revise, shortened
from redpajama_spark.extract.html.choose.words import name_stems, stem_key
from redpajama_spark.extract.html.lookup import look_up_all, make_table
from redpajama_spark.extract.html.parse.layout import parse
from redpajama_spark.extract.pages import extract_page


def mixtures(pieces, most, count=1000):
    chooser = random.Random(0)
    for _ in range(count):
        yield pieces[0][:0].join(chooser.choices(pieces, k=chooser.randrange(most)))


def test_utf8_is_counted_as_python_decodes_it():
    edges = bytes.fromhex("7f 80 8f 90 9f a0 bf c1 c2 df e0 e1 ed f0 f1 f4 f5 ff")
    pieces = [bytes([byte]) for byte in edges] + [text.encode() for text in (*"é中😀", "a" * 29)]
    for data in mixtures(pieces, 40, count=5000):
        text = data.decode(errors="replace")
        bad = text.count("\ufffd")
        assert count_utf8(data) == (sum(not char.isascii() for char in text) - bad, bad), data


def test_the_sample_is_the_first_stretches_of_non_ascii_text():
    stretch = re.compile(
        rb"[\x80-\xff](?:[^<>\x80-\xff]{0,60}[\x80-\xff]){0,400}[^<>\x80-\xff]{0,30}"
    )
    pieces = [b"\xe9", b"\xe9", b"\x80" * 200, b"<", b">", b"a", b"b" * 30, b"\xff>" * 70]
    for data in mixtures(pieces, 60):
        assert non_ascii_sample(data) == b" ".join(stretch.findall(data)[:200])[:4096], data


@pytest.mark.parametrize("label", ["cp1250", "cp1252", "cp1255", "cp874", "koi8-u", "iso8859-7"])
def test_every_byte_of_a_single_byte_charset_is_decoded_as_python_does(label):
    for byte in range(128, 256):
        data = b"a" * (byte % 70) + bytes([byte]) + b" b\xe9 " + b"c" * (byte % 37)
        utf8, charset = to_utf8(data, f"text/html; charset={label}")
        assert codecs.lookup(charset).name != "utf-8"
        assert utf8.decode() == data.decode(charset, "replace")


def test_white_space_and_references_are_tidied_wherever_they_fall():
    pieces = ["word", "x" * 27, "é", "中", "—", "ｱ", "©", "&amp;", "&nbsp;", "\xa0", "\u2028"]
    pieces += [" ", " ", " " * 33, "\n", "\t", "\r", "\u200b", "\xad", "\x7f", "\x0b"]
    for text in mixtures(pieces, 40):
        shown = re.sub("[\u200b\xad\x7f\x0b]", "", html.unescape(text))
        assert extract_page(f"<p>{text}".encode(), None, "all").text == " ".join(shown.split())


def test_names_are_split_into_stems_wherever_their_words_fall():
    for name in mixtures(["nav", "Bar", "X", "a", "sitefooter", "q" * 31, "-", " ", "1", "é"], 30):
        expected = []
        for word in re.findall("[A-Z]+[a-z]*|[a-z]+", name):
            if len(expected) < 23 and len(word) > 1:
                expected += [stem_key(word), stem_key(word[-6:])][: 1 + (len(word) > 8)]
        keys, offsets = name_stems(parse(f'<p id="{name}">text'.encode()))
        assert keys[: offsets[-1]].tolist() == expected, name


@pytest.mark.parametrize("gap", range(0, 70, 3))
def test_a_class_and_a_licence_are_found_at_any_offset(gap):
    before = "v" * gap
    page = extract_page(
        f'<p>Seen<b class="{before} sr-only">unseen</b>'
        f'<a href="{before}//CreatiVecomMons.org/licenses/by/4.0">'.encode(),
        None,
        "all",
    )
    assert (page.text, page.license) == ("Seen", "cc-by-4.0")


def test_keys_are_found_in_a_table_however_they_collide():
    chooser = np.random.default_rng(0)
    for size in [0, 1, 2, *[5] * 200, 1300]:
        keys = chooser.integers(1, 1 << 31, 2 * size + 5, np.int32)
        stored = {key: index + 1 for index, key in enumerate(keys[:size].tolist())}
        values = np.empty_like(keys)
        look_up_all(make_table(stored), keys, values)
        assert values.tolist() == [stored.get(key, 0) for key in keys.tolist()]


@pytest.mark.parametrize("count", [0, 1, 7, 64, 150])
def test_the_trees_revise_the_likely_rows_as_walking_them_would(count):
    trees, chooser = shipped_model().second_pass, np.random.default_rng(count)
    rows = chooser.normal(0.3, 2, (count, FEATURE_COUNT)).astype(np.float32)
    before = chooser.random(count, np.float32)
    shorts, sums = shortened(rows), np.zeros(count)
    for tree in trees:
        places = np.ones(count, int)
        while count and places[0] < LEAVES:
            tested = shorts[np.arange(count), tree["column"][places]]
            places = 2 * places + (tested > tree["threshold"][places])
        sums += tree["leaf"][places - LEAVES]
    odds = (1 + abs(sums) / (16 * LEAF_SCALE)) ** 16
    walked = np.where(sums > 0, odds, 1) / (odds + 1)

    probs = before.copy()
    revise(trees, rows, probs, 0.25)

    assert probs == pytest.approx(np.where(before >= 0.25, walked, before), rel=1e-6)


def test_the_warm_up_page_loads_every_kernel_that_decoding_needs():
    # A kernel that it missed would be compiled in the child process, against a page's time limit.
    program = (
        "from redpajama_spark.extract import charset_scans as scans, pages\n"
        "pages.to_utf8(pages.WARM_UP_PAGE)\n"
        "assert all(f.signatures for f in (scans._count_utf8, scans._sample, scans._transcode))"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
