"""From the recipe language to plain Spark SQL.

Rules on lines produce an array, `marks`, with each line's index, or -1 if the line is cut.
"""

from collections.abc import Callable, Mapping

from redpajama_spark.config.language_codes import spellings
from redpajama_spark.errors import UsageError
from redpajama_spark.recipes import sql
from redpajama_spark.recipes.model import Recipe, Rule, call_key, expand, with_bin_columns
from redpajama_spark.recipes.vocabulary import (
    EDITS,
    LINE_FUNCTIONS,
    LINE_INDEX,
    PERCENTILE,
    is_line_array,
)
from redpajama_spark.scores.patterns import spans_column

_NO_TEXT = "CAST(NULL AS STRING)"
NO_SPLICES = "CAST(NULL AS ARRAY<STRUCT<start: INT, `end`: INT, text: STRING>>)"


def for_each_line(value: str) -> str:
    return f"transform(line_chars, (_chars, _line) -> {value})"


_ALL_LINES = for_each_line("_line")


def plain_sql(recipe: Recipe, expression: str, part: str, marks: str = _ALL_LINES) -> str:
    """Translate one expression of `part`. For `keep_lines` the result is about line `_line`."""
    expression = sql.replace_calls(expression, [PERCENTILE], lambda call: _look_up(recipe, call))
    expression = expand(with_bin_columns(expression))
    if part == "keep_lines":
        return _at_line(expression)
    lines = marks if part == "keep_after" else _ALL_LINES
    return sql.replace_calls(expression, LINE_FUNCTIONS, lambda call: _over_lines(call, lines))


def passes(recipe: Recipe, rule: Rule, marks: str = _ALL_LINES) -> str:
    """Return a condition that is never null, and is true where the rule is off."""
    # A null fails: a document that was not measured must not pass as clean.
    return _by_language(
        rule, lambda form: f"coalesce({plain_sql(recipe, form, rule.part, marks)}, false)", "true"
    )


def line_marks(recipe: Recipe) -> str:
    conditions = [passes(recipe, rule) for rule in recipe.rules("keep_lines")]
    return for_each_line(f"if({' AND '.join(conditions)}, _line, -1)") if conditions else _ALL_LINES


def has_lines_left(recipe: Recipe, marks: str) -> str:
    """Return SQL for whether a non-blank line is left. Without line rules it is true."""
    applies = (_by_language(rule, lambda _: "true", "false") for rule in recipe.rules("keep_lines"))
    left = f"exists({marks}, _line -> if(_line < 0, false, line_chars[_line] > 0))"
    return f"(NOT ({' OR '.join(dict.fromkeys(applies))}) OR coalesce({left}, false))"


def first_failure(conditions: Mapping[str, str]) -> str:
    cases = (f"WHEN NOT ({holds}) THEN {sql.quote(name)}" for name, holds in conditions.items())
    return f"CASE {' '.join(cases)} END" if conditions else _NO_TEXT


def kept_lines(marks: str | None) -> str:
    if marks is None:
        return _NO_TEXT
    digits = f"transform({marks}, _line -> if(_line < 0, '0', '1'))"
    return f"if(array_contains({marks}, -1), array_join({digits}, ''), NULL)"


def spans(edit: Rule) -> str:
    """Return the places where an edit would apply."""
    if edit.pattern:
        return spans_column(edit.pattern)
    return f"filter(edit_spans, _span -> _span.kind = {EDITS[edit.name][0].value})"


def splices(recipe: Recipe, marks: str | None) -> str:
    """Return the edits on kept lines, as an array that may be empty."""

    def chosen(column: str, text: str) -> str:
        on_kept_line = f" AND {marks}[_span.line] >= 0" if marks else ""
        wanted = f"filter({column}, _span -> {text} IS NOT NULL{on_kept_line})"
        return f"transform({wanted}, _span -> {_splice('_span.start', text)})"

    texts = {edit.name: _by_language(edit, sql.quote, _NO_TEXT) for edit in recipe.rules("edits")}
    cases = [f"WHEN {EDITS[name][0].value} THEN {texts[name]}" for name in texts if name in EDITS]
    parts = [chosen("edit_spans", f"CASE _span.kind {' '.join(cases)} END")] if cases else []
    parts += [chosen(spans(e), texts[e.name]) for e in recipe.rules("edits") if e.pattern]
    return parts[0] if len(parts) == 1 else _disjoint(f"concat({', '.join(parts)})")


