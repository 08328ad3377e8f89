from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SHARED_DATA = ROOT.parent / "shared" / "data"
SAMPLE = ROOT / "sample" / "crawl-data" / "CC-MAIN-2024-10"
SAMPLE_WARC = SAMPLE / "warc.paths.gz"
SAMPLE_WET = SAMPLE / "wet.paths.gz"
