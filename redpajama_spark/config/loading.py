"""Merges `--config`, `--set` and the settings stored in a lake, and validates the result."""

import posixpath
import re
import typing
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import BaseModel, ValidationError

from redpajama_spark import storage
from redpajama_spark.config.engine import SparkSettings
from redpajama_spark.config.entries import SHORT_FORM
from redpajama_spark.config.files import CONF, locate, parse_yaml, preset_names, read_mapping
from redpajama_spark.config.robots import RobotsEntry
from redpajama_spark.config.settings import Settings
from redpajama_spark.errors import UsageError, did_you_mean

_Key = tuple[str, ...]
# Settings whose value is a regular expression or SQL, and so no YAML.
_VERBATIM = re.compile(r"scores\.patterns\.\w+(\.pattern)?|[\w.]+\.where", re.IGNORECASE)
# For the kinds of score that name a user's file: the key that does.
_FILE_KEYS = {"python": "function", "tables": "path", "onnx": "model"}


@dataclass(frozen=True)
class Overrides:
    """The settings that one command was given."""

    # From `--config`. It replaces the settings stored in the lake.
    config: dict[str, Any] | None = None
    assigned: dict[str, Any] = field(default_factory=dict)
    origin: str = ""

    @property
    def names_recipe(self) -> bool:
        return "recipe" in (self.config or {}) or "recipe" in self.assigned

    def names(self, setting: str) -> bool:
        """Whether this command was given the dotted `setting`, or a part of it."""
        return _holds(_merged(self.config or {}, self.assigned), tuple(setting.split(".")))

    def and_set(self, changes: Mapping[str, Any]) -> "Overrides":
        return replace(self, assigned=_merged(self.assigned, changes))

    def spark(self) -> SparkSettings:
        given = _merged(self.config or {}, self.assigned)
        return self._validated({"spark": given.get("spark") or {}}).spark

    def over(self, remembered: Mapping[str, Any]) -> Settings:
        recipe = {key: value for key, value in remembered.items() if key == "recipe"}
        base = remembered if self.config is None else recipe | self.config
        return self._validated(_merged(base, self.assigned))

    def check_alone(self) -> None:
        """Raise the errors that do not depend on the settings stored in the lake."""
        self._validated(_merged(self.config or {}, self.assigned), excused="missing")

    def _validated(self, values: Mapping[str, Any], excused: str = "") -> Settings:
        try:
            return Settings.model_validate(_tidied(values, Settings))
        except ValidationError as error:
            problems = [self._describe(p) for p in error.errors() if p["type"] != excused]
            if problems:
                raise UsageError("\n".join(problems)) from None
            return Settings()

    def _describe(self, problem: Mapping[str, Any]) -> str:
        key = tuple(str(part) for part in problem["loc"] if part != "[key]")
        name = ".".join(key)
        origin = "--set" if _holds(self.assigned, key) else self.origin or "Settings"
        if problem["type"] == "extra_forbidden":
            return f"{origin}: there is no setting '{name}'.{_nearest(key, problem['input'])}"
        if problem["type"] == "value_error":
            return f"{origin}: {name}: {problem['msg'].removeprefix('Value error, ').rstrip('.')}."
        if problem["type"] == "missing":
            return f"{origin}: {name} is needed too."
        advice = problem["msg"].replace("Input should", "It should")
        if problem["type"] == "model_type":
            advice = f"It is a group of settings, so name one of them: {name}.<key>"
        return f"{origin}: {name} cannot be {problem['input']!r}. {advice}."


def read_overrides(
    config: str | None = None,
    assignments: Sequence[str | Mapping[str, Any]] = (),
    recipe: str | None = None,
) -> Overrides:
    assigned: dict[str, Any] = {}
    for assignment in assignments:
        if isinstance(assignment, Mapping):
            assigned = _merged(assigned, assignment)
            continue
        key, equals, value = assignment.partition("=")
        if not equals or not key.strip():
            raise UsageError(f"--set {assignment}: write key=value, as in dedup.threshold=0.8")
        assigned = _merged(assigned, {key.strip(): _typed(key.strip(), value, assignment)})
    if recipe is not None:
        assigned["recipe"] = recipe
    uri = locate(config, CONF, "--config") if config else ""
    overrides = Overrides(_read_config(uri, ()) if uri else None, assigned, config or "")
    overrides.check_alone()
    return overrides


def remembered_form(settings: Settings) -> dict[str, Any]:
    return settings.model_dump(mode="json", exclude={"spark"})


def setting_names(model: type[BaseModel] = Settings, prefix: str = "") -> Iterator[str]:
    for name in model.model_fields:
        section = _section(model, name)
        yield from setting_names(section, f"{prefix}{name}.") if section else [prefix + name]


