"""Create a peer's virtual environment, and run a script in it."""

import hashlib
import json
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.cpu import Usage, measure

CHECKOUT = Path(__file__).resolve().parents[2]
REQUIREMENTS = {
    "datatrove": (
        "datatrove==0.10.1 xxhash<4 spacy python-magic faust-cchardet trafilatura==1.11.* "
        "lxml-html-clean fasttext-numpy2-wheel warcio orjson regex nltk tldextract tokenizers "
        "ftfy fasteners pyahocorasick jieba sudachipy sudachidict_core kiwipiepy<0.22"
    ),
    "dolma": "dolma==1.2.1",
    "daft": "daft==0.7.26",
    "rensa": "rensa==0.5.0 numpy",
}
# Use one thread, so that idle thread pools take no CPU time, and forbid downloads and telemetry.
_QUIET = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "RAYON_NUM_THREADS": "1",
    "DO_NOT_TRACK": "1",
    "DAFT_ANALYTICS_ENABLED": "0",
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "AWS_EC2_METADATA_DISABLED": "true",
}


def python_of(peer: str) -> Path:
    """Return the interpreter of .venv-<peer>, installing the peer on first use."""
    folder = CHECKOUT / f".venv-{peer}"
    python = folder / "bin" / "python"
    stamp = folder / f"installed-{hashlib.sha256(REQUIREMENTS[peer].encode()).hexdigest()[:8]}"
    if not stamp.exists():
        print(f"Installing {peer} in {folder}", file=sys.stderr)
        if not python.exists():
            subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
        install = [sys.executable, "-m", "pip", "--python", python, "install", "--quiet"]
        subprocess.run([*install, *REQUIREMENTS[peer].split()], check=True)
        stamp.touch()
    return python


def run_in(peer: str, *arguments: str | Path) -> Usage:
    """Run inside_<peer>.py in the peer's environment."""
    script = Path(__file__).with_name(f"inside_{peer}.py")
    return measure([python_of(peer), script, *arguments], _QUIET)


@contextmanager
def as_jsonl(texts: Iterable[str]) -> Iterator[Path]:
    """Yield a temporary JSON Lines file of the texts, alone in its folder."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "texts.jsonl")
        rows = (json.dumps({"id": str(n), "text": text}) + "\n" for n, text in enumerate(texts))
        path.write_text("".join(rows))
        yield path
