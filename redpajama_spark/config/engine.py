"""Settings for the Spark session that the command starts when it is given none."""

from pydantic import Field

from redpajama_spark.config.section import Section


class SparkSettings(Section):
    """These describe the machine, not the data, so a lake does not remember them."""

    cores: int | None = Field(default=None, ge=1)
    """Cores to use. Unset means all."""
    memory: str = Field(default="4g", pattern=r"^[1-9][0-9]*[mMgG]$")
    """The JVM's heap, such as `4g`. Python workers need up to 500 MB a core besides."""
    conf: dict[str, str | int | float | bool] = Field(default_factory=dict)
    """Further Spark properties."""
