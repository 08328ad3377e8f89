import random
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from redpajama_spark import UsageError
from redpajama_spark.models.wordlists import WordLists
from redpajama_spark.recipes.load import load_recipe
from redpajama_spark.recipes.model import Recipe
from redpajama_spark.scores.patterns import span_scorer
from redpajama_spark.signals.measure import measure
from tests.recipes.support import outcomes, recipe_from

SHARE = {"pattern": r"Share on \w+", "replace": ""}


def edited(spark, folder, recipe, texts, language="en"):
    rows = pa.record_batch([texts], ["text"])
    columns = {
        "id": list(map(str, range(len(texts)))),
        "text": texts,
        "language": [language] * len(texts),
    }
    columns |= {
        "cluster_id": pa.nulls(len(texts), pa.string()),
        "date": pa.nulls(len(texts), pa.timestamp("us", "UTC")),
    }
    for batch in [
        measure(rows["text"], WordLists(), None),
        *(span_scorer(p)(rows, language) for p in recipe.patterns()),
    ]:
        columns |= dict(zip(batch.schema.names, batch.columns, strict=True))
    pq.write_table(pa.table(columns), folder / f"{language}.parquet")
    _, kept = outcomes(spark.read.parquet(str(folder / f"{language}.parquet")), recipe)
    return [kept[str(n)] for n in range(len(texts))]


def test_edits_that_overlap_leave_nothing_of_any_match(spark, tmp_path):
    patterns = {"A": "ab+", "B": "b+c", "C": "a.*?é", "D": "cc"}
    recipe = load_recipe({"edits": {n: {"pattern": p, "replace": n} for n, p in patterns.items()}})
    draw = random.Random(0)
    texts = ["".join(draw.choices("aabbccé \n", k=draw.randrange(1, 300))) for _ in range(200)]

    def plainly(text):
        spans = [
            (m.start(), -m.end(), n) for n, p in patterns.items() for m in re.finditer(p, text)
        ]
        pieces, reach = [], 0
        for start, end, name in sorted(spans):
            if -end > reach:
                pieces, reach = [*pieces, text[reach:start], name], -end
        return "".join(pieces) + text[reach:]

    assert edited(spark, tmp_path, recipe, texts) == list(map(plainly, texts))


def test_a_pattern_works_with_masks_and_cut_lines(spark, tmp_path):
    contact = {"pattern": r"Contact \w+", "replace": "[it's ${gone}] "}
    recipe = load_recipe(
        {"keep_lines": {"long": "line_chars > 12"}, "edits": {"mask_emails": True, "c": contact}}
    )

    found = edited(spark, tmp_path, recipe, ["Contact ann\nContact ann@example.org today"])

    assert found == ["[it's ${gone}] <EMAIL> today"]


def test_an_inherited_pattern_can_get_another_replacement_or_be_turned_off(tmp_path):
    recipe_from(tmp_path, f"edits: {{share: {{pattern: '{SHARE['pattern']}'}}}}", "base")
    child = "extends: base.yaml\nedits: {share: X}\n"
    child += "languages: {de: {edits: {share: null}}, fr: {edits: {share: Y}}}"

    recipe = Recipe.model_validate_json(recipe_from(tmp_path, child).model_dump_json())

    [edit] = recipe.rules("edits")
    assert (edit.pattern, *map(edit.sql_for, ("en", "de", "fr"))) == (
        SHARE["pattern"],
        "X",
        None,
        "Y",
    )
    assert not recipe_from(tmp_path, "extends: base.yaml\nedits: []").patterns()


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ({"edits": {"a": {"pattern": "(?<=a)b"}}}, "no look-around"),
        ({"edits": {"a": {"pattern": "(a)", "replace": r"\1"}}}, "plain text"),
        ({"edits": {"a": {"pattern": "a", "with": "b"}}}, "`pattern` and `replace`"),
        ({"edits": {"a": {"replace": "b"}}}, "`pattern` and `replace`"),
        ({"edits": {"mask_emails": SHARE}}, "a name of its own"),
        ({"edits": {"a": "Share on"}}, "For your own, write"),
        (
            {"edits": {"a": SHARE}, "languages": {"de": {"edits": {"a": {"pattern": "x"}}}}},
            "another pattern",
        ),
        ({"keep": {"a": "NOT line_matches_x"}}, "Move the rule to keep_lines"),
        ({"scores": {}}, "--config"),
    ],
)
def test_a_faulty_edit_or_use_of_a_pattern_is_refused(recipe, message):
    with pytest.raises(UsageError, match=message):
        load_recipe(recipe)
