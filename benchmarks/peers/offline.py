"""Forbid downloads, which would be counted as a peer's work. Its scripts import this first."""

import sys


def _refuse_network(event: str, arguments: tuple) -> None:
    is_remote = event == "socket.connect" and isinstance(arguments[1], tuple)
    if is_remote or event in ("socket.getaddrinfo", "socket.gethostbyname"):
        raise RuntimeError(f"A peer tried to use the network ({event}).")


sys.addaudithook(_refuse_network)
