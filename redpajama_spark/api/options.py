"""The parameters that commands share. The command line takes its flags from these too."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field


@dataclass(frozen=True)
class Help:
    """How `--help` shows a parameter. `metavar` stands for its value: by default N, or its name."""

    text: str
    metavar: str | None = None


Location = str | Path
# Where a flag may repeat, Python takes one value or a sequence of them.
Locations = Location | Sequence[Location]
Names = str | Sequence[str]

Config = Annotated[Location | None, Help("Settings: a preset's name or a YAML file.")]
Settings = Annotated[Mapping[str, Any] | Names | None, Help("Change one setting.", "KEY=VALUE")]
Recipe = Annotated[
    Location | Mapping[str, Any] | None, Help("What to keep: a preset's name or a YAML file.")
]
LaterRecipe = Annotated[
    Location | Mapping[str, Any] | None,
    Help("The recipe for later builds, which is checked now: a preset's name or a YAML file."),
]
TriedRecipe = Annotated[
    Location | Mapping[str, Any] | None,
    Help("Judge by this recipe, built or not: a preset's name or a YAML file."),
]
StatusRecipe = Annotated[
    Location | Mapping[str, Any] | None,
    Help("Show what is out of date for this recipe: a preset's name or a YAML file."),
]
Snapshot = Annotated[str | None, Help("Only this snapshot. Unset: all.", "NAME")]
RunSnapshot = Annotated[
    str | None, Help("Put new files into this snapshot, and work on it alone.", "NAME")
]
NewSnapshot = Annotated[
    str | None, Help("The snapshot that the files go into. Unset: that of their crawl.", "NAME")
]
TrainSnapshot = Annotated[str | None, Help("Sample only this snapshot of the lake.", "NAME")]
Release = Annotated[str | int | None, Help("A release's name, or a version's number.")]
DryRun = Annotated[bool, Help("Say what would be done, and stop.")]

Input = Annotated[Locations | None, Help("A file, folder, glob, *.paths.gz listing or crawl id.")]
Limit = Annotated[int | None, Field(ge=1), Help("Take only this many files.")]
LimitSeed = Annotated[int | None, Help("Make --limit a random sample, with this seed.")]
TextField = Annotated[
    str | None, Help("The field that holds a row's text. Dots go into nested values.", "NAME")
]
HtmlField = Annotated[str | None, Help("Extract the text from the HTML in this field.", "NAME")]
UrlField = Annotated[str | None, Help("The field that holds a row's URL.", "NAME")]
DateField = Annotated[str | None, Help("The field that holds a row's date.", "NAME")]
IdField = Annotated[str | None, Help("The field that holds a row's own id.", "NAME")]
Where = Annotated[
    str | None, Help("Only the records that this Spark SQL selects in a crawl's index.", "SQL")
]
Site = Annotated[
    Names | None, Help("Only a crawl's pages of this host and its subdomains.", "HOST")
]
Retry = Annotated[
    Literal["damaged"] | None,
    BeforeValidator(lambda value: str(value).lower()),
    Help("Read damaged files again, and add what is new.", "damaged"),
]
Recompute = Annotated[bool, Help("Replace signals made with other settings or models.")]
Scope = Annotated[
    str | None, Help("Look for duplicates in each snapshot, or in all.", "snapshot|all")
]
Audit = Annotated[bool, Help("Then check a sample of the clusters against their text.")]
Unused = Annotated[bool, Help("No effect here; accepted so that any flags of `run` will do.")]

Corpus = Location | int | Mapping[str, Any]
CorpusA = Annotated[
    Corpus, Help("A release, a version such as 3 or latest, or a recipe's name or file.", "A")
]
CorpusB = Annotated[Corpus, Help("The corpus to compare it with, named in the same way.", "B")]
Sample = Annotated[
    str | float | None, Help("Look at this share of the clusters, such as 0.01 or 1%.", "SHARE")
]

_REFERENCE = Help("Texts of the kind you want: JSONL, Parquet, WET or .txt.", "FILE")
Reference = Annotated[Locations, _REFERENCE]
OptionalReference = Annotated[Locations | None, _REFERENCE]
ScoreName = Annotated[str, Help("The score's name in the settings, which names its column too.")]
ModelFile = Annotated[Location | None, Help("The model's file. Default: here, by --name.", "FILE")]
TrainLanguage = Annotated[Names | None, Help("Sample and score only this language.", "CODE")]
Texts = Annotated[int, Field(ge=10, le=2_000_000), Help("The most texts in a sample.")]
TrainSeed = Annotated[int, Field(ge=0, lt=2**31), Help("Chooses the samples.")]


def many(given: Locations | None) -> list[str]:
    """Return the values of a parameter that may repeat."""
    if given is None:
        return []
    return [str(given)] if isinstance(given, str | Path) else list(map(str, given))


def comma_separated(given: Names | Mapping[Any, Any] | None) -> list[str]:
    """Like `many`, where one value may also be a list with commas. A mapping gives `KEY=VALUE`."""
    if isinstance(given, Mapping):
        return [f"{key}={value}" for key, value in given.items()]
    return [item.strip() for each in many(given) for item in each.split(",")]


def text(given: Location | int | None) -> str | None:
    return None if given is None else str(given)
