"""Settings of MinHash signatures and of the search for duplicates."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from redpajama_spark.config.section import Section

SIGNATURE_VALUES = 128
_SHINGLE_SIZES = {"default": 5, "redpajama-v2": 13}
_AGREEMENT, _BANDS, _ROWS = 0.7, 14, 8


class MinHashSettings(Section):
    """How signatures are made. Changing these makes stored signatures incomparable."""

    scheme: Literal["default", "redpajama-v2"] = "default"
    """`redpajama-v2` reproduces the published signatures; `default` is faster."""

    shingle_size: int | None = Field(default=None, ge=1, le=64)
    """Words in a shingle. Unset: 5, or 13 with the scheme `redpajama-v2`."""

    @property
    def words(self) -> int:
        """The shingle size in force."""
        return self.shingle_size or _SHINGLE_SIZES[self.scheme]

    def identity(self) -> dict[str, Any]:
        """Return what must be equal for two signatures to be comparable."""
        return {"scheme": self.scheme, "shingle_size": self.words}


class DedupSettings(Section):
    """What counts as a duplicate. Changing these never recomputes signatures."""

    scope: Literal["snapshot", "all"] = "snapshot"
    """Look for duplicates within each snapshot, or across all of them."""

    threshold: float | None = Field(default=None, gt=0, le=1)
    """The share of signature values on which near-copies agree; bands and rows follow from it.
    Unset: 0.7, with 14 bands of 8 rows."""

    bands: int | None = Field(default=None, ge=1, le=SIGNATURE_VALUES)
    """Bands of the signature. Two texts are compared if they agree on a whole band."""

    rows: int | None = Field(default=None, ge=1, le=SIGNATURE_VALUES)
    """Signature values in a band."""

    verify: bool = True
    """Check each pair against the threshold. If false, one shared band makes a duplicate."""

    exact_only: bool = False
    """Merge equal texts only, and no near-copies."""

    by_url: bool = False
    """Also keep only the newest page of each normalised URL. The build applies this."""

    exact_key: Literal["text", "digest"] = "text"
    """With `digest`, pages with equal payload digests are exact copies too, as in RedPajama-V2."""

    @property
    def agreement(self) -> float:
        """The threshold in force."""
        return _AGREEMENT if self.threshold is None else self.threshold

    @property
    def least_similarity(self) -> float:
        """The agreement at which a pair that shares a band is merged."""
        return self.agreement if self.verify else 0.0

    def banding(self) -> tuple[int, int]:
        """Return the bands and rows in force."""
        if self.bands and self.rows:
            return self.bands, self.rows
        bands, rows = (_BANDS, _ROWS) if self.threshold is None else _best_banding(self.threshold)
        return self.bands or bands, self.rows or rows

    @model_validator(mode="after")
    def _bands_fit_the_signature(self) -> Self:
        if self.bands or self.rows:
            bands, rows = self.banding()
            if bands * rows > SIGNATURE_VALUES:
                raise ValueError(
                    f"dedup.bands ({bands}) x dedup.rows ({rows}) needs {bands * rows} values, "
                    f"but a signature has {SIGNATURE_VALUES}. Lower one of them."
                )
        return self


def _best_banding(threshold: float) -> tuple[int, int]:
    """Return the bands and rows that give the fewest false positives and false negatives."""
    from datasketch import MinHashLSH  # Imported late, as it brings SciPy.

    try:
        index = MinHashLSH(threshold, SIGNATURE_VALUES)
    except ValueError:
        # Near 1 a single band is best, which datasketch refuses. Its two errors then add up to
        # this, plus a constant.
        def error(rows: int) -> float:
            return (2 * threshold ** (rows + 1) - 1) / (rows + 1)

        return 1, min(range(1, SIGNATURE_VALUES + 1), key=error)
    return int(index.b), int(index.r)
