"""The examples of docs/extending.md, applied to a copy of the source as a developer would."""

import csv
import re
import shutil
import subprocess
import sys

import pytest

from tests.paths import ROOT
from tests.processes import environment
from tests.released import pages
from tests.released.lakes import folder_lake

BLOCK = re.compile(r"```(python|diff)\n# (\S+)\n(.*?)```", re.DOTALL)
SUBTITLES = "WEBVTT\n\n00:01.000 --> 00:04.000\nThe café by the river sells a cookie for a coin.\n"
PROGRAM = """
import sys
from redpajama_spark import Lake

lake, recipe = Lake(sys.argv[1]), {"keep": {"not_ascii": "doc_bytes > doc_chars"}}
lake.run(input=sys.argv[2:], recipe=recipe, settings={"scores.words.cookies": "cookie"})
lake.export(out="out", format="csv")
"""


def extended_source(folder):
    for name in ("redpajama_spark", "conf"):
        # The copy keeps the files' times, so that compiled kernels stay valid.
        shutil.copytree(ROOT / name, folder / name)
    for kind, file, body in BLOCK.findall((ROOT / "docs" / "extending.md").read_text()):
        if kind == "diff":
            lines, body = body.splitlines(keepends=True), (folder / file).read_text()
            for context, added in zip(lines[::2], lines[1::2], strict=True):
                assert body.count(context[1:]) == 1, context
                body = body.replace(context[1:], context[1:] + added[1:])
        (folder / file).write_text(body)
    return folder


@pytest.mark.slow
def test_a_new_signal_score_and_two_formats_work_on_a_lake_of_the_first_release(tmp_path):
    lake, source = folder_lake(tmp_path), extended_source(tmp_path / "next")
    (tmp_path / "film.vtt").write_text(SUBTITLES)
    before = lake.rows("signals")

    inputs = lake.inputs / "more.warc.gz", tmp_path / "film.vtt"
    command = [sys.executable, "-c", PROGRAM, lake.path, *inputs]
    subprocess.run(command, env=environment(PYTHONPATH=source), cwd=source, check=True)

    texts = [row["text"] for row in lake.rows("documents")]
    signals = lake.rows("signals")
    assert SUBTITLES.splitlines()[-1] in texts
    assert [row.pop("doc_bytes") for row in signals] == [len(text.encode()) for text in texts]
    old_columns = [{name: row[name] for name in before[0]} for row in signals]
    assert all(row in old_columns for row in before)
    counts = [row["count_cookies"] for row in lake.rows("scores_count_cookies")]
    assert any(counts) and counts == [text.count("cookie") for text in texts]
    with (source / "out" / "train-00000.csv").open(newline="") as shard:
        exported = {row["url"]: row["text"] for row in csv.DictReader(shard)}
    assert pages.EDITED in exported
    assert set(exported.values()) == {text for text in texts if not text.isascii()}
