"""State frames and the records of each topic, through what would next be done with them."""

from functools import cache
from pathlib import Path

import msgspec

from kgraph_platform.crawler.connectors.tuples import Outcome
from kgraph_platform.engines.streaming.records import DeadLetter, Declaration, RecordUpdate
from kgraph_platform.errors import FormatTooNewError
from kgraph_platform.extraction.evidence import decode_evidence
from kgraph_platform.lifecycle.expiry_clock import ExpiryClock
from kgraph_platform.lifecycle.intake import Intake
from kgraph_platform.lifecycle.merge import Lifecycle
from kgraph_platform.lifecycle.pinned import source_record
from kgraph_platform.lifecycle.state import Deadlines
from kgraph_platform.model.contributions import Contribution, Publication, Sighting
from kgraph_platform.model.elements import Edge, Node
from kgraph_platform.model.events import Event
from kgraph_platform.model.provenance import Place, Provenance, Source, provenance_of
from kgraph_platform.model.tally import Tally
from kgraph_platform.questions.health import health
from kgraph_platform.store.base import SOURCE_RECORDS, STATUS_RECORDS
from kgraph_platform.store.sqlite import SqliteStore
from kgraph_platform.store.status import StatusWriter
from tests.fuzz.target import REGISTRY, Target
from tests.fuzz.trace_targets import POLICY, REQUEST
from tests.fuzz.trace_targets import TARGETS as TRACE_TARGETS
from tests.support.spans import START_NS
from tests.support.stores import delete, upsert

_SOURCE = Source("repository", "crawl")
_PROVENANCE = Provenance(_SOURCE, "test", (Place("compose.yaml", 3),)).as_attributes()
_NODE = Node("service::desk", "service", {"service.name": "desk", "weights": [1.5, None], **_PROVENANCE})
_EDGE = Edge.between(_NODE.id, "calls", _NODE.id, _PROVENANCE)
_LIFECYCLE = Lifecycle(POLICY, Tally())


class _State:
    def __init__(self):
        self.head, self.frames = None, {}
        self.read_contributor = self.frames.get

    def read_head(self):
        return self.head

    def write_head(self, frame):
        self.head = frame

    def write_contributor(self, contributor_id, frame):
        self.frames[contributor_id] = frame

    def contributors(self):
        return [each for each in self.frames.items() if each[1]]

    def move_timers(self, old, new):
        pass


@cache
def _store():
    store = SqliteStore(Path(":memory:"))
    store.migrate(REGISTRY)
    return store


def _stored(event):
    """What the indexer accepts, every question must be able to read."""
    store = _store()
    try:
        store.apply([event])
        return [provenance_of(each.attributes) for each in store.elements(with_waiting_edges=True)] or True
    finally:
        store.reset()


def _observed(sighting):
    """What the job accepts must not fail it later, again after each restart."""
    state = _State()
    try:
        event = _LIFECYCLE.observe(state, sighting, START_NS)
        _LIFECYCLE.observe(state, sighting, START_NS)
        return Event.parse(event.to_json())
    except Exception as error:
        raise AssertionError("accepted, but the lifecycle or the indexer cannot take it") from error


def _evidence(_, data):
    list(decode_evidence(REGISTRY, data, Tally()))
    sightings = Intake(REGISTRY, POLICY, Tally()).accept(data, START_NS).sightings
    return list(map(_observed, sightings))


def _sighting(element, contributor="one"):
    return Sighting(Contribution(element, contributor, 10**9), START_NS)


def _state_of(element):
    state = _State()
    _LIFECYCLE.observe(state, _sighting(element), START_NS)
    return state


def _frame(name, data):
    state = _state_of(_NODE)
    if name.startswith("contributor"):
        state.frames["one"] = data
    else:
        state.head = data
    events = [
        _LIFECYCLE.observe(state, _sighting(_NODE, "other"), START_NS),
        _LIFECYCLE.expire(state, Deadlines(0, 0), START_NS),
        _LIFECYCLE.observe(state, _sighting(_NODE), START_NS),
    ]
    return [event and event.to_json() for event in events]


def _declaration(_, data):
    sighting = Declaration.parse(data).sighting
    return provenance_of(_observed(sighting).element.attributes) if sighting else True


def _record(_, data):
    update, store = RecordUpdate.parse(data), _store()
    store.put_record(update.kind, update.name, update.record)
    try:
        return health(store, START_NS // 10**6)
    finally:
        store.put_record(update.kind, update.name, None)


def _status():
    facts = ExpiryClock(POLICY, START_NS).facts() | {"last_evidence_at_unix_ms": START_NS // 10**6}
    StatusWriter(_store(), "lifecycle", Tally()).renew(START_NS, running=True, **facts)
    record = _store().record(STATUS_RECORDS, "lifecycle")
    _store().put_record(STATUS_RECORDS, "lifecycle", None)
    return RecordUpdate(kind=STATUS_RECORDS, name="lifecycle", record=record)


def _source():
    record = source_record(Publication(_SOURCE, ["."], {}), START_NS)
    return RecordUpdate(kind=SOURCE_RECORDS, name=_SOURCE.name, record=record)


def _queued(name, data):
    from kgraph_platform.crawler.runner.sharing import topics

    return topics.decode(data, getattr(topics, name))


TARGETS = {
    "evidence": Target(_evidence, {"request.metrics": TRACE_TARGETS["receiver"].read("", REQUEST)[0]}),
    "state-frames": Target(
        _frame,
        {
            "node.frame": _state_of(_NODE).head,
            "edge.frame": _state_of(_EDGE).head,
            "contributor.frame": _state_of(_NODE).frames["one"],
        },
    ),
    "events": Target(
        lambda _, data: _stored(Event.parse(data)),
        {"node": upsert(_NODE).to_json(), "edge": upsert(_EDGE).to_json(), "delete": delete(_NODE).to_json()},
    ),
    "declarations": Target(
        _declaration,
        {
            "node": Declaration.upsert(_sighting(_NODE), "digest").to_json(),
            "edge": Declaration.upsert(_sighting(_EDGE), "digest").to_json(),
            "retract": Declaration.retract("one", _NODE.id).to_json(),
        },
    ),
    "records": Target(_record, {"status": _status().to_json(), "source": _source().to_json()}),
    "dead-letters": Target(
        lambda _, data: DeadLetter.parse(data),
        {"letter": msgspec.json.encode(DeadLetter.of("job", "topic", b"\0", "why", 0, 1))},
    ),
    "crawl-queue": Target(
        _queued,
        {
            "Assignment": b'{"format": 1, "crawl": "a", "source": {"path": "."}, "work": {"fetchKey": "a"}}',
            "Result": msgspec.json.encode({"crawl": "a", "outcome": Outcome("a", "parsed", facts=b"[]")}),
        },
        (ValueError, FormatTooNewError),
    ),
}
