"""The interface of the first release may grow, but nothing in it may go or change."""

import runpy
import signal
import subprocess
import sys
import time

import pytest

from redpajama_spark.cli import main
from redpajama_spark.cli.app import run_command
from redpajama_spark.config.settings import Settings
from redpajama_spark.testing import TemporaryLake, write_wet
from redpajama_spark.testing.servers import Fault, FaultyServer
from tests.paths import ROOT, SAMPLE_WARC
from tests.released import interface
from tests.released.recorded import assert_kept, changes, recorded

RELEASED = recorded("interface")


def test_an_addition_passes_and_a_removal_or_a_change_is_named():
    released = {"run": {"required": ["--lake"], "--limit": "integer", "--seed": "integer"}}

    assert changes(released, {"run": released["run"] | {"--new": "text"}, "sql": {}}) == []
    assert changes(released, {"run": {"required": ["--lake", "--new"], "--limit": "text"}}) == [
        "run > required: was ['--lake'], and is ['--lake', '--new']",
        "run > --limit: was 'integer', and is 'text'",
        "run > --seed: is gone",
    ]


def test_every_command_keeps_its_flags():
    assert_kept(RELEASED["commands"], interface.flags())


def test_retry_takes_damaged_in_any_case(tmp_path):
    lake = TemporaryLake(tmp_path / "lake")
    lake.command("ingest", "--input", SAMPLE_WARC, "--retry", "Damaged", "--dry-run")


def test_every_export_format_is_still_offered(tmp_path):
    lake = TemporaryLake(tmp_path / "lake")
    refusal = lake.command("export", "--format", "?", "--out", tmp_path / "out", expect=2).stderr

    offered = refusal.replace(",", " ").replace(".", " ").split()
    assert [name for name in RELEASED["export formats"] if name not in offered] == []


def test_every_setting_keeps_its_default():
    assert_kept(RELEASED["settings"], interface.settings())


def test_every_setting_takes_the_choices_that_it_took():
    for name, choices in RELEASED["setting choices"].items():
        section, key = name.split(".")
        for choice in choices:
            settings = Settings.model_validate({section: {key: choice}})
            assert interface.at_key(settings.model_dump(), name) == choice


def test_a_named_score_keeps_its_keys_and_their_defaults():
    entry = {"model": "a.bin", "languages": ["en"], "optional": True}
    given = {
        "classifiers": {"whole": entry | {"label": "good"}, "bare": "a.bin"},
        "dsir": {"other": entry},
    }

    scores = Settings.model_validate({"scores": given}).model_dump(mode="json")["scores"]

    given["classifiers"]["bare"] = entry | {"languages": [], "optional": False, "label": None}
    assert_kept(given, scores)


def test_every_preset_says_what_it_said():
    # This one has gained languages. test_newer_recipes.py holds it to its results in the others.
    kept = {path: said for path, said in RELEASED["presets"].items() if "fineweb-2" not in path}

    assert_kept(kept, interface.presets())


def test_every_public_function_class_and_fixture_keeps_its_parameters():
    assert_kept(RELEASED["python"], interface.python_names(RELEASED["python"]))


def test_the_package_keeps_its_name_its_command_and_its_extras():
    assert_kept(RELEASED["packaging"], interface.packaging())


@pytest.mark.parametrize("name", RELEASED["jobs"])
def test_a_job_script_passes_its_arguments_to_its_command(name, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [f"{name}.py", "--help"])

    runpy.run_path(str(ROOT / "jobs" / f"{name}.py"), run_name="__main__")

    assert capsys.readouterr().out.startswith(f"Usage: redpajama-spark {name} ")


def test_main_returns_on_success_and_exits_on_failure(tmp_path):
    assert main(["models", "--dry-run"]) is None
    with pytest.raises(SystemExit) as stopped:
        main(["status", "--lake", str(tmp_path / "absent")])
    assert stopped.value.code == 2


@pytest.mark.parametrize(
    "wrong",
    [
        ("--no-such-flag",),
        ("--limit", "0"),
        ("--set", "no.such=setting"),
        ("--recipe", "no-such-recipe"),
        ("--input", "no-such-file.warc.gz"),
    ],
    ids=" ".join,
)
def test_a_wrong_flag_setting_recipe_or_input_gives_exit_code_2(wrong, tmp_path):
    lake = tmp_path / "lake"
    assert run_command(["run", "--input", str(SAMPLE_WARC), "--lake", str(lake), *wrong]) == 2
    assert not lake.exists()


def test_a_failure_gives_exit_code_1(tmp_path):
    assert run_command(["models", str(tmp_path / "absent.bin")]) == 1


@pytest.mark.parametrize(
    ("number", "code"),
    [(signal.SIGINT, 130), pytest.param(signal.SIGTERM, 143, marks=pytest.mark.slow)],
)
def test_a_signal_gives_its_exit_code(number, code, tmp_path):
    write_wet(tmp_path / "a.warc.wet.gz", {"https://example.org/": "Text."})
    command = [sys.executable, "-m", "redpajama_spark", "ingest", "--lake", tmp_path / "lake"]
    # The stall holds the command at its first look at the input, before Spark starts.
    with FaultyServer(tmp_path) as server:
        server.plan(".gz", Fault(stall=300))
        process = subprocess.Popen([*command, "--input", f"{server.url}/a.warc.wet.gz"])
        while not server.requests and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(number)

    assert process.wait() == code
