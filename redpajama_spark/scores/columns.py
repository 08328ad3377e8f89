"""The description of a score column, and the columns that RedPajama-V2 and DCLM define."""

from dataclasses import dataclass

import pyarrow as pa


@dataclass(frozen=True)
class ScoreColumn:
    name: str
    type: pa.DataType
    table: str
    """The `<name>` of its table."""
    setting: str
    """The setting that turns it on."""
    description: str
    docs: str = "docs/models.md"
    """The page that explains the setting."""

    @property
    def remedy(self) -> str:
        if self == IS_DUPLICATE:
            return "import RedPajama-V2's published files with their `duplicates` folder"
        return f"set `{self.setting}` (see {self.docs}) and run annotate"


REDPAJAMA_CLASSIFIERS = {
    "wikiref": "pages that Wikipedia cites",
    "palm": "Wikipedia, books and OpenWebText",
    "wikipedia": "Wikipedia",
}
REDPAJAMA_DSIR = {"books": "books", "openwebtext": "OpenWebText", "wikipedia": "Wikipedia"}

CCNET_COLUMNS = tuple(
    ScoreColumn(f"ccnet_{field}", kind, "ccnet", "ccnet.enabled", description)
    for field, kind, description in (
        ("length", pa.int32(), "Characters after line dedup"),
        ("original_length", pa.int32(), "Bytes of the WET record, title included"),
        ("nlines", pa.int32(), "Lines after line dedup"),
        ("original_nlines", pa.int32(), "Lines before line dedup, title excluded"),
        ("language_score", pa.float64(), "The language model's score for the top label"),
    )
)
PERPLEXITY_COLUMNS = tuple(
    ScoreColumn(name, kind, "perplexity", "scores.perplexity.languages", description)
    for name, kind, description in (
        ("ccnet_perplexity", pa.float64(), "Perplexity under the language's KenLM model"),
        ("ccnet_bucket", pa.int32(), "0 (head), 1 (middle) or 2 (tail), by that perplexity"),
    )
)
UT1_COLUMNS = (
    ScoreColumn(
        "rps_doc_ut1_blacklist",
        pa.int32(),
        "ut1",
        "scores.ut1",
        "Id of the set of UT1 categories that list this exact host; null if none. 0 is a hit",
    ),
)
ROBOTS_COLUMNS = tuple(
    ScoreColumn(name, pa.bool_(), "robots", "scores.robots.input", description, "docs/opt-outs.md")
    for name, description in (
        ("robots_known", "Whether the robots.txt files have an answer from the page's host"),
        ("robots_blocked", "Whether that disallows the page for any of the agents; false if none"),
    )
)
IS_DUPLICATE = ScoreColumn(
    "is_duplicate",
    pa.bool_(),
    "published",
    "import",
    "Whether RedPajama-V2's published `duplicates` list the document",
)


def classifier_columns(name: str) -> tuple[ScoreColumn, ...]:
    column = f"rps_doc_ml_{name}_score" if name in REDPAJAMA_CLASSIFIERS else f"{name}_score"
    target = REDPAJAMA_CLASSIFIERS.get(name, f"what the classifier `{name}` looks for")
    description = f"Probability that the text is like {target}"
    return (ScoreColumn(column, pa.float64(), name, f"scores.classifiers.{name}", description),)


def dsir_columns(name: str) -> tuple[ScoreColumn, ...]:
    column = f"rps_doc_{name}_importance" if name in REDPAJAMA_DSIR else f"{name}_importance"
    target = REDPAJAMA_DSIR.get(name, f"the reference texts of `{name}`")
    return tuple(
        ScoreColumn(column + suffix, pa.float64(), f"dsir_{name}", f"scores.dsir.{name}", meaning)
        for suffix, meaning in (
            ("", f"Log of how much likelier its words and word pairs are in {target} than here"),
            ("_length_correction", "The same, plus the log ratio for its length in runs"),
        )
    )


REDPAJAMA_SCORE_COLUMNS: tuple[ScoreColumn, ...] = (
    *CCNET_COLUMNS,
    *PERPLEXITY_COLUMNS,
    *UT1_COLUMNS,
    *(column for name in REDPAJAMA_CLASSIFIERS for column in classifier_columns(name)),
    *(column for name in REDPAJAMA_DSIR for column in dsir_columns(name)),
)
SCORE_COLUMNS: tuple[ScoreColumn, ...] = (
    *REDPAJAMA_SCORE_COLUMNS,
    *classifier_columns("dclm"),
    *ROBOTS_COLUMNS,
    IS_DUPLICATE,
)


def schema_of(columns: tuple[ScoreColumn, ...]) -> pa.Schema:
    return pa.schema([(column.name, column.type) for column in columns])
