"""Drop lists of related articles, which the model may take for a listing."""

from typing import Any

from redpajama_spark.extract.html.choose.outline import is_code_or_maths, is_heading, is_link
from redpajama_spark.extract.html.choose.roles import RELATED
from redpajama_spark.extract.html.lookup import Records
from redpajama_spark.text.buffers import Bytes, Flags
from redpajama_spark.text.bytewise import match_phrase, phrase_table
from redpajama_spark.text.jit import helper, kernel

_MIN_LABEL_BYTES, _MAX_LABEL_BYTES = 6, 60
_MAX_TEASER_BYTES = 400
# Without a label, it takes this many links of this size, in text with at most this share of links.
_MIN_HEADLINES, _MIN_HEADLINE_BYTES, _UNLABELLED_SHARE = 3, 20, 0.25
# How the label over such a list begins. Only ASCII letters match in either case.
_LABELS = phrase_table(
    [
        *("related", "recommended", "similar ", "see also", "more from", "more on", "more stories"),
        *("more like this", "read more", "read next", "read also", "also read", "you may also"),
        *("you might also", "you may like", "you might like", "most read", "most popular"),
        *("mehr zum thema", "lesen sie auch", "Ähnliche", "auch interessant", "das könnte"),
        *("lire aussi", "À lire aussi", "a lire aussi", "sur le même", "articles similaires"),
        *("lee también", "te puede interesar", "noticias relacionadas", "artículos relacionados"),
        *("leia também", "leia mais", "leggi anche", "articoli correlati", "lees ook"),
        *("czytaj też", "czytaj także", "zobacz też", "Читайте также", "Похожие"),
        *("相关文章", "相关阅读", "相关新闻", "関連記事", "관련 기사", "관련기사"),
    ]
)


@kernel
def drop_related(
    text: Bytes, nodes: Records, blocks: Records, sections: Records, keep: Flags
) -> None:
    """Such a list is named so by its markup or its label, or is a run of headlines in prose."""
    kept = named = linked = 0
    for index in range(len(blocks)):
        size = (blocks[index]["end"] - blocks[index]["start"]) * keep[index]
        kept += size
        linked += blocks[index]["linked"] * keep[index]
        named += size if sections[blocks[index]["node"]]["boilerplate"] & RELATED else 0
    is_prose = linked < _UNLABELLED_SHARE * kept
    index = 0
    while index < len(blocks):
        block = blocks[index]
        end = index + 1
        # A page may consist of recommendations.
        if sections[block["node"]]["boilerplate"] & RELATED and 2 * named < kept:
            keep[index] = False
        elif _is_label(text, blocks, keep, index):
            end, size = _list_end(blocks, sections, index)
            if size and 2 * size < kept:
                for inside in range(index, end):
                    keep[inside] = False
        elif keep[index] and is_prose and not _is_listed(sections, block, kept):
            end = _drop_headlines(nodes, blocks, keep, index)
        index = end


@helper
def _is_listed(sections: Records, block: Any, kept: int) -> bool:
    """Whether the block is in one of the many cards of a listing."""
    card = sections[block["node"]]["card"]
    return bool(card and 3 * sections[card]["size"] < kept)


@helper
def _is_headline(block: Any) -> bool:
    size = block["end"] - block["start"]
    return bool(size >= _MIN_HEADLINE_BYTES and block["linked"] >= size and not block["row"])


@helper
def _drop_headlines(nodes: Records, blocks: Records, keep: Flags, start: int) -> int:
    """Drop a run of links that read like headlines, with the heading over it. Return its end."""
    end = start
    while (
        end < len(blocks) and _is_headline(blocks[end]) and not is_code_or_maths(nodes, blocks[end])
    ):
        end += 1
    if end - start >= _MIN_HEADLINES:
        has_heading = start > 0 and is_heading(nodes, blocks[start - 1])
        for index in range(start - has_heading, end):
            keep[index] = False
    return max(end, start + 1)


@helper
def _is_label(text: Bytes, blocks: Records, keep: Flags, index: int) -> bool:
    block = blocks[index]
    # A link that says "Read more" is no label.
    is_short = (
        _MIN_LABEL_BYTES <= block["end"] - block["start"] - block["linked"] <= _MAX_LABEL_BYTES
    )
    matters = keep[index] or (index + 1 < len(blocks) and keep[index + 1])
    if not (is_short and matters):
        return False
    return match_phrase(text, block["start"], block["end"], _LABELS) >= 0


@helper
def _list_end(blocks: Records, sections: Records, label: int) -> tuple[int, int]:
    """Return the end of the links and teasers that follow a label, and their size in bytes."""
    size = blocks[label]["linked"] if is_link(blocks[label]) else 0  # As in "Related: A title".
    end = label + 1
    while end < len(blocks) and is_link(blocks[end]):
        # A teaser is a card that begins with a link.
        card = sections[sections[blocks[end]["node"]]["card"]]
        is_teaser = card["first"] == end and card["size"] <= _MAX_TEASER_BYTES
        stop = end + (int(card["blocks"]) if is_teaser else 1)
        size += blocks[stop - 1]["end"] - blocks[end]["start"]
        end = stop
    return end, size
