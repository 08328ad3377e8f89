"""Sum up each element of a page: how much it holds, what it is called, where the prose is."""

from typing import Any

import numpy as np

from redpajama_spark.extract.html.choose.roles import (
    BESIDE,
    BOILERPLATE,
    PANEL,
    RELATED,
    ROLE_COUNT,
    STEM_ROLES,
    TAG_ROLES,
)
from redpajama_spark.extract.html.choose.words import Ints, Words
from redpajama_spark.extract.html.lookup import (
    Records,
    Table,
    extend_key,
    look_up_all,
    look_up_any,
)
from redpajama_spark.extract.html.parse.layout import Layout
from redpajama_spark.extract.html.parse.tags import H6
from redpajama_spark.extract.html.parse.tree import IN_CODE_BLOCK, IN_HIDDEN, IN_INVISIBLE, IS_PANEL
from redpajama_spark.text.bytewise import trailing_zeros
from redpajama_spark.text.jit import helper, indexes, jitable, kernel

NO_ROLE = 2.0
BUCKETS = 4096

SECTION = np.dtype(
    # Totals over the blocks inside. `clean` is the prose that is outside boilerplate, and
    # `wording` the learned scores of the words.
    [(name, np.float32) for name in ("size", "linked", "prose", "clean", "tags", "media")]
    + [(name, np.float32) for name in ("controls", "headings", "blocks", "votes", "wording")]
    # Learned scores of its own names, and of those of all the elements around it.
    + [(name, np.float32) for name in ("name", "worst_name", "best_name", "name_sum")]
    # `group` is the nearest ancestor with more blocks. `branch` is the outermost ancestor, or the
    # node itself, that does not hold the page's core. `path` is a hash of tags and names.
    # `first` is its first block. `boilerplate` has a bit for each such role.
    + [("group", np.uint32)]
    + [(name, np.int32) for name in ("branch", "depth", "path", "first", "boilerplate")]
    # `is_panel`: its own names are those of a tab or an accordion. `is_unseen`: it is in a hidden
    # element that is neither. `card` is the nearest item of a list, and `rank` its place there.
    + [(name, np.int32) for name in ("is_panel", "is_unseen", "card", "rank")]
    # Paths whose hashes fall in one bucket have one number. Numbers count from 0, without gaps.
    + [("path_number", np.uint32)]
    # For each role, the share of the page's prose in the nearest element that has it.
    + [("roles", np.float32, (ROLE_COUNT,))]
)


@jitable
def outline(layout: Layout, stems: Words, stem_scores: Table) -> tuple[Records, int]:
    """Return a section for each node, and the core: the node that most prose is directly in."""
    sections = np.zeros(len(layout.nodes), SECTION)
    core = _outline(layout.nodes, layout.blocks, stems.keys, stems.offsets, stem_scores, sections)
    return sections, core


@jitable
def path_totals(sections: Records, totals: np.dtype[Any]) -> Records:
    """Return a zeroed record for each `path_number`."""
    return np.zeros(min(len(sections), BUCKETS), totals)


@helper
def bucket_of(key: int) -> int:
    return key >> 9 & BUCKETS - 1


@helper
def prose_of(block: Any) -> float:
    """Estimate a block's bytes of prose: its size, less an allowance for links and labels."""
    return float(max(0, block["end"] - block["start"] - 2 * block["linked"] - 30))


@helper
def clean_prose_of(block: Any, section: Any) -> float:
    return prose_of(block) * (0.1 if section["boilerplate"] else 1.0)


@helper
def is_link(block: Any) -> bool:
    return bool(block["linked"] > 0.6 * (block["end"] - block["start"]))


@helper
def is_heading(nodes: Records, block: Any) -> bool:
    return bool(0 < nodes[nodes[block["node"]]["box"]]["tag"] <= H6)


@helper
def is_code_or_maths(nodes: Records, block: Any) -> bool:
    return bool(block["has_maths"] or nodes[block["node"]]["state"] & IN_CODE_BLOCK)


@helper
def holds(section: Any, block: int) -> bool:
    return bool(0 <= block - section["first"] < section["blocks"])


@helper
def group_of(sections: Records, node: int) -> int:
    """Return the nearest node that holds the block in `node` and some other."""
    return node if sections[node]["blocks"] > 1 else sections[node]["group"]


@kernel
def _outline(
    nodes: Records,
    blocks: Records,
    stems: Ints,
    offsets: Ints,
    stem_scores: Table,
    sections: Records,
) -> int:
    scores = np.zeros(offsets[len(nodes)], np.int32)
    look_up_all(stem_scores, stems, scores)
    _add_up(nodes, blocks, sections)
    for role in range(ROLE_COUNT):
        sections[0]["roles"][role] = NO_ROLE
    path_numbers, paths = np.zeros(BUCKETS, np.int32), 0  # The root has bucket 0 and number 0.
    for node in range(1, len(nodes)):
        if sections[node]["blocks"]:
            _inherit(nodes, node, stems, offsets, scores, sections)
            bucket = bucket_of(sections[node]["path"])
            if bucket and not path_numbers[bucket]:
                path_numbers[bucket] = paths = paths + 1
            sections[node]["path_number"] = path_numbers[bucket]
    core = _find_core(nodes, blocks, sections)
    holder = core
    while holder > 0:
        sections[holder]["branch"] = -1
        holder = nodes[holder]["parent"]
    for node in range(1, len(nodes)):
        outer = sections[nodes[node]["parent"]]["branch"]
        sections[node]["branch"] = 0 if sections[node]["branch"] else outer if outer else node
    return core


