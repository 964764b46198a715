"""What can go wrong with a traversal."""

from kgraph_platform.errors import KgraphError


class GremlinError(KgraphError):
    """The traversal failed. The subclasses say why."""


class RefusedError(GremlinError):
    """The traversal holds something that the allow-list does not name."""


class MalformedQueryError(GremlinError):
    """The traversal is not valid Gremlin."""


class StoppedError(GremlinError):
    """The traversal passed the time limit, or filled the server's memory."""


class AuthenticationError(GremlinError):
    """The password is missing or wrong."""


class UnavailableError(GremlinError):
    """The server cannot be reached, or is busy. The same traversal may succeed later."""


_BY_STATUS = {
    401: AuthenticationError,
    403: RefusedError,
    407: AuthenticationError,
    429: UnavailableError,
    498: MalformedQueryError,
    598: StoppedError,
}


def error_for(status: int, message: str) -> GremlinError:
    return _BY_STATUS.get(status, GremlinError)(message)
