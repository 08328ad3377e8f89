"""PDF files for tests: typeset by ReportLab, or written object by object."""

import io
import zlib

from PIL import Image
from reportlab.lib.styles import ParagraphStyle
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import BaseDocTemplate, Frame, PageTemplate, Paragraph

LETTER = WIDTH, HEIGHT = 612, 792
HELVETICA = b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"
SENTENCE = "The miller stacks the sacks of flour by the door before the carts arrive."
WORDS = [
    *("the", "of", "and", "a", "to", "in", "it", "was", "river", "mill", "flour", "bridge"),
    *("harvest", "carries", "stands", "beside", "through", "village", "morning", "orchard"),
    *("remembers", "timber", "lantern", "afterwards", "neighbouring"),
]


def prose(rng, sentences):
    each = (" ".join(rng.choices(WORDS, k=rng.randint(5, 25))) for _ in range(sentences))
    return " ".join(f"{sentence.capitalize()}." for sentence in each)


def drawn(*pages, title="", **options):
    """Each page is a list of (y from the top, text[, size[, font[, x]]]) and of functions."""
    out = io.BytesIO()
    canvas = Canvas(out, LETTER, invariant=True, **options)
    canvas.setTitle(title)
    for page in pages:
        for item in page:
            item(canvas) if callable(item) else write(canvas, *item)
        canvas.showPage()
    canvas.save()
    return out.getvalue()


def write(canvas, y, text, size=11, font="Helvetica", x=72):
    canvas.setFont(font, size)
    canvas.drawString(x, HEIGHT - y, text)


def block(*lines, y=100, size=11, font="Helvetica", x=72):
    return [(y + 1.25 * size * n, line, size, font, x) for n, line in enumerate(lines)]


def picture(canvas):
    canvas.drawImage(ImageReader(Image.new("L", (8, 8), 200)), 0, 0, WIDTH, HEIGHT)


def typeset(paragraphs, columns=1, on_page=lambda canvas, number: None, **style):
    """Let ReportLab wrap the paragraphs and break the pages."""
    out, width = io.BytesIO(), (WIDTH - 144) / columns
    frames = [Frame(72 + n * width, 72, width, HEIGHT - 144) for n in range(columns)]
    template = PageTemplate(frames=frames, onPage=lambda canvas, doc: on_page(canvas, doc.page))
    document = BaseDocTemplate(out, pagesize=LETTER, pageTemplates=[template], invariant=True)
    body = ParagraphStyle("body", **{"fontSize": 11, "leading": 14, **style})
    document.build([Paragraph(text, body) for text in paragraphs])
    return out.getvalue()


def stream(packed, entries=b"/Filter/FlateDecode"):
    return b"<<%s/Length %d>>stream\n%s\nendstream" % (entries, len(packed), packed)


def by_hand(content, pages=1, font=HELVETICA, resources=b"", extra=b"null"):
    """Every page shows `content`, which is deflated, in the font /F. `extra` is object 4."""
    kids = b" ".join(b"%d 0 R" % (5 + n) for n in range(pages))
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/MediaBox[0 0 612 792]/Resources<</Font<</F%s>>%s>>/Count %d/Kids[%s]>>"
        % (font, resources, pages, kids),
        stream(content),
        extra,
        *[b"<</Type/Page/Parent 2 0 R/Contents 3 0 R>>"] * pages,
    ]
    body = b"".join(b"%d 0 obj\n%s\nendobj\n" % pair for pair in enumerate(objects, 1))
    return b"%PDF-1.4\n" + body + b"trailer\n<</Root 1 0 R>>\n%%EOF\n"


def in_any_script(*lines):
    """Set lines in a font whose glyphs are all one em wide, and stand for any characters."""
    codes = {char: n for n, char in enumerate(sorted(set("".join(lines))), 33)}
    pairs = "".join(f"<{n:02x}> <{char.encode('utf-16-be').hex()}>\n" for char, n in codes.items())
    cmap = f"begincmap\n{len(codes)} beginbfchar\n{pairs}endbfchar\nendcmap".encode()
    font = b"<</Type/Font/Subtype/Type1/BaseFont/Any/ToUnicode 4 0 R/FirstChar 33/Widths[%s]>>"
    shown = "".join(f"<{bytes(map(codes.get, line)).hex()}> '" for line in lines)
    content = zlib.compress(f"BT /F 12 Tf 15 TL 72 600 Td {shown} ET".encode())
    return by_hand(content, font=font % (b"1000 " * len(codes)), extra=stream(cmap, b""))


def bomb(megabytes):
    """A small file whose page inflates to this many megabytes of spaces."""
    packer = zlib.compressobj()
    # After a full flush, a block does not depend on those before it, and so can be repeated.
    first, more = (packer.compress(b" " * 2**20) + packer.flush(zlib.Z_FULL_FLUSH) for _ in "ab")
    return by_hand(first + more * (megabytes - 1))