@helper
def _add_up(nodes: Records, blocks: Records, sections: Records) -> None:
    for index in range(len(blocks)):
        block = blocks[index]
        section = sections[block["node"]]
        section["size"] += block["end"] - block["start"]
        section["linked"] += block["linked"]
        section["prose"] += prose_of(block)
        section["tags"] += block["tags"]
        section["media"] += block["media"]
        section["controls"] += block["controls"]
        section["headings"] += is_heading(nodes, block)
        node = block["node"]
        while node > 0 and sections[node]["path"] == 0:
            sections[node]["first"] = index
            sections[node]["path"] = 1  # Marks it as seen, until its path is known.
            node = nodes[node]["parent"]
        section["blocks"] += 1
    for node in range(len(nodes) - 1, 0, -1):
        section, parent = sections[node], sections[nodes[node]["parent"]]
        parent["size"] += section["size"]
        parent["linked"] += section["linked"]
        parent["prose"] += section["prose"]
        parent["tags"] += section["tags"]
        parent["media"] += section["media"]
        parent["controls"] += section["controls"]
        parent["headings"] += section["headings"]
        parent["blocks"] += section["blocks"]


@helper
def _inherit(
    nodes: Records, node: int, stems: Ints, offsets: Ints, scores: Ints, sections: Records
) -> None:
    above, tag = nodes[node]["parent"], nodes[node]["tag"]
    section, parent = sections[node], sections[above]
    section["group"] = above if parent["blocks"] > section["blocks"] else parent["group"]
    section["depth"] = parent["depth"] + (parent["blocks"] > section["blocks"])
    first, count = offsets[node], offsets[node + 1] - offsets[node]
    section["path"] = extend_key(extend_key(parent["path"], tag), stems[first] if count else 0)
    share = section["prose"] / (sections[0]["prose"] + 1)
    roles = TAG_ROLES[tag]
    worst = best = total = 0
    for position in indexes(first, first + count):
        roles |= look_up_any(STEM_ROLES, stems[position])
        score = scores[position]
        worst, best, total = min(worst, score), max(best, score), total + score
    for role in range(ROLE_COUNT):
        section["roles"][role] = parent["roles"][role]
    left = np.int64(roles)
    while left:
        section["roles"][trailing_zeros(left)] = share
        left &= left - 1
    # A wrapper called "has-sidebar" is no sidebar: a name is trusted only on a small element.
    credible = (share < 0.5 or section["blocks"] <= 3) and tag > H6
    own = (roles if credible else 0) | (TAG_ROLES[tag] if share < 0.9 else 0)
    if own & BESIDE and section["linked"] > 0.6 * section["size"]:
        own |= RELATED
    elif own & RELATED and section["linked"] < 0.1 * section["size"]:
        own ^= RELATED  # Related articles have links.
    section["boilerplate"] = parent["boilerplate"] | own & BOILERPLATE
    hides = nodes[node]["state"] & ~nodes[above]["state"] & (IN_HIDDEN | IN_INVISIBLE)
    section["is_panel"] = roles & PANEL != 0
    opens = section["is_panel"] or nodes[node]["state"] & IS_PANEL != 0
    opens |= parent["is_panel"] and share < 0.5
    section["is_unseen"] = parent["is_unseen"] or (hides != 0 and not opens)
    section["name"] = total / (count + 1) if count else parent["name"]
    section["worst_name"] = min(parent["worst_name"], worst * (1 - share * share))
    section["best_name"] = max(parent["best_name"] * 0.8, best)
    section["name_sum"] = parent["name_sum"] * 0.8 + (worst + best)


@helper
def _find_core(nodes: Records, blocks: Records, sections: Records) -> int:
    """Let each block vote for the groups around it, as Readability does."""
    for index in range(len(blocks)):
        section = sections[blocks[index]["node"]]
        vote = clean_prose_of(blocks[index], section)
        section["clean"] += vote
        group = group_of(sections, blocks[index]["node"])
        for _ in range(3):
            sections[group]["votes"] += vote
            if group == 0:
                break
            group, vote = sections[group]["group"], vote / 2
    core = 0
    for node in range(len(nodes) - 1, 0, -1):
        sections[nodes[node]["parent"]]["clean"] += sections[node]["clean"]
        if sections[node]["votes"] > sections[core]["votes"]:
            core = node
    return core
