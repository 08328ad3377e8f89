import random
import subprocess
import sys
import zlib

import pytest
from reportlab.lib.pdfencrypt import StandardEncryption

from redpajama_spark.config.extraction import ExtractionLimits
from redpajama_spark.config.settings import Settings
from redpajama_spark.extract.isolation import Failure, extract_pdfs
from redpajama_spark.ingest.warm_up import extract_samples
from tests.extract.pdfs import (
    SENTENCE,
    block,
    bomb,
    by_hand,
    drawn,
    in_any_script,
    picture,
    prose,
    stream,
    typeset,
)

PAGE = [(300, SENTENCE)]
SOUND = drawn(PAGE)
SHOWN = zlib.compress(b"BT /F 9 Tf 72 400 Td (%s) Tj ET" % SENTENCE.encode())


def read(pdf, **limits):
    [result] = extract_pdfs([pdf], ExtractionLimits(**limits))
    return result


def picture_in_a_form(canvas):
    canvas.beginForm("scan")
    picture(canvas)
    canvas.endForm()
    canvas.doForm("scan")


def outlines(canvas):
    for n in range(300):
        canvas.circle(72 + n, 400, 3, fill=1)


def glyph_numbers(text):
    font = b"<</Type/Font/Subtype/Type0/BaseFont/Any/Encoding/Identity-H/DescendantFonts[4 0 R]>>"
    glyphs = "".join(f"{ord(char) - 29:04x}" for char in text)
    content = zlib.compress(f"BT /F 6 Tf 72 400 Td <{glyphs}> Tj ET".encode())
    return by_hand(content, font=font, extra=b"<</Type/Font/Subtype/CIDFontType2/BaseFont/Any>>")


UNREADABLE = {
    "cut": (SOUND[:-200], "pdf_truncated", "without its closing %%EOF"),
    "cut in a revision": (SOUND + b"9 0 obj\n<</Len", "pdf_truncated", "%%EOF"),
    "password": (drawn(PAGE, encrypt="secret"), "pdf_encrypted", "password"),
    "drm": (
        drawn(PAGE, encrypt="secret").replace(b"/Standard", b"/EBX_HAND"),
        *("pdf_encrypted", "DRM"),
    ),
    "scan": (drawn([picture], [picture]), "pdf_scanned", "no text"),
    "scan in a form": (drawn([picture_in_a_form]), "pdf_scanned", "no text"),
    "numbered scan": (drawn(*([picture, (760, n)] for n in "123")), "pdf_scanned", "no text"),
    "stamped scan": (drawn(*[[picture, (400, "Received 3 May")]] * 3), "pdf_scanned", "3 of 3"),
    "outlines": (drawn([outlines]), "pdf_scanned", "no text"),
    "private use": (in_any_script("\ue001\ue002\ue003a" * 9), "pdf_garbled", "private"),
    "glyph numbers": (glyph_numbers(SENTENCE), "pdf_garbled", ""),
    "symbols": (in_any_script("!#$%&'()*+" * 3), "pdf_garbled", "letters or digits"),
    "noise": (b"%PDF-1.4\n" + bytes(range(256)) + b"%%EOF", "pdf_corrupt", "structure"),
    "no pages": (by_hand(SHOWN, pages=0), "pdf_corrupt", ""),
    "lost page": (by_hand(SHOWN, 2).replace(b"6 0 obj", b"7 0 obj"), "pdf_corrupt", "page 2 of 2"),
    "html": (b"<html>Not found</html>", "not_pdf", "%PDF-"),
}


@pytest.mark.parametrize("case", UNREADABLE)
def test_an_unreadable_file_says_why(case):
    pdf, reason, detail = UNREADABLE[case]
    result = read(pdf)
    assert isinstance(result, Failure) and result.reason == reason and detail in result.detail


@pytest.mark.parametrize(
    "pdf",
    [
        drawn(PAGE, encrypt=StandardEncryption("", "owner", canCopy=0, strength=128)),
        b"Warning: headers already sent\n" + SOUND,
        SOUND + b"<html>Thanks for downloading</html>" + bytes(5000),
        drawn([], PAGE, []),
    ],
    ids=["owner password", "junk before", "junk after", "blank pages"],
)
def test_a_file_that_a_viewer_opens_is_read(pdf):
    assert read(pdf).text == SENTENCE


def test_a_scan_with_a_text_layer_is_read():
    assert read(drawn([picture, *block(SENTENCE, SENTENCE.upper())])).text.startswith(SENTENCE)


def test_a_blank_file_has_no_text_and_is_no_scan():
    assert read(drawn([], [])).text == ""


def test_a_file_that_is_cut_anywhere_says_so():
    cuts = [SOUND[:end] for end in range(5, len(SOUND.rstrip()), 7)]
    assert {result.reason for result in extract_pdfs(cuts, ExtractionLimits())} == {"pdf_truncated"}


def test_changed_bytes_never_crash_the_extractor():
    rng = random.Random(0)
    shown = b"BT /F 11 Tf 14 TL 1 0 0 1 72 600 Tm (%s) ' (and so-) ' (on) ' ET" % SENTENCE.encode()

    def changed(content, choices):
        content = bytearray(content)
        for _ in range(4):
            content[rng.randrange(len(content))] = rng.choice(choices)
        return bytes(content)

    whole = typeset([prose(rng, 9)])
    files = [changed(whole, range(256)) for _ in range(100)]
    files += [by_hand(zlib.compress(changed(shown, b"0099-. \r\x00"))) for _ in range(200)]
    results = extract_pdfs(files, ExtractionLimits())
    assert not [r for r in results if isinstance(r, Failure) and r.reason.startswith("parser")]


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS")
def test_a_compression_bomb_costs_only_itself():
    results = extract_pdfs([SOUND, bomb(900), SOUND], ExtractionLimits(memory_mb=64))
    assert results[1].reason == "parser_crash" and "extraction.memory_mb" in results[1].detail
    assert results[0].text == results[2].text == SENTENCE


def test_very_many_pages_cost_only_their_file():
    heavy = zlib.compress(b"BT /F 9 Tf 72 400 Td " + b"(word) Tj 0 -1 Td " * 300 + b"ET")
    many, after = extract_pdfs([by_hand(heavy, 20_000), SOUND], ExtractionLimits(cpu_seconds=0.3))
    assert (many.reason, after.text) == ("parser_timeout", SENTENCE)


def test_a_form_that_draws_itself_does_not_stall_the_extractor():
    form = stream(b"/X Do /X Do", b"/Subtype/Form/BBox[0 0 9 9]")
    pdf = by_hand(zlib.compress(b"/X Do"), resources=b"/XObject<</X 4 0 R>>", extra=form)
    result, after = extract_pdfs([pdf, SOUND], ExtractionLimits(cpu_seconds=0.3))
    assert (isinstance(result, Failure) or not result.text) and after.text == SENTENCE


def test_doctor_and_estimate_try_a_pdf_too():
    results = extract_samples(Settings.model_validate({"ingest": {"pdf": True}}))
    assert [result.text for result in results] == ["A short page."] * 2


def test_pdfium_is_not_loaded_unless_pdf_is_on():
    code = (
        "import sys, redpajama_spark.ingest.worker\n"
        "from redpajama_spark.ingest.warm_up import Settings, extract_samples\n"
        "extract_samples(Settings())\n"
        "assert not [name for name in sys.modules if 'pdfium' in name or 'extract.pdf' in name]"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
