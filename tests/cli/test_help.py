import re
from importlib import metadata

import pytest

from redpajama_spark.cli.app import run_command
from tests.released.interface import commands


@pytest.fixture
def help_of(capsys):
    def show(command):
        assert run_command([*command.split(), "--help"]) == 0
        return " ".join(capsys.readouterr().out.split())

    return show


def test_version_prints_the_version(capsys):
    assert run_command(["--version"]) == 0
    assert capsys.readouterr().out == f"redpajama-spark {metadata.version('redpajama-spark')}\n"


def test_version_after_release_still_means_a_version_of_the_corpus(tmp_path, capsys):
    assert run_command(["release", "v1", "--version", "3", "--lake", str(tmp_path / "no")]) == 2
    assert "There is no lake" in capsys.readouterr().err


@pytest.mark.parametrize("command", commands())
def test_help_shows_no_python_type(help_of, command):
    assert not re.search(r"<\w+.*?>|list\[", help_of(command))


@pytest.mark.parametrize(
    "command", sorted(commands().keys() - {"run", "ingest", "import", "doctor", "estimate"})
)
def test_a_command_that_reads_no_input_does_not_speak_of_filling_a_snapshot(help_of, command):
    assert not re.search(r"--snapshot NAME [^.]*(ingest|into)", help_of(command))


def test_help_describes_arguments_and_says_which_flags_may_repeat(help_of):
    assert "ID_OR_URL: An id, an imported id, or a URL." in help_of("explain")
    assert "crawl id. May repeat." in help_of("run")


def test_the_list_of_commands_cuts_no_description_short(help_of):
    assert "..." not in help_of("").partition("Commands:")[2]
