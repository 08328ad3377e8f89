"""An input, a function, a pattern, a table and a field, and what plain Python makes of them."""

import json
import re
from pathlib import Path

from tests.pipeline.helpers import prose

FUNCTION = """from letters import capitals

def shouting(text):
    return capitals(text) / len(text)
"""
HELPER = "def capitals(text):\n    return sum(map(str.isupper, text))\n"
SETTINGS = """
recipe: recipe.yaml
scores:
  python: {shouting: my_scores.py:shouting}
  patterns: {cookie: '(?i)accept (all )?cookies'}
  tables: {trust: {path: trust.csv, key: domain}}
  fields: {edu: {path: metadata.edu, type: double}}
"""
RECIPE = r"""
keep:
  calm: shouting < 0.2
  few_banners: matches_cookie < 2
  trusted: trust_rank >= 0.5
  educational: edu >= 2
  not_british: site != 'shop.co.uk'
keep_lines: {no_banner: NOT line_matches_cookie}
edits: {no_share: {pattern: 'Share on \w+', replace: '[shared]'}}
"""
TRUST = {"a.test": 0.9, "b.test": 0.5, "c.test": 0.1, "my.shop.co.uk": 1.0}
_HOSTS = ["a.test", "b.test", "a.test", "c.test", "unlisted.test", "my.shop.co.uk", "b.test"]


def pages(count=120):
    for n in range(count):
        text = prose(n).upper() if n % 11 == 0 else prose(n)
        text += "\nAccept all cookies" * (n % 3) + "\nShare on Réseau, please" * (n % 2)
        fields = {} if n % 13 == 0 else {"edu": n % 5 + 0.5}
        yield {
            "id": f"own-{n}",
            "url": f"https://{_HOSTS[n % 7]}/{n}",
            "text": text,
            "metadata": fields,
        }


def write_files(folder: Path):
    """Return the flags for `run`. The input is beside `folder`, which only the driver needs."""
    folder.mkdir()
    trust = "domain,rank\n" + "".join(f"{host},{rank}\n" for host, rank in TRUST.items())
    files = {"my_scores.py": FUNCTION, "letters.py": HELPER, "trust.csv": trust}
    for name, content in (files | {"settings.yaml": SETTINGS, "recipe.yaml": RECIPE}).items():
        (folder / name).write_text(content)
    source = folder.parent / "pages.jsonl"
    source.write_text("".join(json.dumps(page) + "\n" for page in pages()))
    return ["--input", source, "--config", folder / "settings.yaml"]


def expected_corpus():
    banner, kept = re.compile("(?i)accept (all )?cookies"), {}
    for page in pages():
        text, host = page["text"], page["url"].split("/")[2]
        if (
            sum(map(str.isupper, text)) / len(text) < 0.2
            and len(banner.findall(text)) < 2
            and TRUST.get(host, 0) >= 0.5
            and page["metadata"].get("edu", 0) >= 2
            and not host.endswith("shop.co.uk")
        ):
            lines = [line for line in text.split("\n") if not banner.search(line)]
            kept[page["url"]] = re.sub(r"(?a)Share on \w+", "[shared]", "\n".join(lines))
    assert 10 < len(kept) < 60
    return kept


def corpus_of(lake):
    return {row["url"]: row["text"] for row in lake.rows("corpus")}


# A page that is kept, with an edit.
KEPT = next(url for url, text in expected_corpus().items() if "[shared]" in text)
