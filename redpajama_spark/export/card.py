"""A dataset card, made from an export's manifest alone."""

import json
from typing import Any

import yaml

from redpajama_spark.export.ledger import Manifest, files_of


def dataset_card(manifest: Manifest, repository: str) -> str:
    splits_of: dict[str, set[str]] = {}
    for shard in manifest["shards"]:
        if shard["files"]:
            splits_of.setdefault(shard["name"].split("/")[1], set()).add(shard["split"])
    languages = sorted(splits_of)
    configs = [
        _config("default", "*", set().union(*splits_of.values())) | {"default": True},
        *(_config(language, language, splits_of[language]) for language in languages),
    ]
    front = {
        # The Hub takes ISO 639 codes only.
        "language": sorted(
            {code for name in languages if (code := name.partition("_")[0]) != "und"}
        ),
        "task_categories": ["text-generation"],
        "tags": ["redpajama-spark"],
        "configs": configs,
    }
    rows = [
        f"| {language} | {split} | {counts['documents']:,} | {counts['text_bytes']:,} |"
        for split, totals in manifest["splits"].items()
        for language, counts in totals["languages"].items()
    ]
    made_with = {name: manifest[name] for name in ("options", "tokenizer", "lineage")}
    return f"""---
{yaml.safe_dump(front, sort_keys=False)}---

# {repository}

{manifest["documents"]:,} documents in {len(files_of(manifest)):,} Parquet files, filtered and
deduplicated with redpajama-spark. The texts remain their publishers' copyright.

```python
from datasets import load_dataset

dataset = load_dataset("{repository}", "{languages[0]}", split="train", streaming=True)
```

| Language | Split | Documents | Bytes of text |
|---|---|--:|--:|
{chr(10).join(rows)}

## How it was made

`manifest.json` has the checksum of every file.

```json
{json.dumps(made_with, indent=1, ensure_ascii=False)}
```
"""


def _config(name: str, folder: str, splits: set[str]) -> dict[str, Any]:
    files = [{"split": s, "path": f"data/{folder}/*/{s}-*.parquet"} for s in sorted(splits)]
    return {"config_name": name, "data_files": files}
