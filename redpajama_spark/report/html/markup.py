"""HTML in which every plain string is escaped, so that page text can only ever be text."""

import html
import re
from collections.abc import Iterable

# Control characters, and the marks that would turn the text after them around.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class Markup(str):
    """Text that is HTML already. Any operation on it gives a plain string again."""


Child = str | None | Iterable["Child"]


def tag(name: str, *children: Child, **attributes: str | float | None) -> Markup:
    """`name` is an element with its classes, as in `td.number`. `_` in an attribute means `-`."""
    element, *classes = name.split(".")
    listed = "".join(
        f' {key.replace("_", "-")}="{_escaped(_as_text(value))}"'
        for key, value in {"class": " ".join(classes) or None, **attributes}.items()
        if value is not None
    )
    return Markup(f"<{element}{listed}>{_joined(children)}</{element}>")


def _joined(child: Child) -> str:
    if child is None or isinstance(child, Markup):
        return child or ""
    return _escaped(child) if isinstance(child, str) else "".join(map(_joined, child))


def _escaped(text: str) -> str:
    return html.escape(_UNPRINTABLE.sub("\ufffd", text))


def _as_text(value: str | float) -> str:
    return value if isinstance(value, str) else f"{round(value, 2):g}"