def _splice(start: str, text: str) -> str:
    return f"named_struct('start', {start}, 'end', _span.`end`, 'text', {text})"


def _disjoint(splices: str) -> str:
    """Sort splices, and let each start where those before it end. One that is covered goes.

    So nothing that any edit matched is left over, such as the second half of an address.
    """
    order = "(a, b) -> if(a.start != b.start, a.start - b.start, b.`end` - a.`end`)"
    # The furthest end so far, by doubling. A fold that appends would be quadratic.
    back = "_n - shiftleft(1, _step)"
    reach = (
        "aggregate(sequence(0, int(log2(size(_sorted) + 1))), _sorted.`end`, (_ends, _step) -> "
        f"transform(_ends, (_end, _n) -> greatest(_end, get(_ends, {back}))))"
    )
    moved = _splice("greatest(_span.start, get(_reach, _n - 1))", "_span.text")
    left = f"filter(transform(_sorted, (_span, _n) -> {moved}), _span -> _span.start < _span.`end`)"
    # An array of one gives a value a name, so that it is computed once.
    with_reach = f"transform(array({reach}), _reach -> {left})[0]"
    return f"transform(array(array_sort({splices}, {order})), _sorted -> {with_reach})[0]"


def _at_line(expression: str) -> str:
    names = (symbol.strip("`").lower() for symbol in sql.symbols(expression))
    values = {name: f"{name}[_line]" for name in names if is_line_array(name)}
    return sql.replace_names(expression, values | {LINE_INDEX: "_line"})


def _by_language(rule: Rule, translate: Callable[[str], str], off: str) -> str:
    """Choose among a rule's forms. Languages that share a form share its expression."""
    labels: dict[str | None, list[str]] = {}
    codes: dict[str | None, list[str]] = {}
    for code, form in rule.overrides.items():
        if "_" in code:
            labels.setdefault(form, []).append(code)
        elif form != rule.sql:
            codes.setdefault(form, []).extend(spellings(code))
    subjects = ((labels, "lower(language)"), (codes, "substring_index(language, '_', 1)"))
    cases = [
        f"WHEN {subject} IN ({', '.join(map(sql.quote, names))}) "
        f"THEN {off if form is None else translate(form)}"
        for forms, subject in subjects
        for form, names in forms.items()
    ]
    default = off if rule.sql is None else translate(rule.sql)
    return f"CASE {' '.join(cases)} ELSE {default} END" if cases else default


def _look_up(recipe: Recipe, call: sql.Call) -> str:
    key = call_key(call)
    if key not in recipe.percentiles:
        raise UsageError(f"Recipe '{recipe.name}': {key} has no value yet. Resolve it first.")
    values = recipe.percentiles[key]
    pairs = ", ".join(f"{sql.quote(language)}, '{value!r}'" for language, value in values.items())
    return f"CAST({f'try_element_at(map({pairs}), language)' if values else 'NULL'} AS DOUBLE)"


def _over_lines(call: sql.Call, marks: str) -> str:
    value = f"CAST(({_at_line(call.arguments[0])}) AS DOUBLE)"

    def fold(first: str, step: str) -> str:
        return f"aggregate({marks}, {first}, (_so_far, _line) -> if(_line < 0, _so_far, {step}))"

    if call.name == "line_max":
        return fold("CAST(NULL AS DOUBLE)", f"greatest(_so_far, {value})")
    total = fold("0D", f"_so_far + {value}")
    return f"try_divide({total}, {fold('0', '_so_far + 1')})" if call.name == "line_mean" else total
