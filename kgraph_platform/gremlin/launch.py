"""Starts a server for a data folder, either to keep running or for a single query."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from pydantic import SecretStr

from kgraph_platform.gremlin.errors import GremlinError
from kgraph_platform.gremlin.part import check_health
from kgraph_platform.gremlin.provider import provider_of
from kgraph_platform.gremlin.server import GremlinServer
from kgraph_platform.gremlin.settings import GremlinSettings, source_name
from kgraph_platform.ports import LOOPBACK, any_free_port
from kgraph_platform.settings import Settings
from kgraph_platform.store.base import GraphStore

if TYPE_CHECKING:
    from kgraph_platform.gremlin.client import Graph

OpenStore = Callable[[Settings], GraphStore]

_QUICK_START = ("-XX:TieredStopAtLevel=1",)


def server_for(
    settings: Settings, gremlin: GremlinSettings, open_store: OpenStore, jvm_options: tuple[str, ...] = ()
) -> GremlinServer:
    provider = provider_of(settings) if gremlin.backend == "arangodb" else None
    return GremlinServer(
        gremlin, lambda: open_store(settings), source_name(settings.home), provider, jvm_options
    )


@contextmanager
def graph_for(settings: Settings, open_store: OpenStore, say: Callable[[str], None]) -> Iterator["Graph"]:
    """Connect to `gremlin.url`, or to the data folder's running server, or else start a private one."""
    from kgraph_platform.gremlin.client import Graph
    from kgraph_platform.gremlin.connection import Address, Connection

    gremlin = GremlinSettings.of(settings)
    with ExitStack() as stack:
        if not gremlin.url and not _serves_this_folder(gremlin, settings):
            gremlin = _private(gremlin)
            stack.enter_context(server_for(settings, gremlin, open_store, _QUICK_START))
            say("Started a server for this query. While `kgraph gremlin` runs, queries start at once.")
        yield stack.enter_context(Graph(Connection(Address.of(gremlin), gremlin.answer_within, retry_for=0)))


def _serves_this_folder(gremlin: GremlinSettings, settings: Settings) -> bool:
    try:
        check_health(gremlin, source_name=source_name(settings.home))
    except GremlinError:
        return False
    return True


def _private(gremlin: GremlinSettings) -> GremlinSettings:
    host, port = LOOPBACK, any_free_port()
    password = SecretStr(secrets.token_urlsafe())
    return gremlin.model_copy(
        update={"host": host, "port": port, "password": password, "tls_certificate": None, "tls_key": None}
    )
