"""Our verdicts and Protego's on genuine robots.txt files: python -m benchmarks.robots [AGENT ...].

Each file is asked about a few fixed paths, and about paths made from each of its own patterns.
"""

import re
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from protego import Protego
from warcio.archiveiterator import ArchiveIterator

from benchmarks.labels import DATA
from redpajama_spark.config.robots import DEFAULT_AGENTS
from redpajama_spark.scores.robots_rules import ALLOW_ALL, DISALLOW_ALL, Rules, reduce_file

GENUINE = "recipes/CC-MAIN-20230320083513-20230320113513-00000.warc.gz"
_PATTERN = re.compile(r"(?im)^\s*(?:dis)?allow\s*:\s*([^\s#]+)")


@dataclass
class Comparison:
    files: int = 0
    # Files that allow or disallow everything.
    simple_files: int = 0
    urls: int = 0
    blocked: int = 0
    reducing_seconds: float = 0
    matching_seconds: float = 0
    # The file, a path, and whether we block it.
    differences: list[tuple[str, str, bool]] = field(default_factory=list)


def paths_for(text: str) -> list[str]:
    paths = {"/", "/index.html", "/a/b.html", "/?q=1", "/robots.txt"}
    for pattern in _PATTERN.findall(text):
        for filler in ("", "x/y"):
            path = "/" + pattern.replace("*", filler).removesuffix("$").removeprefix("/")
            paths |= {path, path + "z", path[:-1] or "/", path.upper()}
    return sorted(paths)


def compare(warc: Path, agents: Sequence[str]) -> Comparison:
    found, tokens = Comparison(), [agent.lower() for agent in agents]
    with warc.open("rb") as file:
        for record in ArchiveIterator(file):
            if record.rec_type != "response" or record.http_headers.get_statuscode() != "200":
                continue
            body = record.content_stream().read()
            text = body.decode("utf-8-sig", "replace")
            urls = {path: f"https://example.org{path}" for path in paths_for(text)}
            started = time.process_time()
            reduced = reduce_file(body, tokens)
            between = time.process_time()
            ours = list(map(Rules(reduced).blocks, urls.values()))
            found.matching_seconds += time.process_time() - between
            found.reducing_seconds += between - started
            found.files += 1
            found.simple_files += reduced in (ALLOW_ALL, DISALLOW_ALL)
            found.urls += len(urls)
            found.blocked += sum(ours)
            theirs = Protego.parse(text)
            found.differences += [
                (record.rec_headers["WARC-Target-URI"], path, blocked)
                for (path, url), blocked in zip(urls.items(), ours, strict=True)
                if blocked == all(theirs.can_fetch(url, agent) for agent in agents)
            ]
    return found


def main() -> None:
    found = compare(DATA / GENUINE, sys.argv[1:] or DEFAULT_AGENTS)
    print(f"{found.files:,} files, of which {found.simple_files:,} allow or disallow everything")
    print(f"{found.urls:,} URLs, {found.blocked:,} blocked, {len(found.differences):,} differences")
    print(f"{1e6 * found.reducing_seconds / found.files:.0f} µs to reduce a file")
    print(f"{1e6 * found.matching_seconds / found.urls:.1f} µs to match a URL")
    for difference in found.differences:
        print(*difference)


if __name__ == "__main__":
    main()
