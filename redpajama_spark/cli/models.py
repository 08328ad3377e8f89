"""`models`: fetch models and lists ahead of a run, and show where they are."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Annotated, Any

import typer

from redpajama_spark.cli.options import (
    ConfigFlag,
    DryRunFlag,
    JsonFlag,
    SetFlag,
    WorkDirFlag,
    open_job,
)
from redpajama_spark.errors import RedPajamaError, UsageError
from redpajama_spark.text.terminal import byte_size, emit, table

if TYPE_CHECKING:
    from redpajama_spark.config.settings import Settings
    from redpajama_spark.models.store import ModelStore

NamesArgument = Annotated[
    list[str] | None, typer.Argument(help="Default: all that the settings use.")
]
OptionalLakeFlag = Annotated[
    str | None, typer.Option("--lake", help="Take the settings that this lake remembers.")
]


def models(
    names: NamesArgument = None,
    config: ConfigFlag = None,
    assignments: SetFlag = None,
    lake: OptionalLakeFlag = None,
    work_dir: WorkDirFlag = None,
    dry_run: DryRunFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Download the models and lists that the settings use, and show where they are."""
    from redpajama_spark.config.loading import read_overrides
    from redpajama_spark.models.store import ModelStore, model_folders

    if lake:
        settings = open_job(lake, work_dir, config, assignments).settings
    else:
        settings = read_overrides(config, assignments or []).over({})
    wanted = dict.fromkeys(names, True) if names else _wanted(settings)
    store = None if dry_run else ModelStore()
    rows = [_describe(name, required, store) for name, required in wanted.items()]
    emit({"models": rows, "folders": list(map(str, model_folders()))}, as_json, _render)
    if problems := [row["remedy"] for row in rows if row["required"] and row["remedy"]]:
        raise RedPajamaError("\n".join(problems))


def _wanted(settings: "Settings") -> dict[str, bool]:
    """Return each file's name, and whether a run needs it."""
    from redpajama_spark.models.wordlists import PUBLISHED_LISTS
    from redpajama_spark.scores.registry import model_files

    lists = dict.fromkeys(PUBLISHED_LISTS, False)
    return {settings.language.model: True, **lists, **model_files(settings)}


def _describe(name: str, required: bool, store: "ModelStore | None") -> dict[str, Any]:
    from redpajama_spark.models.catalog import PUBLISHED
    from redpajama_spark.models.store import on_disk

    path, sha256, remedy = on_disk(name), None, None
    if store:
        try:
            file = store.require(name)
            path, sha256 = file.local_path(), file.sha256
        except UsageError as error:
            path, remedy = None, str(error)
    published = PUBLISHED.get(name)
    return {
        "name": name,
        "required": required,
        "path": path and str(path),
        "bytes": path and path.stat().st_size,
        "sha256": sha256,
        "url": published and published.url,
        "licence": published and published.licence,
        "remedy": remedy,
    }


def _render(result: Mapping[str, Any]) -> Iterator[str]:
    rows = [("Name", "Size", "Licence", "Where")]
    for row in result["models"]:
        absent = "missing" if row["required"] else "absent"
        size = byte_size(row["bytes"]) if row["path"] else absent
        where = row["path"] or row["url"] or "not published"
        rows.append((row["name"], size, row["licence"] or "", where))
    yield from table(rows, left=4)
    yield f"\nFolders searched, in order: {', '.join(result['folders'])}"
    if any(not row["path"] and not row["required"] for row in result["models"]):
        yield "A run goes on without an absent file, and without the signals that need it."
