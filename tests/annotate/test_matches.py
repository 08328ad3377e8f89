"""A list, an evaluation set, a rule or an edit that matches nothing is reported."""

import pytest

from redpajama_spark.api.results.funnel import render_funnel

pytestmark = pytest.mark.slow

RECIPE = """
keep:
  long: doc_words >= 100
  never: doc_words >= 0
keep_lines:
  short_line: line_words <= 60
  no_line: line_words >= 0
keep_after:
  never_after: kept_words >= 0
edits: [mask_emails, mask_ips]
"""


def listing(folder, name, content):
    (folder / f"{name}.txt").write_text(content)
    return "--set", f"lists.{name}={folder / name}.txt"


def test_annotate_shows_every_list_and_names_those_that_match_nothing(built_lake, tmp_path):
    (tmp_path / "quiz.txt").write_text("no page of the sample has these nine words in it")
    built_lake.command("run", *listing(tmp_path, "old", "coast.example.org"))
    flags = [
        *listing(tmp_path, "tides", "https://coast.example.org/guides/tides,spam"),
        *listing(tmp_path, "absent", "nowhere.test"),
        *("--set", f"decontaminate.sets.quiz={tmp_path / 'quiz.txt'}"),
    ]

    shown = built_lake.command("annotate", *flags)

    hits = built_lake.command("status", "--json").json["hits"]
    assert hits["listed_old"] >= hits["listed_tides"] > 0
    assert hits["listed_absent"] == hits["overlap_quiz"] == 0
    assert all(name in shown.stdout for name in hits)
    assert shown.stdout.count("matches nothing") == shown.stderr.count("matches no document") == 2


def test_a_list_is_counted_before_any_build(lake, tmp_path):
    (tmp_path / "a.jsonl").write_text('{"url": "https://a.test/", "text": "Hello there"}')
    lake.command("ingest", "--input", tmp_path / "a.jsonl")

    result = lake.command("annotate", *listing(tmp_path, "mine", "a.test"), "--json").json

    assert result["hits"] == {"listed_mine": 1}


def test_a_build_names_the_rules_and_edits_that_had_no_effect(built_lake, tmp_path):
    (tmp_path / "mine.yaml").write_text(RECIPE)
    preset = built_lake.command("status", "--json").json

    result = built_lake.command("build", "--recipe", tmp_path / "mine.yaml", "--json").json

    assert result["unmatched_rules"] == ["never", "no_line", "never_after", "mask_ips"]
    assert "nothing: never, no_line, never_after, mask_ips" in "\n".join(render_funnel(result))
    assert sum("nothing" in line for line in render_funnel(preset)) == 1
