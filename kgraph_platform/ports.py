"""Listening on a TCP port, and saying which setting to change when that fails."""

import errno
import socket

from kgraph_platform.errors import KgraphError

LOOPBACK = "127.0.0.1"


class CannotListenError(KgraphError):
    """Its message is two sentences: the problem, and then the fix."""


def address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def where_to_set(setting: str) -> str:
    """Name both ways to give a setting such as `kafka.port`."""
    return f"{setting} in kgraph.toml or KGRAPH_{setting.replace('.', '_').upper()}"


def open_listener(host: str, port: int, setting: str) -> socket.socket:
    """`setting` names the port, as `kafka.port` does. The host is taken to be `host` in the same table."""
    try:
        return _listener(host, port)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            fix = f"Stop what is there, or choose another port with {where_to_set(setting)}."
        elif error.errno == errno.EACCES:
            fix = f"Choose another port with {where_to_set(setting)}."
        else:
            fix = f"Choose an address of this machine with {where_to_set(setting.split('.')[0] + '.host')}."
        cause = (error.strerror or "").partition(" (")[0]
        raise CannotListenError(f"Cannot listen on {address(host, port)}: {cause}. {fix}") from None


def check_port(host: str, port: int, setting: str) -> None:
    """Fail now for a port that a server would find taken only later, or report less clearly."""
    open_listener(host, port, setting).close()


def is_free(port: int) -> bool:
    try:
        _listener(LOOPBACK, port).close()
    except OSError:
        return False
    return True


def any_free_port() -> int:
    with _listener(LOOPBACK, 0) as listener:
        return int(listener.getsockname()[1])


def _listener(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    return socket.create_server((host, port), family=family, backlog=1024)
