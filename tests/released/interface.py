"""Describe the interface of whichever version is installed, as plain data."""

import dataclasses
import hashlib
import importlib
import inspect
import json
import tomllib
import typing

import typer.main
import yaml
from deltalake import DeltaTable

from redpajama_spark.cli.app import app
from redpajama_spark.config.loading import setting_names
from redpajama_spark.config.settings import Settings
from tests.paths import ROOT

_KINDS = {bool: "switch", int: "integer", float: "number"}


def commands(group=None, prefix=""):
    """Return Typer's commands by their full names, such as `train dsir`."""
    found = {}
    for name, command in (group or typer.main.get_command(app)).commands.items():
        is_group = hasattr(command, "commands")
        found |= commands(command, f"{prefix}{name} ") if is_group else {prefix + name: command}
    return found


def flags():
    return {name: _flags_of(command) for name, command in commands().items()}


def _flags_of(command):
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    named = {f"argument {number}": each for number, each in enumerate(arguments, 1)}
    for option in command.params:
        if option not in arguments:
            named |= dict.fromkeys([*option.opts, *option.secondary_opts], option)
    # As a list, which must not grow: a new required flag would break existing scripts.
    required = sorted(name for name, flag in named.items() if flag.required)
    parameters = inspect.signature(command.callback, eval_str=True).parameters
    described = {name: _describe_flag(flag, parameters[flag.name]) for name, flag in named.items()}
    return {"required": required, **described}


def _describe_flag(flag, parameter):
    # Typer's own classes for types differ between its versions, so this reads the annotation.
    kind = parameter.annotation
    while inner := typing.get_args(kind):
        kind = inner[0]
    facts = [_KINDS.get(kind, "text")]
    if flag.multiple or flag.nargs == -1:
        facts.append("repeatable")
    if not flag.required and flag.default not in (None, (), []):
        default = float(flag.default) if facts[0] == "number" else flag.default
        facts.append(f"default {json.dumps(default)}")
    return ", ".join(facts)


def settings():
    """Return each default as JSON text, so that an empty mapping must stay empty."""
    defaults = Settings().model_dump(mode="json")
    return {name: json.dumps(at_key(defaults, name)) for name in setting_names()}


def at_key(values, dotted_key):
    for part in dotted_key.split("."):
        values = values[part]
    return values


def setting_choices():
    choices = {}
    for name in setting_names():
        kind = Settings
        for part in name.split("."):
            kind = kind.model_fields[part].annotation
        if typing.get_origin(kind) is typing.Literal:
            choices[name] = list(typing.get_args(kind))
    return choices


def presets():
    """Return a digest of what each preset says. Comments and layout do not count."""
    conf = ROOT / "conf"
    files = sorted([*conf.glob("*.yaml"), *conf.glob("recipes/*.yaml")])
    found = {
        str(file.relative_to(ROOT)): digest(yaml.safe_load(file.read_text())) for file in files
    }
    # This one lists every setting, so it grows with them.
    return found | {"conf/default.yaml": "the defaults"}


def digest(value):
    return hashlib.sha256(json.dumps(value, default=str).encode()).hexdigest()[:12]


def packaging():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = dict.fromkeys(project["optional-dependencies"], "present")
    return {"name": project["name"], "scripts": project["scripts"], "extras": extras}


def python_names(names_by_module):
    """Describe those of the names that exist."""
    found = {}
    for path, names in names_by_module.items():
        module = importlib.import_module(path)
        found[path] = {n: _describe(getattr(module, n)) for n in names if hasattr(module, n)}
    return found


def _describe(thing):
    if marker := getattr(thing, "_fixture_function_marker", None):
        return f"fixture, {marker.scope} scope"
    if not inspect.isclass(thing):
        return _parameters(thing)
    members = {"()": _parameters(thing)}
    if dataclasses.is_dataclass(thing):
        members |= {field.name: "attribute" for field in dataclasses.fields(thing)}
    for name, member in inspect.getmembers(thing):
        if not name.startswith("_"):
            members[name] = _parameters(member) if inspect.isfunction(member) else "attribute"
    return members


def _parameters(function):
    required, described = [], {}
    for position, parameter in enumerate(inspect.signature(function).parameters.values(), 1):
        facts = [parameter.kind.description]
        if parameter.kind < parameter.VAR_POSITIONAL:
            facts.append(f"number {position}")
        if parameter.default is not parameter.empty:
            facts.append(f"default {parameter.default!r}")
        elif parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            required.append(parameter.name)
        described[parameter.name] = ", ".join(facts)
    return {"(required)": required, **described}


def tables(folder):
    """Return the columns, partitions and protocol of each Delta table in a folder."""
    found = {}
    for log in sorted(folder.glob("*/_delta_log")):
        table = DeltaTable(log.parent)
        protocol, metadata = table.protocol(), table.metadata()
        fields = json.loads(table.schema().to_json())["fields"]
        found[log.parent.name] = {
            "format": metadata.configuration["redpajama.formatVersion"],
            "protocol": [protocol.min_reader_version, protocol.min_writer_version],
            "partitions": metadata.partition_columns,
            "columns": {field["name"]: _sql_type(field["type"]) for field in fields},
        }
    return found


def _sql_type(kind):
    if isinstance(kind, str):
        return kind
    if kind["type"] == "array":
        return f"array<{_sql_type(kind['elementType'])}>"
    fields = (f"{field['name']} {_sql_type(field['type'])}" for field in kind["fields"])
    return f"struct<{', '.join(fields)}>"


def json_keys(value, at=""):
    """Return the path of every key in a JSON value, such as `versions[].words`, with its type."""
    if isinstance(value, dict):
        below = [json_keys(item, f"{at}.{key}" if at else key) for key, item in value.items()]
        kind = "object"
    elif isinstance(value, list):
        below, kind = [json_keys(item, f"{at}[]") for item in value], "list"
    else:
        below = []
        kind = {str: "text", bool: "boolean", type(None): "null"}.get(type(value), "number")
    found = {at: kind} if at else {}
    for keys in below:
        for key, its_kind in keys.items():
            # The items of a list can differ. The result must not depend on their order.
            kinds = {*found.get(key, its_kind).split(" or "), *its_kind.split(" or ")}
            found[key] = " or ".join(sorted(kinds))
    return found
