"""The made-up pages, lists and recipe that the released lakes were made from."""

import json
import random

from redpajama_spark.testing import Page, write_warc, write_wet

HTML_SNAPSHOT, TEXT_SNAPSHOT = "CC-MAIN-2024-10", "CC-MAIN-2024-18"
EDITED = "https://town.example/notice"
ORIGINAL, NEAR_COPY = "https://town.example/river", "https://mirror.example/river"
BLOCKED = "https://shop.blocked.example/offer"
REJECTED = "https://town.example/empty"
TAKEN_DOWN = "https://town.example/private"
STAGED = "https://coast.example/staged"
ADDED = "https://town.example/added"

RECIPE = """\
keep:
  not_blocked: NOT listed_blocked
  long_enough: doc_words >= 20
  varied: doc_words >= percentile(doc_words, 0.01)
keep_lines:
  no_javascript: NOT line_has_javascript
edits: [mask_emails]
"""
_ENGLISH = """the of and to in that with have river garden window morning teacher village market
    winter letter harbour bridge kitchen mountain station library summer forest evening walked
    opened carried noticed painted repaired followed counted quiet narrow bright heavy early"""
_GERMAN = """der die das und mit nicht auch für Fluss Garten Fenster Morgen Lehrerin Dorf Brücke
    Küche Bahnhof Bücherei öffnete trug bemerkte zählte ruhig schmal früh schwer über während"""


def prose(seed, vocabulary=_ENGLISH):
    """Return three lines of three sentences each."""
    draw, words = random.Random(seed), vocabulary.split()
    sentences = [" ".join(draw.choices(words, k=10)).capitalize() + "." for _ in range(9)]
    return "\n".join(" ".join(sentences[first : first + 3]) for first in (0, 3, 6))


def _with_cut_and_edit(text):
    # Letters of several bytes come before the edit, since its offsets count code points.
    first, *rest = text.split("\n")
    cut = "Please turn on JavaScript in your browser to see the map of the village on this page."
    masked = "Zoë at the café reads every letter, so write to zoe@town.example before the winter."
    return "\n".join([first, cut, masked, *rest])


def _html(url, text, date="2024-02-21T00:00:00Z"):
    paragraphs = "".join(f"<p>{line}</p>" for line in text.split("\n"))
    body = f"<html><head><title>Town news</title></head><body><article>{paragraphs}</article>"
    return Page(url, body, date=date)


def write_inputs(folder):
    later = "2024-02-25T00:00:00Z"
    first_pages = [
        _html(EDITED, _with_cut_and_edit(prose(1))),
        _html(ORIGINAL, prose(2), later),
        _html(NEAR_COPY, prose(2) + " Copied from the town."),
        _html(BLOCKED, prose(3)),
        _html(TAKEN_DOWN, prose(4)),
        _html("https://stadt.example/fluss", prose(5, _GERMAN)),
        Page(REJECTED, "<html><body></body></html>"),
    ]
    write_warc(folder / "html.warc.gz", first_pages, HTML_SNAPSHOT)
    first_texts = {
        "https://coast.example/tides": _with_cut_and_edit(prose(6)),
        "https://coast.example/boats": prose(7),
        "https://coast.example/short": "The harbour is closed this morning because of the wind.",
        TAKEN_DOWN: prose(8),
    }
    write_wet(folder / "text.warc.wet.gz", first_texts, TEXT_SNAPSHOT)
    staged_texts = {
        STAGED: _with_cut_and_edit(prose(9)),
        "https://mirror.example/boats": prose(7),
        TAKEN_DOWN: prose(10),
    }
    write_wet(folder / "staged.warc.wet.gz", staged_texts, TEXT_SNAPSHOT)
    more_pages = [
        _html(ADDED, _with_cut_and_edit(prose(11))),
        # This joins a cluster only if new signatures agree with the stored ones.
        _html("https://other.example/river", prose(2) + " Copied once more."),
        _html("https://blocked.example/sale", prose(12)),
        _html(TAKEN_DOWN, prose(13), later),
    ]
    write_warc(folder / "more.warc.gz", more_pages, HTML_SNAPSHOT)
    (folder / "recipe.yaml").write_text(RECIPE)
    (folder / "blocked.txt").write_text("blocked.example\n")
    (folder / "reference.txt").write_text("\n".join(prose(n) for n in range(100, 110)))
    (folder / "stopwords").mkdir()
    (folder / "stopwords" / "en.json").write_text(json.dumps(_ENGLISH.split()[:8]))
