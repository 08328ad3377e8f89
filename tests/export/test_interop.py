import json
import os
import subprocess
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download

from tests.export.hub_stand_in import TOKEN, serving
from tests.paths import ROOT, SAMPLE_WET

READERS_PYTHON = ROOT / ".venv-interop" / "bin" / "python"
GPT2 = "openai-community/gpt2"


@pytest.mark.interop
def test_third_party_readers_give_the_corpus_exactly(lake, tmp_path, monkeypatch):
    quoting = tmp_path / "quoting.jsonl"
    quoting.write_text(
        json.dumps({"text": "GPT-2 ends each text with <|endoftext|>, or so they say."})
    )
    lake.command("ingest", "--input", quoting)
    lake.command("run", "--input", SAMPLE_WET, "--recipe", "none")
    texts, out = sorted(row["text"] for row in lake.rows("corpus")), tmp_path / "out"
    monkeypatch.delenv("REDPAJAMA_SPARK_OFFLINE")
    tokenizer_file = hf_hub_download(GPT2, "tokenizer.json")

    for name, flags in {
        **{format: ["--format", format] for format in ("jsonl", "dolma", "redpajama-v2")},
        "zstd": ["--format", "jsonl", "--compression", "zstd"],
        **{
            format: ["--format", format, "--tokenizer", GPT2]
            for format in ("parquet", "megatron", "nanotron", "tfrecord")
        },
    }.items():
        lake.command("export", "--out", out / name, "--shard-size", "30KB", *flags)
    with serving() as hub, monkeypatch.context() as patch:
        patch.setenv("HF_ENDPOINT", hub.url)
        patch.setenv("HF_TOKEN", TOKEN)
        lake.command("export", "--out", "hf://datasets/me/corpus")
    for path, content in hub.files.items():
        (out / "hub" / path).parent.mkdir(parents=True, exist_ok=True)
        (out / "hub" / path).write_bytes(content)

    readers = Path(__file__).with_name("third_party_readers.py")
    command = [READERS_PYTHON, readers, out, tokenizer_file, "50256", "2"]
    subprocess.run(command, check=True, env=os.environ | {"HF_HUB_OFFLINE": "1"})

    found = json.loads((out / "found.json").read_text())
    assert len(found) == 11
    assert [reader for reader, read in found.items() if sorted(read) != texts] == []
