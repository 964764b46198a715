"""Changes with their true times, and the graph at an earlier time."""

import json
import time
from datetime import UTC, datetime

import pytest

from kgraph_platform.api import KgraphError, open_graph
from kgraph_platform.engines.profile import open_store
from kgraph_platform.settings import Settings
from tests.support.declared import Declared
from tests.support.spans import Span, call, ingest


def now():
    time.sleep(0.003)
    moment = time.time_ns() // 10**6
    time.sleep(0.003)
    return moment


class Timeline:
    """Numbers the steps of a story, and tells changes by the step in which they happened."""

    def __init__(self, kgraph):
        self.kgraph, self.marks = kgraph, [now()]

    def spans(self, *spans, source="spans"):
        ingest(self.kgraph, *spans, source=source)
        self.marks.append(now())

    def deploy(self, source="shop", **uses):
        with Declared(self.kgraph, source, is_linked=True) as declared:
            for name, addresses in uses.items():
                declared.compose(source, name, uses=addresses)
        self.marks.append(now())

    def changes(self, since=0, until=-1, **options):
        with open_graph(self.kgraph.home, **options) as graph:
            found = graph.changes(self.marks[since], self.marks[until])["changes"]
        return [
            (
                sum(mark < row["at_unix_ms"] for mark in self.marks),
                row["change"],
                f"{row['name']} {row['value']}".strip(),
            )
            for row in found
        ]


@pytest.fixture
def story(kgraph):
    return Timeline(kgraph)


def release(version, environment):
    return {"service.name": "api", "service.version": version, "deployment.environment.name": environment}


def test_a_dependency_is_dated_by_its_own_change_whatever_the_window(story):
    story.deploy(web=[], api=[], job=["api:80"])
    story.deploy(web=["api:80"], api=[], job=["api:80"])
    story.deploy(web=["api:80"], api=[], job=[])
    story.deploy(cron=[], job=[], api=[], web=["mail.example:25", "api:80"])

    told = [(2, "added", "web api"), (3, "removed", "job api")]
    assert story.changes(1, 3) == told
    assert [change for change in story.changes() if change[0] in (2, 3)] == told


def test_a_release_has_the_time_when_it_reached_each_environment(story, kgraph):
    def calls(version, environment, server):
        return call(
            release(version, environment),
            {"service.name": server, "deployment.environment.name": environment},
        )

    story.spans(*calls("1", "production", "db"), source="production")
    story.spans(*calls("2", "staging", "cache"), source="staging")
    story.spans(*calls("2", "production", "cache"), *calls("2", "production", "db"), source="production")

    arrived = [("added", "api 2"), ("added", "api cache"), ("added", "cache")]
    assert story.changes(1, env="prod") == [(3, "removed", "api 1"), *((3, *change) for change in arrived)]
    assert {change[0] for change in story.changes(1, env="staging")} == {2}
    (fact,) = kgraph.json("why", "api", "cache", "--env", "production")["evidence"]
    assert story.marks[2] < fact["first_seen_unix_ms"] < story.marks[3]
    assert (
        kgraph.json("why", "api", "cache", "--env", "staging")["evidence"][0]["first_seen_unix_ms"]
        < story.marks[2]
    )

    with open_store(Settings(kgraph.home), "writer") as store:
        store.trim_log(now(), 0)
    assert (
        kgraph.json("why", "api", "cache", "--env", "production")["evidence"][0]["first_seen_unix_ms"] is None
    )


def test_a_rollback_shows_both_steps(story):
    for version, server in (("1", "old"), ("2", "new"), ("1", "old")):
        story.spans(
            *call(release(version, "production"), server), Span("old", "server"), Span("new", "server")
        )

    forth = [("removed", "api 1"), ("added", "api 2"), ("added", "api new"), ("removed", "api old")]
    back = [("added" if change == "removed" else "removed", what) for change, what in forth]
    assert story.changes(1) == [*((2, *change) for change in forth), *((3, *change) for change in back)]


def test_a_display_name_that_changes_is_no_removal(story):
    story.deploy("wiki", wiki=["db:5432", "pay:80"], db=[])
    story.deploy("blog", db=[])
    story.deploy("money", pay=[])
    story.spans(Span({"service.name": "wiki", "service.namespace": "docs"}, "server"))

    assert story.changes(1) == [(2, "added", "blog/db"), (3, "added", "pay")]
    assert (1, "added", "wiki pay") in story.changes()


def test_a_broker_that_a_topic_comes_to_stand_for_is_no_removal(story):
    story.deploy(api=["kafka:9092"], kafka=[])
    story.spans(
        Span("api", "producer", {"messaging.system": "kafka", "messaging.destination.name": "orders"})
    )
    assert story.changes(1) == [(2, "added", "api orders")]


def test_elements_that_arrive_one_by_one_tell_what_one_write_would(story, kgraph):
    topic = {"messaging.system": "kafka", "messaging.destination.name": "orders"}
    producer = Span("api", "producer", topic)
    story.spans(
        producer,
        Span("mail", "consumer", topic, parent=producer),
        *call("web", "api", {"server.address": "api"}),
    )
    whole = sorted(story.changes())

    with open_store(Settings(kgraph.home), "writer") as store:
        log = list(store.changes_since(0))
        start = now()
        for order in (log, log[::-1], sorted(log, key=lambda change: change.element_id)):
            store.replace_log([change._replace(at_ms=start + step) for step, change in enumerate(order)], 0)
            story.marks = [start - 1, start + len(log)]
            assert sorted(story.changes()) == whole


def test_every_question_can_be_asked_of_an_earlier_time(story, kgraph):
    def answers(graph):
        questions = (graph.deps, graph.owners, graph.map, graph.environments)
        return [
            *(ask() for ask in questions),
            *(ask("old") for ask in (graph.show, graph.impact, graph.deps)),
            graph.impact("n1"),
            graph.drift()["undeclared"],
            [fact["statement"] for fact in graph.why("api", "old")["evidence"]],
        ]

    story.spans(*call(release("1", "production"), {"service.name": "old", "k8s.node.name": "n1"}))
    with open_graph(kgraph.home) as graph:
        then, stored = answers(graph), kgraph.export()
    story.spans(*call(release("2", "staging"), "new"))
    story.deploy(api=["new:80"])

    with open_graph(kgraph.home, at_unix_ms=story.marks[1]) as graph:
        assert answers(graph) == then
        assert {change["name"] for change in graph.changes(0)["changes"]} == {"api", "old"}
    at = datetime.fromtimestamp(story.marks[1] / 1000, UTC).isoformat()
    assert kgraph.deps("--at", at) == {"api -> old"}
    assert list(map(json.loads, kgraph("export", "--at", at).stdout.splitlines())) == stored
    assert "only reaches back" in kgraph("deps", "--at", "2h", exit_code=1).stderr

    with open_store(Settings(kgraph.home), "writer") as store:
        store.trim_log(story.marks[2], 1_000)
    with (
        open_graph(kgraph.home, at_unix_ms=story.marks[1]) as graph,
        pytest.raises(KgraphError, match="reaches back"),
    ):
        graph.deps()
