"""Settings for language identification, CCNet's steps, and scores that need a model."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from redpajama_spark.config.entries import Limitable, Named, ScoreEntry
from redpajama_spark.config.language_codes import base_code
from redpajama_spark.config.own_scores import (
    FieldEntry,
    FunctionEntry,
    OnnxEntry,
    PatternEntry,
    TableEntry,
    TokenizerEntry,
)
from redpajama_spark.config.robots import RobotsEntry
from redpajama_spark.config.section import Section

ANY_LANGUAGE = "*"


def _for_language(template: str, language: str) -> str:
    return template.replace("{language}", language)


def _as_list(value: Any) -> Any:
    if isinstance(value, str):
        return [code.strip() for code in value.split(",") if code.strip()]
    return [] if value is None else value


def _language_code(code: str) -> str:
    if not re.fullmatch(r"[A-Za-z]{2,3}([-_][A-Za-z]{2,4})?", code):
        raise ValueError(f"'{code}' is not a language code such as en, fra or zh")
    return base_code(code)


Language = Annotated[str, AfterValidator(_language_code)]
Languages = Annotated[tuple[Language, ...], BeforeValidator(_as_list)]


class LanguageSettings(Section):
    model: str = "lid.176.ftz"
    """A fastText language model: `lid.176.ftz`, `lid.176.bin`, `glotlid.bin`, or a path or URI."""
    method: Literal["sampled", "ccnet"] = "sampled"
    """`sampled` reads pieces spread over the text, and more when in doubt. `ccnet` reads all of
    it with newlines deleted, and rounds the score to two decimals."""
    min_score: float = Field(default=0.5, ge=0, le=1)
    """Below this score a document's language is `und`."""


class CCNetSettings(Section):
    enabled: bool = False
    """Prepare WET records as CCNet does, and store the `ccnet_*` lengths."""
    min_length: int = Field(default=300, ge=0)
    """Reject a text with fewer characters than this, before line dedup and without its title."""
    dedup_lines: bool = True
    """Remove every line that occurs in two documents of one scope, from both."""
    shards: int = Field(default=5000, ge=1)
    """The number of shards that a crawl's listing is cut into."""
    shards_per_scope: int = Field(default=1, ge=1)
    """The number of consecutive shards that make one scope of line dedup."""
    max_scope_files: int = Field(default=200, ge=1)
    """Refuse a scope of more files. One task reads a whole scope and keeps it on local disk."""


class PerplexitySettings(Limitable):
    languages: Languages = ()
    """Languages to give `ccnet_perplexity` and `ccnet_bucket`."""
    tokenizer: str = "ccnet/{language}.sp.model"
    """The SentencePiece model of each language."""
    model: str = "ccnet/{language}.arpa.bin"
    """The KenLM model of each language, binary or ARPA."""
    cutoffs: dict[Language, tuple[float, float]] = Field(default_factory=dict)
    """Per language, the perplexities below which a document is head and middle. CCNet's own
    apply to its own models; `train cutoffs` fits others."""

    def file_names(self, language: str) -> tuple[str, str]:
        """Return the names of a language's tokenizer and model."""
        return _for_language(self.tokenizer, language), _for_language(self.model, language)

    @field_validator("cutoffs")
    @classmethod
    def _ascending(cls, cutoffs: dict[str, tuple[float, float]]) -> dict[str, tuple[float, float]]:
        for language, (head, middle) in cutoffs.items():
            if not head <= middle:
                raise ValueError(f"'{language}' has {head} above {middle}; give the lower first")
        return cutoffs


class ModelEntry(ScoreEntry):
    main_key = "model"

    model: str
    """A known model, a path under the model folders, a file or a URI. May hold `{language}`."""
    languages: Languages = ()
    """Languages to score; the others get null. Empty means all."""
    optional: bool = False
    """Go on without the column if the model is not found."""

    def file_names(self) -> dict[str, str]:
        """Return the model's name for each language, or for ANY_LANGUAGE."""
        return {code: _for_language(self.model, code) for code in self.languages or [ANY_LANGUAGE]}

    def required_files(self) -> dict[str, bool]:
        """Return the name of each model, and whether a run needs it."""
        return dict.fromkeys(self.file_names().values(), not self.optional)

    @model_validator(mode="after")
    def _languages_for_template(self) -> "ModelEntry":
        if "{language}" in self.model and not self.languages:
            raise ValueError("`model` holds {language}, so list the `languages` too")
        return self


class ClassifierEntry(ModelEntry):
    label: str | None = None
    """The label whose probability is the score. Without it, the score is one minus the
    probability of `__label__cc`, as in RedPajama-V2."""
    labels: Literal["classes", "ratings"] | None = None
    """`classes` gives `<name>_label` too. `ratings` makes the score the expected rating."""


class Ut1Entry(ScoreEntry):
    main_key = "path"

    path: str


class ScoreSettings(Section):
    perplexity: PerplexitySettings = PerplexitySettings()
    ut1: str | Ut1Entry | None = None
    """The UT1 lists behind `rps_doc_ut1_blacklist`: `ut1/blacklists.tar.gz`, or a path or URI."""
    classifiers: Named[ClassifierEntry] = Field(default_factory=dict)
    """fastText classifiers by name. Each gives one table and one column."""
    tokens: Named[TokenizerEntry] = Field(default_factory=dict)
    """Tokenizers by name. Each gives `<name>_tokens`, the number of a document's tokens."""
    dsir: Named[ModelEntry] = Field(default_factory=dict)
    """Models from `train dsir` by name. Each gives one table and two columns."""
    python: Named[FunctionEntry] = Field(default_factory=dict)
    """Your own functions by name. Each gives a column, or one for each key of its dict."""
    patterns: Named[PatternEntry] = Field(default_factory=dict)
    """Regular expressions by name. Each gives `matches_<name>` and `line_matches_<name>`."""
    tables: Named[TableEntry] = Field(default_factory=dict)
    """Tables to join, by name. Each of their columns gives `<name>_<column>`."""
    fields: Named[FieldEntry] = Field(default_factory=dict)
    """Fields of the input's rows, by the name of the column that each gives."""
    onnx: Named[OnnxEntry] = Field(default_factory=dict)
    """Transformer classifiers by name. Each gives `<name>_score`, and perhaps `<name>_label`."""
    robots: RobotsEntry | None = None
    """The robots.txt files behind `robots_known` and `robots_blocked`, and the agents."""
