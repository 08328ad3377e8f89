import json
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def edge_rows():
    content = (Path(__file__).parents[1] / "signals" / "edge-cases.jsonl").read_text()
    return [json.loads(line) for line in content.splitlines()]
