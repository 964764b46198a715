"""A call as a service graph's metrics name it: by services and addresses, never by pods."""

from typing import NamedTuple

# These are attributes in a form that can be a key.
Items = tuple[tuple[str, str], ...]

SERVICE = "service.name"
ENVIRONMENT = "deployment.environment.name"
HOST = "server.address"
PORT = "server.port"
TOPIC = "messaging.destination.name"
OPERATION = "messaging.operation.type"

SERVICE_SCOPES = ("service.namespace", "k8s.cluster.name", "k8s.namespace.name", ENVIRONMENT)
"""With its name, these say which service an end is."""
PEER_NAMES = (
    TOPIC,
    "cloud.service.resource",
    HOST,
    "service.peer.name",
    "cloud.service.name",
    "rpc.service",
    "db.namespace",
    "db.system.name",
)
"""What a span may call the other end, the most telling first."""
PEER_ATTRIBUTES = (*PEER_NAMES, PORT, "messaging.system", OPERATION)


class Call(NamedTuple):
    caller: Items
    callee: Items = ()
    """It is empty if only `attributes` name the other end."""
    attributes: Items = ()
    kind: str = "client"
    """That of the caller's span. A consumer is the caller of its topic."""

    @property
    def peer_name(self) -> str:
        stated = dict(self.callee or self.attributes)
        return next(filter(None, map(stated.get, (SERVICE, *PEER_NAMES))), "")

    @property
    def environment(self) -> str | None:
        """Other generators may use the attribute's older name."""
        stated = dict(self.caller)
        return stated.get(ENVIRONMENT) or stated.get("deployment.environment")

    @property
    def is_query(self) -> bool:
        return any(name.startswith("db.") for name, _ in self.attributes)


class Example(NamedTuple):
    """A trace in which a call was made."""

    trace_id: str
    at_ms: int
    is_failed: bool

    @property
    def rank(self) -> int:
        """In an incident a failure says more than a success, unless it is a quarter of an hour older."""
        return self.at_ms + 900_000 * self.is_failed
