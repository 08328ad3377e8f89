"""YAML that people type: settings and recipes, as files or as bundled presets."""

import re
from pathlib import Path
from typing import Any

import yaml

from redpajama_spark import storage
from redpajama_spark.decoding import decode_typed
from redpajama_spark.errors import UsageError, did_you_mean

_PACKAGE = Path(__file__).resolve().parent.parent
# The wheel carries `conf` inside the package; a checkout has it alongside.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"
MAX_YAML_BYTES = 1 << 20
# A line's indentation, and its key with the space after it.
_LAYOUT = re.compile(r"^[ \xa0-]*(?:[\w.-]+:[ \xa0]*)?", re.MULTILINE)


class _UniqueKeyLoader(yaml.SafeLoader):
    """Refuses a repeated key, and keeps keys as typed, so that the language `no` is not False."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    problem = f"'{key.value}' is given twice"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
                key.tag = "tag:yaml.org,2002:str"
        return super().construct_mapping(node, deep)


# Only true and false are booleans: `no` is Norwegian.
_UniqueKeyLoader.yaml_implicit_resolvers = {
    first: [entry for entry in entries if str(first) in "tTfF" or ":bool" not in entry[0]]
    for first, entries in yaml.SafeLoader.yaml_implicit_resolvers.items()
}


def parse_yaml(text: str, origin: str) -> Any:
    try:
        return yaml.load(text, _UniqueKeyLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        remedy = "Indent with spaces." if "'\\t'" in str(error.problem) else "Correct the YAML."
        raise UsageError(f"{origin}{line}: {error.problem}. {remedy}") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise UsageError(f"{origin} is not YAML text: {error}") from error


def _with_plain_spaces(text: str) -> str:
    """Text pasted from a web page has no-break spaces, which YAML takes for part of a word."""
    return _LAYOUT.sub(lambda layout: layout[0].replace("\xa0", " "), text)


def preset_names(folder: Path) -> list[str]:
    return sorted(path.stem for path in folder.glob("*.yaml"))


def locate(name: str, presets: Path, kind: str) -> str:
    """Return the URI of the bundled preset called `name`, else of the file at `name`."""
    names = preset_names(presets)
    if name.lower() in names:
        return str(presets / f"{name.lower()}.yaml")
    if storage.exists(name):
        return storage.absolute(name)
    raise UsageError(
        f"The {kind} '{name}' is neither a file nor a preset ({', '.join(names)})."
        + did_you_mean(name, names)
    )


def read_mapping(uri: str) -> dict[str, Any]:
    """Read a YAML file that holds `key: value` pairs. An empty file holds none."""
    try:
        with storage.open_file(uri) as stream:
            content = stream.read(MAX_YAML_BYTES + 1)
    except OSError as error:
        raise UsageError(f"{uri} cannot be read ({error}). Give a YAML file.") from error
    if len(content) > MAX_YAML_BYTES:
        raise UsageError(f"{uri} is over 1 MiB, too large for settings. Give a YAML file.")
    mapping = parse_yaml(_with_plain_spaces(decode_typed(content)), uri)
    if not isinstance(mapping, dict | None):
        raise UsageError(f"{uri} must hold `key: value` pairs, one to a line.")
    return mapping or {}
