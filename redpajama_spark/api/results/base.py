"""What every result has in common."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from redpajama_spark.text.terminal import inert

# A nested JSON object.
Fields = dict[str, Any]


class Result:
    """The result of a command. Its attributes are the keys that `--json` prints.

    It shows itself as the text that the command prints, in a notebook too.
    """

    def __init__(self, values: Mapping[str, Any]) -> None:
        vars(self).update(values)

    def lines(self) -> Iterator[str]:
        """Yield the lines of text that the command prints."""
        raise NotImplementedError

    def to_json(self) -> str:
        return json.dumps(vars(self), indent=2, default=str)

    def to_dict(self) -> Fields:
        """Return what `--json` prints, as plain dicts, lists, strings and numbers."""
        return dict(json.loads(self.to_json()))

    def __repr__(self) -> str:
        return inert("\n".join(self.lines()))
