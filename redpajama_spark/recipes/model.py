"""A recipe, merged with those that it extends. It is plain data, and is stored as JSON."""

from collections.abc import Iterator
from dataclasses import dataclass
from graphlib import TopologicalSorter
from typing import Any, Literal, get_args

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer

from redpajama_spark.config.language_codes import base_code
from redpajama_spark.config.section import Section
from redpajama_spark.fingerprints import fingerprint
from redpajama_spark.models import fineweb2
from redpajama_spark.recipes import sql
from redpajama_spark.recipes.sections import ParagraphDedup, Upsampling
from redpajama_spark.recipes.vocabulary import (
    DISTRIBUTION_FUNCTIONS,
    DOWNSAMPLED,
    DUPLICATE_PARAGRAPHS,
    KEPT_TOTALS,
    LINE_FACTS,
    LINE_FUNCTIONS,
    LINE_INDEX,
    PERCENTILE,
    QUANTILE_BIN,
)
from redpajama_spark.scores.patterns import spans_column

Part = Literal["keep", "keep_lines", "keep_after"]
PARTS: tuple[Part, ...] = get_args(Part)
Entries = dict[str, str | None]
# The columns that `copies` is evaluated into: the first for an expression, the rest for upsampling.
COPIES, QUALITY, TOPIC, TOKENS = "_copies", "_quality", "_topic", "_tokens"
# Left out of the JSON while unused, so that the builds of older recipes stay up to date.
_LATER_KEYS = ("named", "fallbacks", "copies", "dedup_paragraphs", "quantiles")


@dataclass(frozen=True)
class Rule:
    """A named condition, or a named edit with its replacement text as `sql`."""

    name: str
    part: str
    sql: str | None
    """The condition for languages without an override. None means that the rule is off."""
    overrides: Entries
    pattern: str | None = None
    """What an edit replaces, unless it is a built-in one."""

    def sql_for(self, language: str) -> str | None:
        codes = (language.lower(), base_code(language))
        return next((self.overrides[code] for code in codes if code in self.overrides), self.sql)

    def variants(self) -> list[str]:
        """Return each distinct form that the rule takes."""
        forms = dict.fromkeys([self.sql, *self.overrides.values()])
        return [form for form in forms if form is not None]

    def columns(self) -> set[str]:
        """Return the columns that the rule names, in any language."""
        return {column for variant in self.variants() for column in stored_columns(variant)}


class PatternEdit(Section):
    pattern: str
    replace: str = ""


class Rules(Section):
    keep: Entries = Field(default_factory=dict)
    """Conditions on a document. The first that fails is the reason it is dropped."""
    keep_lines: Entries = Field(default_factory=dict)
    """Conditions on a line. A line that fails one is cut."""
    keep_after: Entries = Field(default_factory=dict)
    """Conditions on the lines that are left."""
    edits: dict[str, str | PatternEdit | None] = Field(default_factory=dict)
    """Changes inside lines, each with its replacement text."""


