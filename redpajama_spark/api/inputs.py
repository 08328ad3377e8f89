"""Checking the flags that say what a command reads."""

from typing import TYPE_CHECKING

from redpajama_spark.api import options as o
from redpajama_spark.api.options import comma_separated, many
from redpajama_spark.errors import UsageError

if TYPE_CHECKING:
    from redpajama_spark.ingest.inputs import Inputs


def inputs_of(
    input: o.Input,
    where: str | None,
    site: o.Names | None,
    fields: tuple[str | None, ...],
    limit: int | None,
    seed: int | None = None,
    retry: o.Retry = None,
) -> "Inputs":
    """`fields` are the values of `--text-field` and its like, in the order of `FieldNames`."""
    from redpajama_spark.ingest.inputs import Inputs
    from redpajama_spark.inputs.field_names import FieldNames

    if seed is not None and limit is None:
        raise UsageError("--seed chooses which files --limit takes. Give --limit too.")
    # From Python this is usually a glob that matched nothing, which must not pass in silence.
    if input is not None and not many(input):
        raise UsageError(
            "--input is an empty list. Give a file, folder, glob, listing or crawl id."
        )
    names = FieldNames(*(name and name.strip() for name in fields))
    given = {f"--{role}-field": name for role, name in names._asdict().items()}
    for flag, value in (given | {"--where": where and where.strip(), "--site": site}).items():
        # An unset shell variable would otherwise stand for the whole crawl.
        if value is not None and not value:
            raise UsageError(f"{flag} is empty. Give it a value, or leave it out.")
        if value and input is None:
            raise UsageError(f"{flag} applies to the files of --input. Give that too.")
    if names.text and names.html:
        raise UsageError("A row gives one text. Give --text-field or --html-field, not both.")
    sites = list(dict.fromkeys(map(_host, comma_separated(site))))
    return Inputs(many(input), limit, seed, retry is not None, names, where, sites)


def _host(site: str) -> str:
    from redpajama_spark.urls import domain_target

    if not (host := domain_target(site)) or len(site.split()) > 1:
        raise UsageError(
            f"--site {site!a} is not a host, such as example.org. For some pages of a site, add "
            "--where \"url_path LIKE '/blog/%'\"."
        )
    return host
