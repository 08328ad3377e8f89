import pytest

from redpajama_spark.export.privacy import without_locations


def shown(tokenizer=None, **lineage):
    return without_locations({"lineage": lineage, "tokenizer": tokenizer})


@pytest.mark.parametrize(
    ("location", "left"),
    [
        ("/srv/team/adult.txt", "(folder 1)/adult.txt"),
        ("~/team/adult.txt", "(folder 1)/adult.txt"),
        ("../team/adult.txt", "(folder 1)/adult.txt"),
        ("file:/srv/team/adult.txt", "(folder 1)/adult.txt"),
        ("S3A://team/lists/adult.txt", "(folder 1)/adult.txt"),
        ("https://team.example/adult.txt?Signature=a/b#c", "(folder 1)/adult.txt"),
        ("https://user:password@team.example", "(folder 1)/"),
        ("s3://team", "(folder 1)/"),
    ],
)
def test_a_private_location_keeps_only_its_file_name(location, left):
    manifest = shown({"name": location}, settings={"lists": {"adult": [location]}})

    assert manifest["lineage"] == {"settings": {"lists": {"adult": [left]}}}
    assert manifest["tokenizer"] == {"name": left}


@pytest.mark.parametrize(
    "value",
    ["https://data.commoncrawl.org", "s3://commoncrawl/", "ccnet/{language}.sp.model", 0.7, None],
)
def test_public_addresses_and_other_settings_stay(value):
    assert shown(settings={"any": value})["lineage"] == {"settings": {"any": value}}


def test_two_models_of_one_name_keep_both_checksums():
    models = {"/a/model.bin": "1", "/b/model.bin": "2", "/a/other.bin": "3"}

    assert shown(models=models)["lineage"]["models"] == {
        "(folder 1)/model.bin": "1",
        "(folder 2)/model.bin": "2",
        "(folder 1)/other.bin": "3",
    }


def test_rules_and_tokens_that_look_like_locations_stay():
    recipe = {"edits": {"email": "https://example.org/masked"}}
    tokenizer = {"name": "openai-community/gpt2", "eos_token": "/end"}

    assert shown(tokenizer, recipe=recipe) == {
        "lineage": {"recipe": recipe},
        "tokenizer": tokenizer,
    }
