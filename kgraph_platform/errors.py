"""Failures that a user can act on."""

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


def require_extra(extra: str, module: str) -> None:
    """Fail with the install command unless `module`, which `extra` provides, is there."""
    if find_spec(module) is None:
        raise KgraphError(
            f"This needs kgraph's '{extra}' extra. In kgraph's source folder, run: pip install '.[{extra}]'"
        )
