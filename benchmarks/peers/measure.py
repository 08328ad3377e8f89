"""What the peers cost and score. Each function returns plain numbers."""

import json
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.cpu import Usage, added_and_fixed
from benchmarks.labels import LabelledPage, score
from benchmarks.pages import ROUND, make_pages
from benchmarks.peers.environments import as_jsonl, run_in
from redpajama_spark.config.dedup import SIGNATURE_VALUES, MinHashSettings
from redpajama_spark.errors import require
from redpajama_spark.extract.charsets import to_utf8
from redpajama_spark.models.store import ModelStore


@dataclass(frozen=True)
class PipelineCost:
    ms_per_added_page: float
    fixed_seconds: float
    kept_share: float


def datatrove_fineweb(kind: str, folder: Path) -> Usage:
    """Run datatrove's FineWeb recipe on a folder of 'warc' or 'wet' files."""
    language_model = ModelStore().require("lid.176.ftz").local_path()
    return run_in("datatrove", "fineweb", kind, folder, language_model)


def datatrove_cost(kind: str, small: int = 50, added: int = ROUND) -> PipelineCost:
    """Run the recipe on two sizes of input. By default, the larger adds each real page once."""
    runs = {n: datatrove_fineweb(kind, make_pages(kind, n)) for n in (small, small + added)}
    costs = added_and_fixed(*((pages, run.cpu_seconds) for pages, run in runs.items()))
    return PipelineCost(*costs, _answer(runs[small + added])["kept"] / (small + added))


def datatrove_signatures_mb_per_second(texts: Sequence[str]) -> float:
    """Return MB of text for each CPU second of datatrove's MinHash, start-up left out."""
    with as_jsonl(texts) as path:
        return _megabytes(texts) / _answer(run_in("datatrove", "signatures", path))["cpu_seconds"]


def dolma_gopher_mb_per_second(texts: Sequence[str]) -> float:
    """Return MB of text for each CPU second of Dolma's gopher_v2, start-up left out."""
    with as_jsonl(texts) as path:
        return _megabytes(texts) / _answer(run_in("dolma", path))["cpu_seconds"]


def daft_minhash_mb_per_second(texts: Sequence[str]) -> float:
    """Return MB of text for each CPU second of Daft's `minhash`, called in the fastest way."""
    return max(minhash_speeds("daft", "text", texts).values())


def rensa_minhash_mb_per_second(texts: Sequence[str]) -> float:
    """Return MB of text for each CPU second of rensa, with the fastest way to make shingles."""
    return max(minhash_speeds("rensa", "text", texts).values())


def rensa_from_shingles_mb_per_second(texts: Sequence[str]) -> float:
    """Return MB of text for each CPU second of rensa, given the shingles as lists of strings."""
    return max(minhash_speeds("rensa", "shingles", texts).values())


def minhash_speeds(peer: str, source: str, texts: Sequence[str]) -> dict[str, float]:
    """Return MB/s for each way to call a peer with our default sizes, start-up left out."""
    sizes = str(SIGNATURE_VALUES), str(MinHashSettings().words)
    with as_jsonl(texts) as path:
        ways = _answer(run_in(peer, source, path, *sizes))
    return {way: _megabytes(texts) / seconds for way, seconds in ways.items()}


def trafilatura_texts(pages: Sequence[LabelledPage]) -> tuple[list[str], float]:
    """Return Trafilatura's text for each page, and its CPU ms a page. It runs in this process."""
    trafilatura = require("trafilatura", "trafilatura")
    documents = [to_utf8(page.html, page.content_type)[0].decode() for page in pages]
    started = time.process_time()
    texts = [trafilatura.extract(html, include_comments=False) or "" for html in documents]
    return texts, 1000 * (time.process_time() - started) / len(pages)


def trafilatura_scores(pages: Sequence[LabelledPage]) -> dict[str, float | None]:
    """Return Trafilatura's `token_f1`, `snippet_f1` and `ms_per_page`."""
    texts, ms_per_page = trafilatura_texts(pages)
    return {**score(pages, texts), "ms_per_page": ms_per_page}


def _megabytes(texts: Sequence[str]) -> float:
    return sum(len(text.encode()) for text in texts) / 1e6


def _answer(usage: Usage) -> dict[str, float]:
    return json.loads(usage.stdout.splitlines()[-1])
