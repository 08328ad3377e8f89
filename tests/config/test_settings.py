import pytest

from redpajama_spark.config.files import CONF, preset_names, read_mapping
from redpajama_spark.config.loading import read_overrides, remembered_form, setting_names
from redpajama_spark.config.settings import Settings
from redpajama_spark.errors import UsageError

CLEAN = "dedup:\n  threshold: 0.8\n  scope: all\ningest:\n  languages: [no, de]\n"


def settings(*assignments, config=None, remembered=None):
    return read_overrides(config and str(config), assignments).over(remembered or {})


def test_the_default_file_lists_every_setting_with_its_default():
    listed = read_mapping(str(CONF / "default.yaml"))

    assert listed == Settings().model_dump(mode="json")
    assert settings(config="default") == Settings()


@pytest.mark.parametrize("preset", preset_names(CONF))
def test_a_preset_survives_being_remembered(preset):
    chosen = settings(config=preset.upper())

    assert settings(remembered=remembered_form(chosen)) == chosen


@pytest.mark.parametrize(
    ("assignment", "nearest"),
    [
        ("dedup.treshold=0.8", "dedup.threshold"),
        ("dedupe.threshold=0.8", "dedup.threshold"),
        ("threshold=0.8", "dedup.threshold"),
        ("ingest.language=fr", "ingest.languages"),
    ],
)
def test_an_unknown_key_is_named_with_the_nearest_valid_one(assignment, nearest):
    with pytest.raises(UsageError, match=f"--set: there is no setting .* Did you mean '{nearest}'"):
        settings(assignment)
    assert nearest in setting_names()


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("dedup.threshold=2", "dedup.threshold cannot be 2"),
        ("dedup.scope=everything", "'snapshot' or 'all'"),
        ("dedup=0.8", "group of settings"),
        ("dedup.threshold", "key=value"),
        ("ingest.languages=[fr", "Correct the YAML"),
        ("spark.memory=lots", "spark.memory cannot be 'lots'"),
    ],
)
def test_a_bad_value_is_refused_by_name(assignment, message):
    with pytest.raises(UsageError, match=message):
        settings(assignment)


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbf" + CLEAN.replace("\n", "\r\n\r\n").encode(),
        CLEAN.encode("utf-16"),
        CLEAN.replace("  ", "\xa0\xa0").replace(": ", ":\xa0").encode(),
        ("# Größe\n" + CLEAN).encode("cp1252"),
        b"Dedup:\n  Threshold: 0.8\n  Scope: ALL\ningest.languages: no, de\nscores:\n",
    ],
)
def test_a_file_as_people_save_it_equals_a_clean_one(tmp_path, saved):
    (tmp_path / "clean.yaml").write_text(CLEAN)
    (tmp_path / "saved.yaml").write_bytes(saved)

    assert settings(config=tmp_path / "saved.yaml") == settings(config=tmp_path / "clean.yaml")
    assert settings(config=tmp_path / "saved.yaml").ingest.languages == ("no", "de")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("dedup:\n  scope: all\ndedup:\n  verify: false\n", "line 3: 'dedup' is given twice"),
        ("dedup:\n\tscope: all\n", "line 2.*Indent with spaces"),
        ("- a list\n", "key: value"),
        ("dedup:\n  scop: all\n", "Did you mean 'dedup.scope'"),
        ("extends: mine.yaml\n", "extends itself"),
        ("#" * (2 << 20), "over 1 MiB"),
    ],
    ids=["repeated", "tab", "list", "misspelt", "circular", "huge"],
)
def test_a_bad_file_is_refused_with_its_name(tmp_path, content, message):
    (tmp_path / "mine.yaml").write_text(content)

    with pytest.raises(UsageError, match=f"mine.yaml.*{message}"):
        settings(config=tmp_path / "mine.yaml")


def test_set_adds_to_what_the_lake_remembers_and_config_replaces_it(tmp_path):
    remembered = remembered_form(settings("dedup.scope=all", "recipe=gopher", "spark.cores=1"))
    (tmp_path / "mine.yaml").write_text("dedup.by_url: true\n")

    added = settings("dedup.by_url=true", remembered=remembered)
    replaced = settings(config=tmp_path / "mine.yaml", remembered=remembered)

    assert (added.dedup.scope, added.dedup.by_url, added.spark.cores) == ("all", True, None)
    assert (replaced.dedup.scope, replaced.recipe) == ("snapshot", "gopher")


def test_null_brings_back_the_default():
    remembered = remembered_form(settings("dedup.scope=all", "lists.adult=a.txt"))

    assert settings("dedup.scope=null", "lists.adult=null", remembered=remembered) == Settings()


def test_spark_properties_keep_their_dots_and_capitals():
    chosen = settings("spark.conf.spark.driver.extraJavaOptions=-XX:A=1")

    assert chosen.spark.conf == {"spark.driver.extraJavaOptions": "-XX:A=1"}


def test_a_file_finds_its_parent_and_its_recipe_beside_itself(tmp_path):
    (tmp_path / "base.yaml").write_text("dedup: {scope: all}\nrecipe: rules.yaml\n")
    (tmp_path / "rules.yaml").write_text("extends: none\n")
    (tmp_path / "mine.yaml").write_text("extends: base.yaml\ndedup: {by_url: true}\n")

    chosen = settings(config=tmp_path / "mine.yaml")

    assert (chosen.dedup.scope, chosen.dedup.by_url) == ("all", True)
    assert chosen.recipe == str(tmp_path / "rules.yaml")
