"""What the parser knows about each HTML element."""

import numpy as np

from redpajama_spark.extract.html.lookup import key_of, make_table

BREAKS = 1  # Starts and ends a line.
VOID = 2  # Has no content.
MUTE = 4  # Its content is not text that a reader sees.
RAW = 8  # Its content is not markup.
FIRM = 16  # Its end tag closes whatever is still open inside it.
IGNORED = 32  # Adds nothing to the tree.
APART = 64  # Does not run into the word before it.
BOLD = 128
SLANTED = 256
CONTROL = 512
MEDIA = 1024

# The model sees a block's tag as a number, so similar elements are listed next to each other.
_GROUPS = (
    ("h1 h2 h3 h4 h5 h6 p blockquote pre xmp listing li dd dt td th caption", BREAKS | FIRM),
    ("tr tbody thead tfoot table ul ol dl dir menu article main section div center", BREAKS | FIRM),
    ("details summary hgroup figure figcaption address header aside footer nav", BREAKS | FIRM),
    ("dialog fieldset legend marquee", BREAKS | FIRM),
    ("form", BREAKS),
    ("br hr", BREAKS | VOID),
    ("a span font code sup sub u time", 0),
    ("b strong big", BOLD),
    ("i em small cite", SLANTED),
    ("button", FIRM | APART | CONTROL),
    ("label", APART | CONTROL),
    ("input", VOID | APART | CONTROL),
    ("img embed", VOID | MEDIA),
    ("meta link base area col param source track wbr frame keygen basefont bgsound", VOID),
    ("noscript math mjx-container", FIRM),
    ("select datalist", MUTE | FIRM | APART | CONTROL),
    ("svg video audio canvas applet", MUTE | FIRM | MEDIA),
    ("template rt rp annotation annotation-xml xml", MUTE | FIRM),
    ("script style title noembed noframes", RAW),
    ("textarea", RAW | APART | CONTROL),
    ("iframe", RAW | MEDIA),
    ("html head body option optgroup", IGNORED),
)
_TRAITS_BY_NAME = {name: traits for names, traits in _GROUPS for name in names.split()}
_IDS = {name: number for number, name in enumerate(_TRAITS_BY_NAME, start=1)}

# Other elements share the ids from here up, by a hash of their names. The root has id 0.
FIRST_UNKNOWN = 128
TAG_COUNT = 256
_PREFIXED = {"mml:math": _IDS["math"], "m:math": _IDS["math"]}
TAG_IDS = make_table({key_of(name): number for name, number in (_IDS | _PREFIXED).items()})
TRAITS = np.zeros(TAG_COUNT, np.int32)
TRAITS[1 : len(_IDS) + 1] = list(_TRAITS_BY_NAME.values())


def tag_ids(names: str) -> list[int]:
    return [_IDS[name] for name in names.split()]


H1, H6, P, PRE, LISTING = tag_ids("h1 h6 p pre listing")
LI, DD, DT, TD, TH, TR, TABLE, UL, OL, DL = tag_ids("li dd dt td th tr table ul ol dl")
A, BR, META, LINK, NOSCRIPT, IMG, DIV, BUTTON = tag_ids("a br meta link noscript img div button")
CODE, SUP, SUB, MATH, MJX_CONTAINER = tag_ids("code sup sub math mjx-container")
SELECT, SVG, SCRIPT, STYLE, TITLE, BLOCKQUOTE = tag_ids("select svg script style title blockquote")
