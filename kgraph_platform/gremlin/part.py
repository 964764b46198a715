"""The server as `kgraph up` and Dagster see it."""

from functools import partial

from kgraph_platform.errors import require_extra
from kgraph_platform.gremlin.errors import GremlinError
from kgraph_platform.gremlin.settings import GremlinSettings
from kgraph_platform.processes.running import KGRAPH, Part
from kgraph_platform.settings import Settings


def gremlin_part(settings: Settings) -> Part:
    require_extra("gremlin", "gremlin_python")
    return Part(
        "gremlin",
        [*KGRAPH, "gremlin"],
        partial(is_healthy, settings),
        ports={"gremlin.port": GremlinSettings.of(settings).port},
    )


def is_healthy(settings: Settings, seconds: float = 3.0) -> bool:
    try:
        check_health(GremlinSettings.of(settings), seconds)
    except GremlinError:
        return False
    return True


def check_health(gremlin: GremlinSettings, seconds: float = 3.0, source_name: str = "g") -> None:
    """Raise a `GremlinError` unless the server answers a traversal."""
    require_extra("gremlin", "gremlin_python")
    from kgraph_platform.gremlin.client import Graph
    from kgraph_platform.gremlin.connection import Address, Connection

    with Graph(Connection(Address.of(gremlin, source_name), seconds, retry_for=0)) as graph:
        # A look-up in an index reaches the back end, and is quick however large the graph is.
        graph.g.V().has("service", "service_name", "").count().next()
