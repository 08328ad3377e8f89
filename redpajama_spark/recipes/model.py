"""A recipe, merged with those that it extends. It is plain data, and is stored as JSON."""

from dataclasses import dataclass
from typing import Literal, get_args

from pydantic import Field

from redpajama_spark.config.language_codes import base_code
from redpajama_spark.config.section import Section
from redpajama_spark.recipes import sql
from redpajama_spark.recipes.vocabulary import KEPT_TOTALS, LINE_FACTS, LINE_FUNCTIONS, LINE_INDEX
from redpajama_spark.scores.patterns import spans_column

Part = Literal["keep", "keep_lines", "keep_after"]
PARTS: tuple[Part, ...] = get_args(Part)
Entries = dict[str, str | None]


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
        """Return the stored columns that the rule reads, in any language."""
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
        columns = {"language"}.union(*(rule.columns() for rule in self.rules()))
        if self.rules("keep_lines", "keep_after"):
            columns.add("line_chars")
        for edit in self.rules("edits"):
            columns.add(spans_column(edit.pattern) if edit.pattern else "edit_spans")
        return columns

    def patterns(self) -> list[str]:
        """Return the distinct regular expressions of its edits."""
        return list(dict.fromkeys(edit.pattern for edit in self.rules("edits") if edit.pattern))


def _text(form: str | PatternEdit | None) -> str | None:
    return form.replace if isinstance(form, PatternEdit) else form


def expand(condition: str) -> str:
    """Return `condition` with shorthands such as `kept_words` spelled out."""
    return sql.replace_names(condition, KEPT_TOTALS | LINE_FACTS)


def stored_columns(condition: str) -> set[str]:
    expanded = expand(condition)
    columns = sql.column_names(expanded) - {LINE_INDEX}
    return columns | {"line_chars"} if any(sql.calls(expanded, LINE_FUNCTIONS)) else columns
