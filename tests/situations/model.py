from typing import NamedTuple

from kgraph_platform.estate.filter import Filter
from kgraph_platform.model.elements import payload_hash
from kgraph_platform.model.events import Event
from kgraph_platform.questions.answers import Questions
from kgraph_platform.settings import Settings
from kgraph_platform.store.sqlite import SqliteStore
from tests.support.spans import Span


class Situation(NamedTuple):
    spans: list
    rows: set
    hurt: dict = {}  # noqa: RUF012
    """For a name, all that `impact` gives."""
    not_stored: tuple = ()
    collector_misses: set = frozenset()
    """Rows that need a pair which the Collector does not make."""


def pod(name, namespace, service=None, **more):
    """The resource of a Deployment's pod. In `more`, a `_` stands for a dot."""
    return {
        "service.name": service or name,
        "k8s.namespace.name": namespace,
        "k8s.deployment.name": name,
        "k8s.pod.name": f"{name}-6c9d7f5b8-x2k4p",
    } | {key.replace("_", "."): value for key, value in more.items()}


def http(url):
    return {"http.request.method": "GET", "url.full": url}


def chain(*steps):
    """Each step is a resource, a kind and perhaps attributes, and is the parent of the next."""
    spans = []
    for step in steps:
        spans.append(Span(*step, parent=spans[-1] if spans else None))
    return spans


def check(situation, elements, registry, folder, missing=frozenset()):
    with questions_about(elements, registry, folder) as graph:
        assert {f"{row['from']} -> {row['to']}" for row in graph.deps()} == situation.rows - missing
        for name, expected in situation.hurt.items():
            assert {hurt["name"] for hurt in graph.impact(name)} == expected, name
    assert not [text for text in situation.not_stored if text in repr(elements)]


def questions_about(elements, registry, folder, filter=Filter()):  # noqa: B008
    store = SqliteStore(folder / "graph.db")
    store.migrate(registry)
    times = {"observed_ns": 1, "now_ns": 1, "first_seen_ns": 1}
    store.apply(Event.of(element.id, element, payload_hash(element), **times) for element in elements)
    return Questions(store, Settings(folder), filter)
