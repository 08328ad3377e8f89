"""The pages of the public extraction benchmarks, their labels, and how an extractor is scored."""

import gzip
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from urllib.parse import urlsplit

from warcio.archiveiterator import ArchiveIterator

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

_CJK = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af"
_TOKEN = re.compile(rf"[{_CJK}]|[^\W{_CJK}]+")
_ARCHIVED = re.compile(r"https?://web\.archive\.org/web/\w+/(?:https?:/+)?")


@dataclass(frozen=True)
class LabelledPage:
    """A page and the labels of its main content. `collection` is None if it has no labels."""

    url: str
    html: bytes
    content_type: str | None
    collection: str | None = None
    text: str | None = None
    must_contain: Sequence[str] = ()
    must_not_contain: Sequence[str] = ()
    page_type: str | None = None

    @property
    def site(self) -> str:
        """The name that a publisher's hosts share: 'example' for news.example.co.uk."""
        names = (urlsplit(_ARCHIVED.sub("http://", self.url)).hostname or "").split(".")[:-1]
        if len(names) > 1 and names[-1] in ("co", "com", "org", "net", "gov", "ac", "edu", "or"):
            names.pop()
        return names[-1] if names else self.url


def crawl_files(kind: str, data: Path = DATA) -> list[Path]:
    """Return the 'warc' or 'wet' files of the benchmark crawl."""
    files = sorted(data.glob(f"crawl/crawl-data/*/segments/*/{kind}/*.gz"))
    if not files:
        raise SystemExit(f"No {kind} files under {data / 'crawl'}: this needs the benchmark data.")
    return files


def read_records(path: Path) -> Iterator[tuple[str, bytes, str | None]]:
    """Yield the URL, body and HTTP Content-Type of each page in a WARC or WET file."""
    with path.open("rb") as file:
        for record in ArchiveIterator(file):
            if record.rec_type in ("response", "conversion"):
                content_type = record.http_headers and record.http_headers["Content-Type"]
                url = record.rec_headers["WARC-Target-URI"]
                yield url, record.content_stream().read(), content_type


def load_pages(data: Path = DATA) -> list[LabelledPage]:
    """Return every page of the benchmark crawl, with its labels if it has any."""
    labels = {}
    for path in sorted(data.glob("extraction/*.jsonl.gz")):
        for row in map(json.loads, gzip.decompress(path.read_bytes()).splitlines()):
            known = {
                key: row[key]
                for key in ("text", "must_contain", "must_not_contain", "page_type")
                if row.get(key)
            }
            labels[row["url"]] = {"collection": path.name.split(".")[0], **known}
    return [
        LabelledPage(url, html, content_type, **labels.get(url, {}))
        for path in crawl_files("warc", data)
        for url, html, content_type in read_records(path)
    ]


def tokens(text: str) -> list[str]:
    """Split into lower-case words, and Chinese, Japanese and Korean characters."""
    return _TOKEN.findall(text.lower())


def collapse(text: str) -> str:
    return " ".join(text.split())


def token_f1(text: str, truth: str) -> float:
    return _f1(Counter(tokens(text)), Counter(tokens(truth)))


def precision_and_recall(texts: Sequence[str | None], truths: Sequence[str]) -> tuple[float, float]:
    """Return means over pages, on bags of words. A dropped page, None, counts for recall alone."""
    precisions, recalls = [], []
    for text, truth in zip(texts, truths, strict=True):
        kept, wanted = _bag(text or ""), _bag(truth)
        right = (kept & wanted).total()
        recalls.append(right / max(wanted.total(), 1))
        if text is not None:
            precisions.append(right / max(kept.total(), 1))
    return fmean(precisions), fmean(recalls)


def word_f1(text: str, truth: str) -> float:
    """Return WCXB's measure, which does not split Chinese or Japanese into characters."""
    return _f1(_bag(text), _bag(truth))


def _f1(found: Counter[str], wanted: Counter[str]) -> float:
    return 2 * (found & wanted).total() / max(1, found.total() + wanted.total())


def _bag(text: str) -> Counter[str]:
    return Counter(re.findall(r"\w+", text.lower()))


def score(pages: Sequence[LabelledPage], texts: Sequence[str]) -> dict[str, float | None]:
    """Return the mean token F1 of the pages with a correct text, and the F1 of all snippets."""
    by_page = []
    hits = mistakes = 0
    for page, text in zip(pages, texts, strict=True):
        if page.text:
            by_page.append(token_f1(text, page.text))
        flat = collapse(text)
        found = sum(collapse(snippet) in flat for snippet in page.must_contain)
        hits += found
        mistakes += len(page.must_contain) - found
        mistakes += sum(collapse(snippet) in flat for snippet in page.must_not_contain)
    return {
        "token_f1": fmean(by_page) if by_page else None,
        "snippet_f1": 2 * hits / (2 * hits + mistakes) if hits + mistakes else None,
    }
