"""Settings of the scores that bring a user's own logic: see docs/own-logic.md."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, field_validator

from redpajama_spark.config.entries import ScoreEntry, anchored, anchored_or_glob

_OTHER_SPELLINGS = {
    "float": "double", "number": "double", "int": "long", "integer": "long", "bigint": "long",
    "bool": "boolean", "str": "string", "text": "string",
}  # fmt: skip


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _type_name(value: Any) -> Any:
    name = _lower(value.__name__ if isinstance(value, type) else value)
    return _OTHER_SPELLINGS.get(name, name) if isinstance(name, str) else name


TypeName = Annotated[Literal["double", "long", "boolean", "string"], BeforeValidator(_type_name)]


class FunctionEntry(ScoreEntry):
    main_key = "function"

    function: str
    """`file.py:name` or `package.module:name`. In Python, also the function itself."""
    type: TypeName | None = None
    """The type of its one value. Unset: its annotation, or what it gives for a trial page."""
    types: dict[str, TypeName] = Field(default_factory=dict)
    """The same for a function that returns a dict: every key, with its type."""

    @field_validator("function")
    @classmethod
    def _names_a_function(cls, given: str) -> str:
        place, _, name = given.strip().rpartition(":")
        if not place or not all(part.isidentifier() for part in name.split(".")):
            raise ValueError(f"'{given}' must be file.py:function or package.module:function")
        return f"{anchored(place) if place.endswith('.py') else place}:{name}"


class PatternEntry(ScoreEntry):
    main_key = "pattern"

    pattern: str = Field(min_length=1)
    """A regular expression in RE2's syntax."""


class TableEntry(ScoreEntry):
    main_key = "path"

    path: str = Field(min_length=1)
    """A CSV or Parquet file, a folder or glob of them, or a Delta table."""
    key: Annotated[Literal["id", "imported_id", "url", "domain", "site"], BeforeValidator(_lower)]
    """The documents' column to join on."""
    column: str | None = None
    """The table's column that holds the key. Unset: the one called as `key` is."""
    types: dict[str, TypeName] = Field(default_factory=dict)
    """Types for columns of a CSV file. Unset: those that its first rows have."""

    @field_validator("path")
    @classmethod
    def _anchored(cls, path: str) -> str:
        return anchored_or_glob(path)


class FieldEntry(ScoreEntry):
    main_key = "path"

    path: str = Field(min_length=1)
    """The field of an input's JSON line or Parquet row. Dots go into nested values."""
    type: TypeName = "double"
    """The column's type. A value that is not of this type gives null."""


class TokenizerEntry(ScoreEntry):
    main_key = "tokenizer"

    tokenizer: Annotated[str, Field(min_length=1), AfterValidator(anchored)]
    """A name on the Hugging Face Hub, a tokenizer.json, or a folder that has one."""


class OnnxEntry(ScoreEntry):
    main_key = "model"

    model: Annotated[str, Field(min_length=1), AfterValidator(anchored)]
    """A name on the Hugging Face Hub, or a folder, with an ONNX file and tokenizer.json."""
    file: str | None = None
    """The ONNX file within it. Unset: `model.onnx` or `onnx/model.onnx`."""
    label: str | None = None
    """The class whose probability is the score. Unset: the likeliest."""
    max_tokens: int | None = Field(default=None, ge=8, le=131_072)
    """How many tokens of a text are read. Unset: 512, or fewer if the model takes no more."""
    batch_tokens: int | None = Field(default=None, ge=1)
    """The tokens in one call of the model. Unset: 1,024, or 32,768 on a GPU."""
