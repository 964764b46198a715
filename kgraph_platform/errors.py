"""Failures that a user can act on."""

import sys
from importlib.util import find_spec


class KgraphError(Exception):
    """Its message names the cause and the place, so commands print it without a traceback."""


class FormatTooNewError(KgraphError):
    def __init__(self, what: str, found: object, supported: object) -> None:
        super().__init__(
            f"{what} has format version {found}, and this kgraph reads up to {supported}. "
            "Upgrade kgraph to open it."
        )


def check_format_version(what: str, found: object, supported: int) -> None:
    """Refuse data that a later kgraph wrote. A version that is not a whole number counts as later."""
    if not isinstance(found, int) or found > supported:
        raise FormatTooNewError(what, found, supported)


def why_unavailable(module: str) -> str | None:
    """Return why no extra can provide `module` on this Python. The markers in pyproject.toml say the same."""
    major, minor = sys.version_info[:2]
    if module == "pyflink" and (major, minor) >= (3, 13):
        return (
            f"Flink 2.2 runs on Python 3.11 and 3.12, and this is {major}.{minor}. "
            "For the streaming profile, install kgraph with its 'streaming' extra on one of those."
        )
    return None


def require_extra(extra: str, module: str) -> None:
    """Fail with the install command unless `module`, which `extra` provides, is there."""
    if find_spec(module) is None:
        install = f"In kgraph's source folder, run: pip install '.[{extra}]'"
        raise KgraphError(why_unavailable(module) or f"This needs kgraph's '{extra}' extra. {install}")
