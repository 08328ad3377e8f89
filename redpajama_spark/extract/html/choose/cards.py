"""Features of cards: the repeated items of a list of products, posts or teasers.

On a listing the largest list is the content. Beside an article, the same list is not.
"""

import numpy as np

from redpajama_spark.extract.html.choose.features import CARDS, CONTEXT, Matrix
from redpajama_spark.extract.html.choose.outline import path_totals
from redpajama_spark.extract.html.choose.roles import NEVER_CONTENT
from redpajama_spark.extract.html.lookup import Records
from redpajama_spark.extract.html.parse.layout import Layout
from redpajama_spark.text.jit import helper, jitable, kernel

_MIN_CARDS = 3
# Totals over the elements that share a path. `seen` counts the cards so far, and `in_cards` their
# loose bytes: those outside menus, footers and notices. The last three are for blocks on the path.
_PATH = np.dtype(
    [
        (name, np.float32)
        for name in (
            *("count", "size", "blocks", "media", "linked", "headings", "controls"),
            *("seen", "in_cards", "own_blocks", "own_size", "own_loose"),
        )
    ]
)
(
    _COUNT, _SIZE, _BLOCKS, _MEDIA, _LINKED, _HEADINGS, _CONTROLS, _OF_PAGE, _OF_LARGEST,
    _RANK, _PLACE, _OF_CARD,
    _LARGEST, _LOOSE, _PROSE, _PATH_SHARE, _PATH_SIZE, _LOOSE_BEFORE, _OF_LARGEST_PATH,
) = range(CARDS, CONTEXT)  # fmt: skip


@jitable
def describe_cards(layout: Layout, sections: Records, rows: Matrix) -> None:
    """Fill the CARDS columns."""
    _describe_cards(layout.nodes, layout.blocks, sections, path_totals(sections, _PATH), rows)


@kernel
def _describe_cards(
    nodes: Records, blocks: Records, sections: Records, paths: Records, rows: Matrix
) -> None:
    _find_cards(nodes, sections, paths)
    loose = largest = largest_path = 1.0
    for index in range(len(blocks)):
        section, size = (
            sections[blocks[index]["node"]],
            blocks[index]["end"] - blocks[index]["start"],
        )
        rows[index, _LOOSE_BEFORE] = loose
        path = paths[section["path_number"]]
        path["own_blocks"] += 1
        path["own_size"] += size
        if section["boilerplate"] & NEVER_CONTENT or section["is_unseen"]:
            continue
        loose += size
        path["own_loose"] += size
        largest_path = max(largest_path, path["own_loose"])
        if section["card"]:
            cards = paths[sections[section["card"]]["path_number"]]
            cards["in_cards"] += size
            largest = max(largest, cards["in_cards"])
    for index in range(len(blocks)):
        row, section = rows[index], sections[blocks[index]["node"]]
        path = paths[section["path_number"]]
        row[_LARGEST], row[_LOOSE], row[_PROSE] = (
            largest / loose,
            loose,
            sections[0]["clean"] / loose,
        )
        row[_PATH_SHARE], row[_PATH_SIZE] = (
            path["own_size"] / loose,
            path["own_size"] / path["own_blocks"],
        )
        row[_OF_LARGEST_PATH] = path["own_size"] / largest_path
        row[_LOOSE_BEFORE] /= loose
        if not section["card"]:
            continue
        card = sections[section["card"]]
        cards = paths[card["path_number"]]
        row[_COUNT] = count = cards["count"]
        row[_SIZE], row[_BLOCKS] = cards["size"] / count, cards["blocks"] / count
        row[_MEDIA], row[_CONTROLS] = cards["media"] / count, cards["controls"] / count
        row[_HEADINGS], row[_LINKED] = cards["headings"] / count, cards["linked"] / cards["size"]
        row[_OF_PAGE], row[_OF_LARGEST] = cards["size"] / loose, cards["in_cards"] / largest
        row[_RANK], row[_PLACE] = card["rank"], index - card["first"]
        row[_OF_CARD] = (blocks[index]["end"] - blocks[index]["start"]) / card["size"]


@helper
def _find_cards(nodes: Records, sections: Records, paths: Records) -> None:
    """A card has several blocks, and its path is at least twice as common as its parent's."""
    for node in range(len(nodes)):
        section = sections[node]
        if section["blocks"]:
            path = paths[section["path_number"]]
            path["count"] += 1
            path["size"] += section["size"]
            path["blocks"] += section["blocks"]
            path["media"] += section["media"]
            path["linked"] += section["linked"]
            path["headings"] += section["headings"]
            path["controls"] += section["controls"]
    for node in range(1, len(nodes)):
        section, parent = sections[node], sections[nodes[node]["parent"]]
        if section["blocks"]:
            path, above = paths[section["path_number"]], paths[parent["path_number"]]
            is_repeated = path["count"] >= max(_MIN_CARDS, 2 * above["count"])
            section["card"] = parent["card"]
            if is_repeated and path["blocks"] >= 2 * path["count"]:
                section["card"], section["rank"] = node, path["seen"]
                path["seen"] += 1
