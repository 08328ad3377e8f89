"""What an export holds. The same options and corpus always give the same bytes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from redpajama_spark.errors import UsageError, require
from redpajama_spark.export.formats.registry import FORMATS as FORMATS
from redpajama_spark.export.formats.registry import Format, formats_with, load_format

# In `weights`, the name for all the languages that are not named.
OTHER_LANGUAGES = "other"
_MAX_REPEATS = 100
_MAX_SEQUENCE_LENGTH = 1 << 24


@dataclass(frozen=True)
class ExportOptions:
    format: str
    # For the formats that write JSON lines.
    compression: str = "gzip"
    # UTF-8 bytes of text in a shard, before it is compressed or tokenised.
    shard_size: int = 256_000_000
    seed: int = 0
    validation: float = 0.0
    languages: tuple[str, ...] = ()
    sequence_length: int | None = None
    max_tokens: int | None = None
    # Language -> its share of the tokens, in any unit.
    weights: dict[str, float] = field(default_factory=dict)
    max_epochs: int = 1
    # Minimum cluster size -> how often a document of such a cluster is written.
    upsample: dict[int, int] = field(default_factory=dict)
    # Written after those that every export has.
    columns: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if problem := next(self._problems(), None):
            raise UsageError(problem)
        if self.spec.requires:
            require(*self.spec.requires)

    @cached_property
    def spec(self) -> Format:
        """The format itself. It is pickled with the options, so executors need no registry."""
        return load_format(self.format)

    def require_tokenizer_if_needed(self, tokenizer: object | None) -> None:
        needs = {
            f"--format {self.format}": self.spec.needs_tokenizer,
            "--sequence-length": self.sequence_length,
            "--max-tokens": self.max_tokens,
        }
        for flag, needed in needs.items():
            if needed and tokenizer is None:
                raise UsageError(f"{flag} needs --tokenizer, a Hub name or a tokenizer.json.")

    def _problems(self) -> Iterator[str]:
        spec, length = self.spec, self.sequence_length
        if self.compression not in ("gzip", "zstd"):
            yield "--compression must be gzip or zstd."
        if self.compression != "gzip" and not spec.takes_compression:
            able = formats_with("takes_compression", "and")
            yield f"--compression is for the formats {able}. Leave it out."
        if self.shard_size < 1000:
            yield "--shard-size must be 1KB or more, such as 256MB."
        if not 0 <= self.seed < 2**63:
            yield "--seed must be from 0 to 2^63 - 1."
        if not 0 <= self.validation < 1:
            yield "--validation is a share from 0 to below 1, such as 0.01."
        if self.validation and "{split}" not in spec.layout.stem:
            yield f"The {self.format} layout has no splits. Leave --validation out."
        if length is not None and not 2 <= length <= _MAX_SEQUENCE_LENGTH:
            yield f"--sequence-length must be from 2 to {_MAX_SEQUENCE_LENGTH:,}."
        if length and not spec.token_type:
            yield f"--sequence-length needs the format {formats_with('token_type', 'or')}."
        if self.columns and (length or not spec.takes_columns):
            able = formats_with("takes_columns", "or")
            yield f"--columns needs the format {able}, without --sequence-length."
        if self.max_tokens is not None and self.max_tokens < 1:
            yield "--max-tokens must be 1 or more."
        if not all(0 < weight < math.inf for weight in self.weights.values()):
            yield "Each --weight must be above 0. A language with no weight is left out."
        if self.max_epochs != 1 and not (self.max_tokens or self.weights):
            yield "--max-epochs needs --max-tokens or --weight."
        if not all(1 <= n <= _MAX_REPEATS for n in (self.max_epochs, *self.upsample.values())):
            yield f"--max-epochs and the copies of --upsample must be from 1 to {_MAX_REPEATS}."