def _typed(key: str, value: str, assignment: str) -> Any:
    """Read a value as YAML, unless it is plain text that merely holds a `#` or a colon."""
    if _VERBATIM.fullmatch(key) and not re.fullmatch(r"""null|\{.*:.*\}|'[^']*'|"[^"]*"|""", value):
        return value
    if not value.lstrip().startswith(("[", "{", '"', "'")) and set(value) & set("#:*%@&!"):
        return value.strip()
    return parse_yaml(value, f"--set {assignment}")


def _read_config(uri: str, children: tuple[str, ...]) -> dict[str, Any]:
    if uri in children:
        raise UsageError(f"{uri} extends itself. Remove one `extends`.")
    values = _merged({}, read_mapping(uri))
    if isinstance(values.get("recipe"), str):
        values["recipe"] = _beside(uri, values["recipe"], preset_names(CONF / "recipes"))
    _find_files_beside(uri, values.get("scores"))
    parent = values.pop("extends", None)
    if parent is None:
        return values
    parent_uri = locate(_beside(uri, str(parent), preset_names(CONF)), CONF, f"`extends` of {uri},")
    return _merged(_read_config(parent_uri, (*children, uri)), values)


def _find_files_beside(uri: str, scores: Any) -> None:
    def found(kind: str, name: Any) -> Any:
        if not isinstance(name, str):
            return name
        file, colon, function = name.rpartition(":") if kind == "python" else (name, "", "")
        return (file and _beside(uri, file, ())) + colon + function

    if isinstance(scores, dict) and (robots := scores.get("robots")):
        holder, key = (robots, "input") if isinstance(robots, dict) else (scores, "robots")
        if isinstance(names := holder.get(key), list):
            holder[key] = [found("robots", name) for name in names]
        elif names:
            holder[key] = found("robots", names)
    for kind, key in _FILE_KEYS.items():
        entries = scores.get(kind) if isinstance(scores, dict) else None
        for name, entry in entries.items() if isinstance(entries, dict) else ():
            if not isinstance(entry, dict):
                entries[name] = found(kind, entry)  # type: ignore[index]
            elif key in entry:
                entry[key] = found(kind, entry[key])


def _beside(uri: str, name: str, presets: Sequence[str]) -> str:
    """A file named in a settings file is looked for next to it first."""
    neighbour = storage.join(posixpath.dirname(uri), name)
    is_relative = name.lower() not in presets and "://" not in name and not name.startswith("/")
    return neighbour if is_relative and storage.exists(neighbour) else name


def _merged(base: Mapping[str, Any], changes: Mapping[str, Any], at: _Key = ()) -> dict[str, Any]:
    """Merge `changes` into `base`. A key may be dotted, and a known one may be in any case."""
    merged = dict(base)
    for key, value in changes.items():
        # Spark's own property names have dots and capitals.
        if at != ("spark", "conf") and at[-1:] != ("types",):
            key, _, rest = str(key).partition(".")
            key, value = key.lower(), {rest: value} if rest else value
        if isinstance(value, dict):
            below = merged.get(key)
            is_score = at[:1] == ("scores",) and (len(at) == 2 or key in ("ut1", "robots"))
            if is_score and isinstance(below, str | list):
                below = {SHORT_FORM: below}
            base = below if isinstance(below, dict) and value else {}
            value = _merged(base, value, (*at, key))
        merged[key] = value
    return merged


def _tidied(values: Mapping[str, Any], model: type[BaseModel]) -> dict[str, Any]:
    """Let null stand for a setting's default, and take a choice in any letter case."""
    tidy = {}
    for key, value in values.items():
        known = model.model_fields.get(key)
        if known and value is None:
            continue
        if known and isinstance(value, dict):
            section = _section(model, key)
            kept = {name: entry for name, entry in value.items() if entry is not None}
            value = _tidied(value, section) if section else kept
        elif known and typing.get_origin(known.annotation) is typing.Literal:
            value = value.lower() if isinstance(value, str) else value
        tidy[key] = value
    return tidy


def _section(model: type[BaseModel], name: str) -> type[BaseModel] | None:
    kind = model.model_fields[name].annotation
    return kind if isinstance(kind, type) and issubclass(kind, BaseModel) else None


def _holds(values: Any, key: _Key) -> bool:
    if not key or not isinstance(values, dict):
        return True
    return key[0] in values and _holds(values[key[0]], key[1:])


def _nearest(key: _Key, value: Any) -> str:
    while isinstance(value, dict) and value:
        below, value = next(iter(value.items()))
        key = (*key, below)
    names = [*setting_names(), *setting_names(RobotsEntry, "scores.robots.")]
    same_ending = [name for name in names if name.endswith(f".{key[-1]}")]
    # The right name under the wrong section is a near miss too.
    hint = did_you_mean(".".join(key), names) or did_you_mean(key[-1], same_ending)
    return hint or " conf/default.yaml lists them all."