class Recipe(Rules):
    name: str
    languages: dict[str, Rules] = Field(default_factory=dict)
    """Overrides by language and rule name. Null turns a rule off."""
    needs: dict[str, str] = Field(default_factory=dict)
    """What to tell a user whose lake lacks a column."""
    percentiles: dict[str, dict[str, float]] = Field(default_factory=dict)
    """What each `percentile(...)` came to, by language."""
    named: dict[str, str] = Field(default_factory=dict, alias="columns")
    """Expressions about a whole document, which everything else can use by name."""
    fallbacks: dict[str, str] = Field(default_factory=dict)
    """Expressions that stand in for a signal or score that the lake lacks."""
    copies: str | Upsampling | None = None
    dedup_paragraphs: ParagraphDedup | None = None
    quantiles: dict[str, dict[str, list[float]]] = Field(default_factory=dict)
    """The cuts of each `quantile_bin(...)`, by language and groups, which `/` separates."""

    @model_serializer(mode="wrap")
    def _as_written(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {
            "columns" if key == "named" else key: value
            for key, value in serialize(self).items()
            if value or key not in _LATER_KEYS
        }

    def rules(self, *parts: str) -> list[Rule]:
        """Return the rules of `parts`, or all conditions, in the order in which they apply."""
        rules = []
        for part in parts or PARTS:
            base = getattr(self, part)
            local = {code: getattr(self.languages[code], part) for code in sorted(self.languages)}
            added = (name for entries in local.values() for name in entries)
            for name in dict.fromkeys([*base, *added]):
                forms = {code: own[name] for code, own in local.items() if name in own}
                given = (base.get(name), *forms.values())
                pattern = next((one.pattern for one in given if isinstance(one, PatternEdit)), None)
                overrides = {code: _text(form) for code, form in forms.items()}
                rules.append(Rule(name, part, _text(base.get(name)), overrides, pattern))
        return [rule for rule in rules if rule.variants()]

    def columns(self) -> set[str]:
        """Return, in lower case, every stored column that judging a document reads."""
        columns = {"language", *self.used_names()} - {*self.named, *fineweb2.THRESHOLDS}
        if fineweb2.COPIES in columns:
            columns = columns - {fineweb2.COPIES} | {"cluster_size"}
        if self.rules("keep_lines", "keep_after"):
            columns.add("line_chars")
        for edit in self.rules("edits"):
            columns.add(spans_column(edit.pattern) if edit.pattern else "edit_spans")
        return columns

    def computed(self) -> dict[str, str]:
        """Return the expressions to evaluate before the rules, each after those that it uses."""
        uses = {
            name: sorted(sql.column_names(text) & {*self.named})
            for name, text in self.named.items()
        }
        computed = {name: self.named[name] for name in TopologicalSorter(uses).static_order()}
        if isinstance(copies := self.copies, Upsampling):
            return computed | {QUALITY: copies.by, TOPIC: copies.within, TOKENS: copies.page_tokens}
        return computed | {COPIES: copies} if copies else computed

    def conditions(self) -> list[str]:
        return [form for rule in self.rules() for form in rule.variants()]

    def used_names(self) -> set[str]:
        """Return the columns that it names, whether they are stored or not."""
        return set[str]().union(
            *map(stored_columns, [*self.computed().values(), *self.conditions()])
        )

    def unresolved(self, *expressions: str) -> Iterator[sql.Call]:
        """Yield the calls of `percentile` and `quantile_bin` that have no numbers yet."""
        for expression in expressions:
            for call in sql.calls(expression, DISTRIBUTION_FUNCTIONS):
                known = self.percentiles if call.name == PERCENTILE else self.quantiles
                if call_key(call) not in known:
                    yield call

    def later_reasons(self) -> list[str]:
        """Return the reasons for which it can drop a page that has passed rules and dedup."""
        parts = {DOWNSAMPLED: self.copies, DUPLICATE_PARAGRAPHS: self.dedup_paragraphs}
        return [reason for reason, part in parts.items() if part]

    def lacks_plan(self) -> bool:
        return isinstance(self.copies, Upsampling) and not self.copies.plan

    def needs_whole_lake(self) -> bool:
        """Whether what it decides for one snapshot depends on all the others."""
        calls = self.unresolved(*self.computed().values(), *self.conditions())
        return self.lacks_plan() or any(calls)

    def patterns(self) -> list[str]:
        """Return the distinct regular expressions of its edits."""
        return list(dict.fromkeys(edit.pattern for edit in self.rules("edits") if edit.pattern))


def _text(form: str | PatternEdit | None) -> str | None:
    return form.replace if isinstance(form, PatternEdit) else form


def call_key(call: sql.Call) -> str:
    """Return the name under which a recipe stores the numbers of a call."""
    written = f"{call.name}({', '.join(call.arguments)})"
    if call.name == PERCENTILE:
        return written
    # Reports pass on a rule's value as sqlglot spells it.
    return str(sql.parse(written).sql("spark", normalize_functions="lower"))


def bin_column(call: sql.Call) -> str:
    return f"_bin_{fingerprint(call_key(call))}"


def with_bin_columns(expression: str) -> str:
    return sql.replace_calls(expression, [QUANTILE_BIN], bin_column)


def expand(condition: str) -> str:
    """Return `condition` with shorthands such as `kept_words` spelled out."""
    return sql.replace_names(condition, KEPT_TOTALS | LINE_FACTS)


def stored_columns(condition: str) -> set[str]:
    expanded = expand(condition)
    columns = sql.column_names(expanded) - {LINE_INDEX}
    return columns | {"line_chars"} if any(sql.calls(expanded, LINE_FUNCTIONS)) else columns
