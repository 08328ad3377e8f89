"""A page's licence and opt-outs, from the few tags that the tokenizer has marked.

The order of trust among licences is that of C5, the Common Crawl Creative Commons Corpus.
"""

import html
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from redpajama_spark.extract.html.parse.attributes import (
    LICENSE_A,
    LICENSE_JSON_LD,
    LICENSE_LINK,
    LICENSE_META,
    ROBOTS_META,
    TDM_META,
)
from redpajama_spark.extract.html.parse.layout import Layout
from redpajama_spark.extract.html.parse.tags import BREAKS, TRAITS, tag_ids
from redpajama_spark.extract.html.parse.tokens import START
from redpajama_spark.extract.licenses import license_at, license_in_json_ld
from redpajama_spark.extract.opt_outs import NONE_STATED, OptOuts, read_opt_outs

_BY_TRUST = (LICENSE_META, LICENSE_JSON_LD, LICENSE_LINK, LICENSE_A)
_BODY, _FOOTER = tag_ids("body footer")


def read_rights(layout: Layout) -> tuple[str | None, OptOuts]:
    kinds = layout.tokens["rights"]
    marked: dict[int, list[int]] = defaultdict(list)
    for index in layout.metadata.tolist():
        if kind := kinds.item(index):
            marked[kind].append(index)
    if not marked:
        return None, NONE_STATED
    robots = ",".join([_value(layout, index) for index in marked[ROBOTS_META]])
    reservation = ",".join([_value(layout, index) for index in marked[TDM_META]])
    return _license(layout, marked), read_opt_outs(robots, reservation)


def _value(layout: Layout, index: int) -> str:
    return layout.source_of(index).decode()


def _license(layout: Layout, marked: dict[int, list[int]]) -> str | None:
    for kind in filter(marked.get, _BY_TRUST):
        read = license_in_json_ld if kind == LICENSE_JSON_LD else _license_in_attribute
        names = {index: name for index in marked[kind] if (name := read(_value(layout, index)))}
        if len(set(names.values())) > 1:
            return names[_best_placed(layout, list(names))]
        if names:
            return names.popitem()[1]
    return None


def _license_in_attribute(value: str) -> str | None:
    try:
        return license_at(html.unescape(value))
    except ValueError:  # A character reference with more digits than Python converts.
        return license_at(value)


def _best_placed(layout: Layout, indexes: Sequence[int]) -> int:
    """Return the first of these tokens in the head, or else in a footer, or else anywhere."""
    before = layout.tokens[: indexes[0]]
    tags = before["tag"][before["kind"] == START]
    # Many pages have no <head> or <body> tag. Their first block begins the body.
    if not np.any((tags == _BODY) | (TRAITS[tags] & BREAKS != 0)):
        return indexes[0]
    # Each element is looked at once, however many links it holds.
    seen = {0}
    for index in indexes:
        if _is_footer(layout, index):
            return index
        node = int(layout.tokens[index]["parent"])
        while node not in seen:
            if _is_footer(layout, layout.nodes[node]["token"]):
                return index
            seen.add(node)
            node = int(layout.nodes[node]["parent"])
    return indexes[0]


def _is_footer(layout: Layout, index: int) -> bool:
    token = layout.tokens[index]
    class_start, class_end, id_start, id_end = token["names"][:4]
    names = layout.html[class_start:class_end], layout.html[id_start:id_end]
    return token["tag"] == _FOOTER or any(b"footer" in name.tobytes().lower() for name in names)
