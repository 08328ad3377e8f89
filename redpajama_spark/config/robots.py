"""Settings of the score that applies robots.txt files: see docs/opt-outs.md."""

import os
import re
from typing import Any

from pydantic import field_validator, model_validator

from redpajama_spark.config.entries import ScoreEntry, anchored_or_glob

# The list that Apertus used (arXiv 2509.14233), without its two versions of CCBot.
DEFAULT_AGENTS = (
    *("AI2Bot", "Applebot-Extended", "Bytespider", "CCBot", "ClaudeBot"),
    *("cohere-training-data-crawler", "Diffbot", "FacebookBot", "Google-Extended", "GPTBot"),
    *("Meta-ExternalAgent", "PanguBot", "*"),
)
# RFC 9309 allows no digit or dot in a product token, but crawlers have them.
PRODUCT_TOKEN = r"[A-Za-z0-9_.-]+"
_AGENT = re.compile(rf"\*|{PRODUCT_TOKEN}(?:/[\w.]*)?")
_CRAWL_IDS = re.compile(r"(?i)(?:[\s,]*+CC-MAIN-\d{4}-\d\d)++[\s,]*")


def _words(text: str) -> list[str]:
    return text.replace(",", " ").split()


class RobotsEntry(ScoreEntry):
    main_key = "input"

    input: tuple[str, ...]
    """Crawl ids, or WARC files of robots.txt responses, or folders, globs or listings of them."""
    agents: tuple[str, ...] = DEFAULT_AGENTS
    """A page is blocked if it is disallowed for any of these. `*` is a crawler with no group."""

    @property
    def product_tokens(self) -> tuple[str, ...]:
        """The agents as they are compared: in lower case, and without a version."""
        return tuple(sorted({agent.partition("/")[0].lower() for agent in self.agents}))

    @model_validator(mode="before")
    @classmethod
    def _from_inputs_alone(cls, entry: Any) -> Any:
        return {"input": entry} if isinstance(entry, list | tuple | os.PathLike) else entry

    @field_validator("input", mode="before")
    @classmethod
    def _as_inputs(cls, given: Any) -> Any:
        # Only crawl ids are split, since a path may hold a comma or a space.
        if isinstance(given, str) and _CRAWL_IDS.fullmatch(given):
            given = _words(given)
        names = given if isinstance(given, list | tuple) else [given]
        if not names or not all(isinstance(n, str | os.PathLike) and str(n).strip() for n in names):
            raise ValueError("give a crawl id such as CC-MAIN-2025-05, or WARC files")
        return [anchored_or_glob(os.fspath(name)) for name in names]

    @field_validator("agents", mode="before")
    @classmethod
    def _as_agents(cls, given: Any) -> Any:
        agents = _words(given) if isinstance(given, str) else given
        if not agents or not isinstance(agents, list | tuple):
            raise ValueError("give one agent or more, such as GPTBot, or null for the default list")
        for agent in agents:
            if not isinstance(agent, str) or not _AGENT.fullmatch(agent.strip()):
                raise ValueError(
                    f"{agent!r} is no product token. Give the name that a `User-agent` line would "
                    "have, such as GPTBot or *"
                )
        return [agent.strip() for agent in agents]
