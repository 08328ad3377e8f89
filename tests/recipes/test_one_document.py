"""`explain` evaluates rules in Python. Whatever it does not refuse must be what Spark gives."""

import random

import pytest

from redpajama_spark.config.files import preset_names
from redpajama_spark.recipes.columns import with_recipe_columns
from redpajama_spark.recipes.decide import recipe_semantics
from redpajama_spark.recipes.inspection import verdict
from redpajama_spark.recipes.load import PRESETS, load_recipe
from redpajama_spark.recipes.one_document import Document, Unsupported
from tests.pipeline.helpers import prose
from tests.recipes.support import preset, signals_of

DOCUMENTS = {
    "prose": {"text": prose(0) + "\n\nMenu\nMenu\n" + prose(1), "url": "https://A.test/x_1%"},
    "short": {"text": "Hi", "dclm_score": None, "language": "de", "url": "http://b.test/[1]*"},
    "marks": {"text": "...\n{ javascript }\n", "dclm_score": 0.1, "language_score": 0.65},
    "empty": {"text": ""},
}
NUMBERS = ["doc_words", "doc_lines", "dclm_score", "doc_mean_word_length", "0", "2", "0.1", "1e-1"]
NUMBERS += [
    "NULL",
    "size(line_chars)",
    "line_mean(line_chars <= 30)",
    "line_max(line_words)",
    "line_sum(line_index)",
]
ON_TEXT = [
    "url LIKE '%a.test%'",
    "url NOT LIKE '%/__1%'",
    "url ILIKE 'HTTPS://a%'",
    "url LIKE '%[1]*'",
    "language IN ('en', NULL)",
    "language NOT IN ('de', 'fr')",
    "startswith(lower(url), 'https://a')",
    "endswith(upper(url), '*')",
    "contains(url, '_')",
    "length(url) > 18",
    "url IS NOT NULL",
    "url < 'https'",
    "language_score >= CASE language WHEN 'de' THEN 1 WHEN NULL THEN 2 ELSE 0.65 END",
]


def number(draw, depth):
    if not depth:
        return draw.choice(NUMBERS)
    a, b = number(draw, depth - 1), number(draw, draw.randrange(depth))
    forms = [f"({a} {sign} {b})" for sign in "+-*/"] + [f"(-{a})", f"abs({a})"]
    forms += [f"{name}({a}, {b})" for name in ("coalesce", "greatest", "least")]
    return draw.choice([*forms, f"if({a} > 1, {a}, {b})", f"CASE WHEN {b} < 1 THEN {a} END"])


def condition(draw, depth):
    if depth:
        a, b = condition(draw, depth - 1), condition(draw, 0)
        return draw.choice([f"({a} AND {b})", f"({a} OR {b})", f"(NOT {a})"])
    a, b = number(draw, draw.randrange(3)), number(draw, draw.randrange(2))
    forms = [f"{a} {sign} {b}" for sign in ("<", ">=", "=", "!=")]
    return draw.choice([*forms, f"{a} NOT BETWEEN 0 AND {b}", f"{a} IS NULL", draw.choice(ON_TEXT)])


@pytest.fixture(scope="module")
def signals(spark, tmp_path_factory):
    return signals_of(spark, tmp_path_factory.mktemp("signals"), DOCUMENTS)


def compare(signals, recipe):
    """Return the share of verdicts that Python gives."""
    rules, given = recipe.rules(), 0
    with recipe_semantics(signals.sparkSession):
        rows = (
            with_recipe_columns(signals, recipe)
            .select(
                *signals.columns, *(verdict(recipe, r).alias(f"_{n}") for n, r in enumerate(rules))
            )
            .collect()
        )
    for row in rows:
        for n, rule in enumerate(rules):
            try:
                assert Document(recipe, row.asDict()).verdict(rule) == row[f"_{n}"], (row.id, rule)
            except Unsupported:
                continue
            given += 1
    return given / (len(rows) * len(rules))


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.full) for n in range(1, 20))]
)
def test_random_rules_get_sparks_verdict(signals, seed):
    draw = random.Random(seed)
    rules = [*ON_TEXT, *(condition(draw, draw.randrange(2)) for _ in range(60))]

    assert compare(signals, load_recipe({"keep": {f"r{n}": r for n, r in enumerate(rules)}})) > 0.9


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(set(preset_names(PRESETS)) - {"none"}))
def test_no_preset_needs_spark(signals, name):
    assert compare(signals, preset(name)) == 1


@pytest.mark.parametrize(
    "rule",
    [
        "url = 1",
        "url RLIKE 'a'",
        "doc_words * 2000000000 > 0",
        "1.0 / 3 > 0",
        "xxhash64(url) > 0",
        r"url LIKE '\\_'",
    ],
)
def test_what_could_differ_is_left_to_spark(rule):
    recipe = load_recipe({"keep": {"mine": rule}})

    with pytest.raises(Unsupported):
        Document(recipe, {"language": "en", "url": "1", "doc_words": 5}).verdict(recipe.rules()[0])
