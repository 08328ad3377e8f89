"""Read exports with the libraries that trainers use, and print the texts that each one gives.

This runs in the environment of `make test-interop`, which does not have this project in it.
"""

import json
import sys
from pathlib import Path

import datasets
import torch
from datatrove.pipeline.readers import JsonlReader
from datatrove.utils.dataset import DatatroveFolderDataset
from tfrecord.reader import tfrecord_loader
from tokenizers import Tokenizer

# megatron-core decorates its GPU kernels with this on import, and new releases of torch lack it.
torch.jit.script = getattr(torch.jit, "script", lambda function: function)


def read_all(root, tokenizer_name, eos_id, token_size):
    from megatron.core.datasets.indexed_dataset import IndexedDataset

    tokenizer = Tokenizer.from_file(tokenizer_name).compile()

    def decoded(documents):
        documents = [[int(id) for id in ids] for ids in documents]
        assert all(ids.index(eos_id) == len(ids) - 1 for ids in documents)
        return [tokenizer.decode(ids[:-1], skip_special_tokens=False) for ids in documents]

    def loaded(folder, *config, **options):
        cache = str(root / "cache")
        return datasets.load_dataset(
            str(root / folder), *config, split="train", cache_dir=cache, **options
        )

    def nanotron():
        for path in sorted((root / "nanotron/train").glob("*.ds")):
            # One window as long as the file, since the loader drops what fills none.
            length = path.stat().st_size // token_size - 1
            windows = DatatroveFolderDataset(
                str(path.parent),
                length,
                f"*{path.name}",
                token_size=token_size,
                return_positions=True,
            )
            ids, places = (windows[0][name].tolist() for name in ("input_ids", "positions"))
            starts = [n for n, place in enumerate(places) if place == 0]
            yield from (ids[a:b] for a, b in zip(starts, [*starts[1:], None], strict=True))

    indexed = [IndexedDataset(str(p.with_suffix(""))) for p in sorted(root.glob("megatron/*.idx"))]
    records = [r for p in root.glob("tfrecord/*.tfrecord") for r in tfrecord_loader(str(p), None)]
    published = loaded("redpajama-v2/documents", data_files="*/*/*.json.gz")
    return {
        "jsonl": list(loaded("jsonl")["text"]),
        "jsonl with zstd": list(loaded("zstd")["text"]),
        "parquet": list(loaded("parquet")["text"]),
        "parquet's input_ids": decoded(loaded("parquet")["input_ids"]),
        "dolma": [document.text for document in JsonlReader(str(root / "dolma/documents"))()],
        "redpajama-v2": list(published["raw_content"]),
        "megatron": decoded(shard[n] for shard in indexed for n in range(len(shard))),
        "nanotron": decoded(nanotron()),
        "tfrecord": decoded(record["input_ids"] for record in records),
        "hub": list(loaded("hub")["text"]),
        "hub by language": [
            text
            for config in datasets.get_dataset_config_names(str(root / "hub"))
            if config != "default"
            for text in loaded("hub", config)["text"]
        ],
    }


if __name__ == "__main__":
    root, tokenizer_name, eos_id, token_size = sys.argv[1:]
    found = read_all(Path(root), tokenizer_name, int(eos_id), int(token_size))
    (Path(root) / "found.json").write_text(json.dumps(found))
