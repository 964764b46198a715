"""The `arangodb` back end: the registry's graph properties, joined with the `[arango]` settings."""

from base64 import b64encode
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from kgraph_platform.errors import KgraphError
from kgraph_platform.gremlin.server import ProviderProperties
from kgraph_platform.registry.definitions import Registry
from kgraph_platform.registry.generate.provider import PREFIX, graph_properties
from kgraph_platform.settings import Settings
from kgraph_platform.store.arango.settings import ArangoSettings


def provider_of(settings: Settings) -> ProviderProperties:
    arango = ArangoSettings.of(settings)
    if not arango.url:
        raise KgraphError("gremlin.backend is 'arangodb', but the graph is in SQLite: arango.url is not set.")
    return partial(_properties, arango)


def _properties(arango: ArangoSettings, registry: Registry) -> dict[str, Any]:
    url = urlsplit(arango.url)
    uses_tls = url.scheme == "https"
    user, password = arango.account("reader")
    connection = {
        "graph.db": arango.database,
        "graph.name": arango.graph,
        "driver.hosts": url.netloc if url.port else f"{url.netloc}:{443 if uses_tls else 80}",
        "driver.user": user,
        "driver.password": password,
        "driver.timeout": str(round(arango.timeout * 1000)),
        # Use HTTP/1.1, as the store does. A proxy may not speak HTTP/2, which is the driver's default.
        "driver.protocol": "HTTP_JSON",
        "driver.useSsl": str(uses_tls).lower(),
    }
    if arango.ca_file:
        connection["driver.sslCertValue"] = b64encode(arango.ca_file.read_bytes()).decode()
    return graph_properties(registry) | {f"{PREFIX}.{key}": value for key, value in connection.items()}
