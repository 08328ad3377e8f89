"""What each rule does on its own: how many fail it, a histogram, and borderline examples.

One query covers every rule. It gives narrow bins on a log scale, which suit any range of values.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from redpajama_spark.recipes import translate
from redpajama_spark.recipes.model import Recipe, Rule
from redpajama_spark.report.histogram import Bin, histogram

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame, Row

    from redpajama_spark.recipes.inspection import Comparison

_CHARTS_PER_RULE = 3
_EXAMPLES = 2
# Values within 0.5% of each other share a bin.
_BIN = "struct(signum(value) AS sign, floor(ln(abs(value)) * 200) AS size)"
# Among equal values a hash picks the examples, which would otherwise all be of one file.
_EXAMPLE = "struct(value, xxhash64(id, rule, line) AS tiebreak, id, line)"


@dataclass(frozen=True)
class _Variant:
    """A rule as it applies to some languages. Rare variants are merged, with no condition."""

    languages: list[str]
    condition: str | None = None
    comparison: "Comparison | None" = None


def rule_effects(
    recipe: Recipe, signals: "DataFrame", languages: Mapping[str, int]
) -> list[dict[str, Any]]:
    """Describe each rule. Line rules count lines that are not blank, and others documents."""
    variants = {rule.name: _variants(recipe, rule, languages) for rule in recipe.rules()}
    rules = [rule for rule in recipe.rules() if variants[rule.name]]
    groups: dict[tuple[int, int], list[Row]] = defaultdict(list)
    for row in _binned(recipe, rules, variants, signals).collect() if rules else []:
        groups[row.rule, row.variant].append(row)
    effects = []
    for number, rule in enumerate(rules):
        forms = [(form, groups[number, place]) for place, form in enumerate(variants[rule.name])]
        rows = [row for _, its_rows in forms for row in its_rows]
        effects.append(
            {
                "name": rule.name,
                "part": rule.part,
                "checked": sum(row.total for row in rows),
                "failed": sum(row.total for row in rows if not row.passes),
                "failed_only": sum(row.sole for row in rows if not row.passes),
                "variants": [
                    _described(form, rows) | {"is_partial": len(form.languages) < len(languages)}
                    for form, rows in forms
                    if form.condition
                ],
            }
        )
    return effects


def _variants(recipe: Recipe, rule: Rule, languages: Mapping[str, int]) -> list[_Variant]:
    from redpajama_spark.recipes.inspection import comparison, effective_sql

    speakers: dict[str, list[str]] = defaultdict(list)
    for language in languages:
        if condition := effective_sql(recipe, rule, language):
            speakers[condition].append(language)
    forms = sorted(speakers.items(), key=lambda form: -sum(languages[code] for code in form[1]))
    variants = [
        _Variant(codes, condition, comparison(recipe, rule, codes[0]))
        for condition, codes in forms[:_CHARTS_PER_RULE]
    ]
    rest = [code for _, codes in forms[_CHARTS_PER_RULE:] for code in codes]
    return [*variants, _Variant(rest)] if rest else variants


def _binned(
    recipe: Recipe,
    rules: Sequence[Rule],
    variants: Mapping[str, Sequence[_Variant]],
    signals: "DataFrame",
) -> "DataFrame":
    from pyspark.sql import functions as F

    columns = (
        column.alias(f"{kind}{number}")
        for number, rule in enumerate(rules)
        for kind, column in _measurements(recipe, rule, variants[rule.name])
    )
    on_lines = [n for n, rule in enumerate(rules) if rule.part == "keep_lines"]
    on_documents = [n for n in range(len(rules)) if n not in on_lines]
    marks = translate.line_marks(recipe)
    has_lines = F.expr(translate.has_lines_left(recipe, marks) if on_lines else "true")
    measured = signals.select("id", "line_chars", has_lines.alias("has_lines"), *columns)
    failures = " + ".join(["int(NOT has_lines)", *(f"int(NOT passes{n})" for n in on_documents)])
    checks = [f"array({', '.join(_check(n, '', '_failures') for n in on_documents)})"]
    if on_lines:
        line_failures = " + ".join(f"int(NOT passes{n}[_line])" for n in on_lines)
        of_line = ", ".join(_check(n, "[_line]", line_failures) for n in on_lines)
        of_lines = translate.for_each_line(f"if(_chars > 0, array({of_line}), array())")
        checks.append(f"coalesce(flatten({of_lines}), array())")
    return (
        measured.selectExpr("*", f"{failures} AS _failures")
        # The outer form keeps Spark from evaluating it all twice, once as a filter.
        .selectExpr("id", f"inline_outer(concat({', '.join(checks)}))")
        .where("variant IS NOT NULL")
        .withColumn("value", F.expr("if(abs(value) < double('inf'), value, NULL)"))
        .groupBy("rule", "variant", "passes", F.expr(_BIN).alias("bin"))
        .agg(
            F.expr("count(*) AS total"),
            F.expr("count_if(failures = 1) AS sole"),
            F.expr(f"min({_EXAMPLE}) AS least"),
            F.expr(f"max({_EXAMPLE}) AS greatest"),
        )
    )


def _measurements(
    recipe: Recipe, rule: Rule, variants: Sequence[_Variant]
) -> Iterator[tuple[str, "Column"]]:
    from pyspark.sql import functions as F

    from redpajama_spark.recipes.inspection import measurement, verdict

    kind = "array<double>" if rule.part == "keep_lines" else "double"
    places, values = [F.lit(None).cast("int")], [F.lit(None).cast(kind)]
    for place, variant in enumerate(variants):
        applies = F.col("language").isin(*variant.languages)
        places.append(F.when(applies, place))
        if variant.comparison:
            value = measurement(recipe, rule, f"CAST(({variant.comparison.value}) AS DOUBLE)")
            values.append(F.when(applies, value))
    yield "variant", F.coalesce(*places)
    yield "value", F.coalesce(*values)
    yield "passes", verdict(recipe, rule)


def _check(number: int, index: str, failures: str) -> str:
    line = "_line + 1" if index else "CAST(NULL AS INT)"
    return (
        f"struct({number} AS rule, variant{number} AS variant, {line} AS line, "
        f"value{number}{index} AS value, passes{number}{index} AS passes, {failures} AS failures)"
    )


def _described(variant: _Variant, rows: Sequence["Row"]) -> dict[str, Any]:
    thresholds = (
        [number for _, number in variant.comparison.thresholds] if variant.comparison else []
    )
    bins = [Bin(r.least.value, r.passes, r.total) for r in rows if r.least.value is not None]
    return {
        "languages": variant.languages,
        "condition": variant.condition,
        "checked": sum(row.total for row in rows),
        "failed": sum(row.total for row in rows if not row.passes),
        "unmeasured": sum(row.total for row in rows if thresholds and row.least.value is None),
        "histogram": histogram(bins, thresholds) if bins else None,
        "passing": _closest([row for row in rows if row.passes], thresholds),
        "failing": _closest([row for row in rows if not row.passes], thresholds),
    }


def _closest(rows: Sequence["Row"], thresholds: Sequence[float]) -> list[dict[str, Any]]:
    """Return the examples nearest to the thresholds, taking one from each threshold in turn."""
    candidates = {end for row in rows for end in (row.least, row.greatest)}
    near: dict[float, list[tuple[float, int, Row]]] = defaultdict(list)
    for one in candidates:
        gaps = [(abs(one.value - t), t) for t in thresholds if one.value is not None]
        gap, threshold = min(gaps, default=(0.0, float("inf")))
        near[threshold].append((gap, one.tiebreak, one))
    queues = [sorted(near[threshold]) for threshold in sorted(near)]
    in_turn = (
        queue[turn][-1] for turn in range(_EXAMPLES) for queue in queues if turn < len(queue)
    )
    return [{"id": e.id, "line": e.line, "value": e.value} for e in in_turn][:_EXAMPLES]
