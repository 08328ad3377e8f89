"""What each version and release of a lake must hold, worked out with sets and no Spark."""

import json
import random
from dataclasses import dataclass, field
from typing import NamedTuple

from tests.pipeline.helpers import prose

SITES = ("ash.example", "blog.ash.example", "birch.example", "cedar.example")
ADDRESS = "clerk@example.org"
_SPELLINGS = (
    "https://{site}/café/{path}",
    "http://www.{site}:80/caf%C3%A9/{path}/",
    "https://{site}/caf%c3%a9/{path}?utm_source=feed#top",
)
_GERMAN = "Der Müller öffnet am Morgen das Fenster und schaut über den Fluss zu der alten Brücke."


class Page(NamedTuple):
    site: str
    path: int
    url: str
    # Occurs in no other text than this and its copies.
    marker: str
    text: str
    # Of copies, the newest is kept.
    year: int


class Target(NamedTuple):
    site: str
    # None stands for the whole site.
    path: int | None

    def covers(self, page):
        if self.path is None:
            return f".{page.site}".endswith(f".{self.site}")
        return self == page[:2]


class Recipe(NamedTuple):
    words: int = 0
    masks: bool = False

    def as_given(self):
        rule = {"long": f"doc_words > {self.words}"}
        return {"keep": rule, "edits": ["mask_emails"] if self.masks else []}


class File(NamedTuple):
    name: str
    snapshot: str
    pages: tuple[Page, ...]

    def as_jsonl(self):
        rows = ({"url": p.url, "text": p.text, "date": f"{p.year}-01-01"} for p in self.pages)
        return "".join(json.dumps(row) + "\n" for row in rows)


def spelled(draw, site, path):
    return draw.choice(_SPELLINGS).format(site=site, path=path)


def make_files():
    """Pages come again at the same URL, texts at other URLs, and some are short or German."""
    draw, pages, files = random.Random(0), [], []
    for number, snapshot in enumerate("aaabbc"):
        for _ in range(2 if snapshot == "c" else 6):
            site, path, n = draw.choice(SITES), draw.randrange(4), len(pages)
            marker, text = f"marker{n}x", prose(n, draw.choice([40, 90, 150]))
            if n % 5 == 4:
                text = f"{_GERMAN} " * 3 + " ".join(f"Der {n}{k}te Sack." for k in range(30))
            text = f"{text} Ask {ADDRESS} for {marker}."
            if n % 4 == 3:
                marker, text = draw.choice(pages)[3:5]
            pages.append(Page(site, path, spelled(draw, site, path), marker, text, 1990 + n))
        files.append(File(f"{number}.jsonl", snapshot, tuple(pages[number * 6 :])))
    # No takedown reaches this page, so there is always a corpus to export.
    lasting = Page("elm.example", 0, "https://elm.example/", "markerx", prose(99), 1980)
    return [files[0]._replace(pages=(*files[0].pages, lasting)), *files[1:]]


@dataclass
class Model:
    files: set[File] = field(default_factory=set)
    targets: set[Target] = field(default_factory=set)
    # By a build's number or a release's name: each page, and its text there.
    versions: dict[str, dict[Page, str]] = field(default_factory=dict)

    def documents(self):
        return {
            page: file.snapshot
            for file in self.files
            for page in file.pages
            if not any(target.covers(page) for target in self.targets)
        }

    def corpus(self, recipe):
        oldest_first = sorted(self.documents().items(), key=lambda item: item[0].year)
        kept = {
            (snapshot, page.text): page
            for page, snapshot in oldest_first
            if len(page.text.split()) > recipe.words
        }
        address = "<EMAIL>" if recipe.masks else ADDRESS
        return {page: page.text.replace(ADDRESS, address) for page in kept.values()}

    def take_down(self, targets):
        """Return the documents that go."""
        before = self.documents()
        self.targets |= targets
        gone = before.keys() - self.documents().keys()
        for name, pages in self.versions.items():
            self.versions[name] = {page: text for page, text in pages.items() if page not in gone}
        return gone
