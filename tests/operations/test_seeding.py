"""Seeds through the lifecycle itself, as the restoring job takes them."""

from collections import defaultdict

import pytest

from kgraph_platform.engines.streaming.records import Declaration
from kgraph_platform.engines.streaming.seeds import Seed, parse_with_seeds
from kgraph_platform.extraction.extractor import Extractor
from kgraph_platform.lifecycle.merge import Lifecycle
from kgraph_platform.lifecycle.policy import LifecycleSettings, Policy
from kgraph_platform.lifecycle.state import Deadlines
from kgraph_platform.model.contributions import Contribution, Sighting
from kgraph_platform.model.placement import Placement
from kgraph_platform.model.provenance import LIVE, Provenance, Source
from kgraph_platform.model.tally import Tally
from kgraph_platform.operations.backup.seeding import Seeding, key_of
from tests.support.memory_state import MemoryState
from tests.support.stores import service, upsert

HOUR = 3_600 * 10**9
BORN, TAKEN, RESTORED = 1_000 * HOUR, 2_000 * HOUR, 2_000 * HOUR + 1


class Job:
    def __init__(self, registry, elements, declarations, parse=parse_with_seeds):
        policy = Policy.of(LifecycleSettings(), registry)
        self.lifecycle, self.states, self.events = Lifecycle(policy, Tally()), defaultdict(MemoryState), []
        events = [upsert(element, first_seen_ns=BORN) for element in elements]
        self.records = list(Seeding(events, declarations, registry, policy).records(TAKEN))
        for record in self.records:
            self.take(parse(record.to_json()))

    def take(self, record):
        state = self.states[record.element_id]
        if record.sighting:
            self.events.append(self.lifecycle.observe(state, record.sighting, RESTORED))
        else:
            self.events.append(self.lifecycle.retract(state, record.source, RESTORED))

    def after(self, hours):
        now = TAKEN + round(hours * HOUR)
        self.events += [
            self.lifecycle.expire(each, Deadlines(now, now), now) for each in self.states.values()
        ]
        return self.graph

    @property
    def graph(self):
        last = {event.element_id: event.element for event in self.events if event}
        return {element_id: element for element_id, element in last.items() if element}


def said_by(name):
    return Provenance(LIVE if name == "live" else Source(name, "import")).as_attributes()


def declared(source, element, observed_ns=0):
    element = element.with_attributes(element.attributes | said_by(source))
    return Declaration.upsert(Sighting(Contribution(element, source, None), observed_ns), "digest")


DECLARATIONS = [
    declared("old", service("web", version=1, team="a"), BORN + 1),
    declared("new", service("web", version=2, team="b"), BORN + 2),
]
WEB = service("web", version=3, team="b", **said_by("live"), **said_by("old"), **said_by("new"))


def test_each_element_is_published_once_and_keeps_its_age(registry):
    job = Job(registry, [WEB], DECLARATIONS)
    assert [(each.element, each.first_seen_unix_nano) for each in job.events if each] == [(WEB, BORN)]
    assert len({key_of(each) for each in job.records}) == len(job.records)


def test_forgetting_leaves_the_live_part_and_expiry_the_pinned_one(registry):
    job = Job(registry, [WEB], DECLARATIONS)
    for source in ("old", "new"):
        job.take(Declaration.retract(source, WEB.id))
    assert job.after(hours=23) == {WEB.id: service("web", version=3, **said_by("live"))}
    assert job.after(hours=25) == {}
    pinned = service("web", version=2, team="b", **said_by("old"), **said_by("new"))
    assert Job(registry, [WEB], DECLARATIONS).after(hours=25) == {WEB.id: pinned}


def test_what_was_under_way_at_the_backup_is_finished(registry):
    arriving = declared("new", service("arriving"))
    job = Job(registry, [service("forgotten", **said_by("old"))], [arriving])
    assert job.graph == {arriving.element_id: arriving.element}


def test_any_other_job_takes_only_the_declarations(registry):
    job = Job(registry, [WEB, service("cart", **said_by("live"))], DECLARATIONS, Declaration.parse)
    assert job.graph == {WEB.id: service("web", version=2, team="b", **said_by("old"), **said_by("new"))}


@pytest.mark.parametrize("host", ["10.0.0.7", "db.example.com"])
def test_each_element_gets_the_ttl_that_evidence_would_give_it(registry, host):
    policy = Policy.of(LifecycleSettings(ttl_by_type={"service": 7_200 * 4}), registry)
    labels = {"service.name": "web", "span.kind": "client", "server.address": host, "server.port": "5432"}
    extractor = Extractor(registry, LIVE, policy.ttls_ns, Tally())
    seen = extractor.extract("peer", labels) + extractor.extract(
        "peer", labels | {"db.system.name": "postgresql", "db.namespace": "orders"}
    )
    assert {"database", "queries"} <= {each.element.type for each in seen}
    records = Seeding([upsert(each.element) for each in seen], [], registry, policy).records(TAKEN)
    ttls = {each.element_id: each.ttl_ns for each in records if isinstance(each, Seed)}
    assert ttls == {each.element.id: each.ttl_ns for each in seen}


def test_a_live_service_keeps_its_namespace(registry):
    cart = service("cart")
    cart.attributes |= said_by("live") | Placement("live", None, "shop").as_attributes()

    assert Job(registry, [cart], []).graph == {cart.id: cart}
