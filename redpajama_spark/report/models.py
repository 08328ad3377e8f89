"""`models`: fetch models and lists ahead of a run, and say where they are."""

from collections.abc import Sequence
from typing import Any

from redpajama_spark.config.settings import Settings
from redpajama_spark.errors import UsageError
from redpajama_spark.models.catalog import PUBLISHED
from redpajama_spark.models.store import ModelStore, model_folders, on_disk
from redpajama_spark.models.wordlists import PUBLISHED_LISTS
from redpajama_spark.scores.registry import model_files


def describe_models(settings: Settings, names: Sequence[str], download: bool) -> dict[str, Any]:
    """With no `names`, describe every file that the settings use."""
    lists = dict.fromkeys(PUBLISHED_LISTS, False)
    used = {settings.language.model: True, **lists, **model_files(settings)}
    is_required = dict.fromkeys(names, True) or used
    store = ModelStore() if download else None
    rows = [_describe(name, required, store) for name, required in is_required.items()]
    return {"models": rows, "folders": list(map(str, model_folders()))}


def _describe(name: str, required: bool, store: ModelStore | None) -> dict[str, Any]:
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
