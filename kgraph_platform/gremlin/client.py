"""The typed client: gremlinpython's traversals, with the generated types as results."""

from typing import Any

from gremlin_python.driver.remote_connection import RemoteConnection, RemoteTraversal
from gremlin_python.process.anonymous_traversal import traversal
from gremlin_python.process.graph_traversal import GraphTraversal, GraphTraversalSource
from gremlin_python.process.strategies import OptionsStrategy
from gremlin_python.process.traversal import Bytecode, Traverser
from pydantic import SecretStr

from kgraph_platform.closing import Closing
from kgraph_platform.gremlin.connection import Address, Connection
from kgraph_platform.gremlin.results import typed_result
from kgraph_platform.gremlin.settings import GremlinSettings
from kgraph_platform.model.typed import TypedNode
from kgraph_platform.registry.definitions import storage_name
from kgraph_platform.settings import Settings

_REQUEST_OPTIONS = ("evaluationTimeout", "batchSize", "materializeProperties")


class Graph(Closing):
    """A Gremlin server's graph. `connect` makes one."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.g: GraphTraversalSource = traversal().with_(_TypedRemote(connection))

    def nodes(self, node_type: type[TypedNode], **equal_to: Any) -> GraphTraversal:
        """Start a traversal at the nodes of a type whose fields match these values or predicates."""
        if unknown := sorted(equal_to.keys() - (node_type.model_fields.keys() - {"element_type"})):
            raise TypeError(f"{node_type.__name__} has no field {', '.join(unknown)}")
        start = self.g.V().has_label(storage_name(node_type.TYPE))
        for name, value in equal_to.items():
            start = start.has_not(name) if value is None else start.has(name, value)
        return start

    def query(self, text: str, /, **variables: Any) -> list[Any]:
        """Run Gremlin that is written as text. Values that come from users belong in `variables`."""
        arguments = {"gremlin": text, "language": "gremlin-lang", "bindings": variables}
        return list(map(typed_result, self._connection.submit("", "eval", arguments)))

    def close(self) -> None:
        self._connection.close()


class _TypedRemote(RemoteConnection):  # type: ignore[misc]  # gremlinpython has no annotations
    def __init__(self, connection: Connection) -> None:
        super().__init__(connection.address.url, "g")
        self._connection = connection

    def submit(self, bytecode: Bytecode) -> RemoteTraversal:
        options = {
            name: value
            for _, *arguments in bytecode.source_instructions
            for strategy in arguments
            if isinstance(strategy, OptionsStrategy)
            for name, value in strategy.configuration.items()
            if name in _REQUEST_OPTIONS
        }
        traversers = self._connection.submit("traversal", "bytecode", {**options, "gremlin": bytecode})
        return RemoteTraversal(
            iter([Traverser(typed_result(result.object), result.bulk) for result in traversers])
        )


def connect(
    url: str | None = None,
    *,
    password: str | None = None,
    timeout: float | None = None,
    retry_for: float = 10,
) -> Graph:
    """Connect to the server at `url`, or else to the one that the settings name.

    Nothing is sent until the first traversal. `timeout` is how many seconds the server may stay silent. While
    it is down, a traversal is tried again for `retry_for` seconds.
    """
    settings = GremlinSettings.of(Settings.load(), url=url, password=password and SecretStr(password))
    return Graph(Connection(Address.of(settings), timeout or settings.answer_within, retry_for))
