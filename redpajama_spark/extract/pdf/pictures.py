"""Telling a page that is a picture from one that is blank."""

from typing import Any

import pypdfium2.raw as pdfium

from redpajama_spark.extract.pdf.layer import Box

# More paths than a page's rules and boxes need: text that was turned into outlines.
_OUTLINES = 200
_DEEPEST_FORM = 4


def pictured_share(page: Any, box: Box) -> float:
    """Return about how much of a `pypdfium2.PdfPage` images cover. A scan may come in strips."""
    objects = list(page.get_objects(max_depth=_DEEPEST_FORM))
    if sum(one.type == pdfium.FPDF_PAGEOBJ_PATH for one in objects) >= _OUTLINES and not any(
        one.type == pdfium.FPDF_PAGEOBJ_TEXT for one in objects
    ):
        return 1.0
    area, outermost = 0.0, None
    for one in objects:
        # An object within a form has its place in the form, so the form's own bounds stand in.
        outermost = one if one.level == 0 else outermost
        if one.type == pdfium.FPDF_PAGEOBJ_IMAGE and outermost is not None:
            area += _area(outermost.get_bounds())
            outermost = None
    return area / max(_area(box), 1.0)


def _area(box: Box) -> float:
    return abs((box[2] - box[0]) * (box[3] - box[1]))
