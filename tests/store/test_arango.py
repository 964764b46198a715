"""What is particular to ArangoDB: its layout, its accounts, and writing without a transaction."""

import copy
import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest

from kgraph_platform.errors import FormatTooNewError, KgraphError
from kgraph_platform.model.elements import Edge, Node, store_key
from kgraph_platform.registry.schema import store_schema
from kgraph_platform.store.arango.settings import ArangoSettings
from kgraph_platform.store.base import StoreUnavailableError
from tests.support.arango_accounts import shipped_accounts
from tests.support.arango_double import ADMINISTRATE, READ, WRITE
from tests.support.arango_model import Database
from tests.support.command import free_port
from tests.support.stores import (
    ARANGO_KINDS,
    by_id,
    calls,
    delete,
    extended,
    open_arango,
    service,
    upsert,
    variables_of,
)

pytestmark = pytest.mark.slow
on_the_double = pytest.mark.parametrize("arango", ["arango_double"], indirect=True)

WEB, CART, DB, NEW = map(service, ("web", "cart", "db", "new"))


@pytest.fixture(params=ARANGO_KINDS)
def arango(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def connect(arango):
    return lambda: open_arango(arango)


def documents(store, collection):
    found = store.database.query("FOR doc IN @@collection RETURN doc", collection)
    return [{key: value for key, value in each.items() if key not in ("_id", "_rev")} for each in found]


def assert_graph_is_schema(store, registry):
    schema, (graph,) = store_schema(registry), store.database.driver.graphs()
    assert {
        each["edge_collection"]: (
            sorted(each["from_vertex_collections"]),
            sorted(each["to_vertex_collections"]),
        )
        for each in graph["edge_definitions"]
    } == {edge.name: (edge.from_collections, edge.to_collections) for edge in schema.edges.values()}
    used = {name for edge in schema.edges.values() for name in (*edge.from_collections, *edge.to_collections)}
    assert set(graph["orphan_collections"]) == {vertex.name for vertex in schema.vertices.values()} - used
    assert store.layout_changes(registry) == []


def test_the_named_graph_holds_whole_edges_and_aliased_vertices(store):
    edge = calls(WEB, CART, seen=True)
    store.apply(map(upsert, (WEB, CART, edge, calls(WEB, DB))))
    assert {
        "_key": store_key(WEB.id),
        "element_id": WEB.id,
        "service_name": "web",
        "attributes": {"service.name": "web"},
    } in documents(store, "service")
    assert documents(store, "calls") == [
        {
            "_key": store_key(edge.id),
            "_from": f"service/{store_key(WEB.id)}",
            "_to": f"service/{store_key(CART.id)}",
            "element_id": edge.id,
            "source_id": WEB.id,
            "target_id": CART.id,
            "attributes": {"seen": True},
        }
    ]
    assert ["service_name"] in [
        each["fields"] for each in store.database.driver.collection("service").indexes()
    ]
    assert documents(store, "TINKERPOP-GRAPH-VARIABLES") == []
    store.apply([upsert(Edge(edge.id, "calls", WEB.id, NEW.id, {}))])
    assert documents(store, "calls") == []
    store.apply([upsert(DB)])
    store.reset()
    assert documents(store, "service") == documents(store, "calls") == []


def test_the_graph_follows_the_registry_both_ways_and_nothing_is_dropped(store, registry):
    assert_graph_is_schema(store, registry)
    wider = extended(registry, ["gadget", "loner"], calls=("service", "gadget"), powers=("gadget", "service"))
    assert "~ edge definition calls: service -> gadget, service" in store.layout_changes(wider)
    store.migrate(wider)
    assert_graph_is_schema(store, wider)
    store.apply([upsert(Node("gadget::x", "gadget", {}))])
    store.migrate(registry)
    assert_graph_is_schema(store, registry)
    assert [each["element_id"] for each in documents(store, "gadget")] == ["gadget::x"]


def test_a_collection_of_the_wrong_kind_is_refused(store, registry):
    store.database.driver.create_collection("gadget", edge=True)
    with pytest.raises(KgraphError, match="gadget holds edges"):
        store.migrate(extended(registry, ["gadget"]))


def test_a_newer_format_is_refused_by_name(store, connect):
    store.database.patch("kgraph-state", [{"_key": "store", "version": 99}])
    with pytest.raises(FormatTooNewError, match="format version 99"):
        connect()


def test_migrate_plans_applies_and_then_has_nothing_to_do(kgraph, arango):
    kgraph.variables |= variables_of(arango)
    planned = kgraph("migrate", "--plan").stdout
    assert {f"+ database {arango.database}", "+ edge collection calls"} <= set(planned.splitlines())
    assert kgraph("migrate", "--check", exit_code=3).stdout == kgraph("migrate").stdout == planned
    assert kgraph.json("migrate", "--check") == {"changes": [], "applied": False}


@on_the_double
@pytest.mark.parametrize("is_repeated", [True, False])
def test_a_batch_cut_short_at_any_write_is_safe(store, double, is_repeated):
    start = [WEB, CART, DB, calls(WEB, CART), calls(CART, DB), calls(WEB, DB), calls(WEB, NEW)]
    changed_web = service("web", v=2)
    batch = [delete(CART), delete(calls(WEB, DB)), *map(upsert, (NEW, changed_web, calls(NEW, DB)))]
    finished = by_id(changed_web, DB, NEW, calls(WEB, NEW), calls(NEW, DB))
    store.apply(map(upsert, start))
    before, pristine = list(store.elements()), copy.deepcopy(double.databases)
    dangling = []

    def look_for_dangling_edges():
        held = {name: each.documents for name, each in double.databases["kgraph"].collections.items()}
        for edges, nodes in (("calls", "service"), ("kgraph-elements", "kgraph-elements")):
            for edge in held[edges].values():
                ends = [store_key(edge[end]) for end in ("source_id", "target_id") if end in edge]
                dangling.extend(edge for end in ends if not edge.get("waiting") and end not in held[nodes])

    double.after_write = look_for_dangling_edges
    for writes in itertools.count():
        double.databases, double.writes_left = copy.deepcopy(pristine), writes
        try:
            store.apply(batch)
            break
        except StoreUnavailableError:
            assert store.changes_after(len(start), 100) == []
        double.writes_left = None
        store.apply(batch if is_repeated else [])
        is_done = is_repeated or writes > 0
        assert list(store.elements()) == (finished if is_done else before)
        in_graph = {each["element_id"] for name in ("service", "calls") for each in documents(store, name)}
        assert in_graph == {each.id for each in store.elements()}
        assert len(store.changes_after(len(start), 100)) == (len(batch) if is_done else 0)
    assert writes > 8
    assert (dangling, double.unsynced_writes) == ([], 0)


@on_the_double
def test_a_cursor_that_is_left_unread_is_closed(store, double):
    store.apply(map(upsert, (WEB, CART, DB)))
    double.page_limit = 1
    assert next(store.changes_since(0)).after == WEB
    assert double.cursors == {}


def lose_each_reply_once(double):
    """The driver then sends every request twice."""
    is_lost = itertools.cycle([True, False])
    double.loses_reply = lambda *_: next(is_lost)


@on_the_double
def test_lost_replies_cost_no_rows_and_leave_nothing_behind(store, double):
    others = [service(f"s{number}") for number in range(7)]
    double.page_limit = 2
    lose_each_reply_once(double)
    store.apply(map(upsert, (WEB, *others, *(calls(WEB, other) for other in others))))
    assert list(store.elements()) == by_id(WEB, *others, *(calls(WEB, other) for other in others))
    assert [change.sequence for change in store.changes_after(0, 100)] == list(range(1, 16))
    store.apply([delete(WEB)])
    assert list(store.elements()) == by_id(*others)
    assert documents(store, "calls") == []


@on_the_double
def test_a_swap_whose_reply_is_lost_still_knows_who_won(store, double):
    lose_each_reply_once(double)
    for expected, record in itertools.pairwise([None, {"n": 1}, {"n": 2}, None]):
        assert store.swap_record("lease", "a", expected, record)
        assert store.record("lease", "a") == record
    same = {"_key": "b"}
    assert [store.database.swap("kgraph-records", None, same) for _ in range(2)] == [True, False]


@on_the_double
def test_a_cursor_that_expires_is_an_error_and_no_short_answer(store, double):
    store.apply(map(upsert, (WEB, CART, DB)))
    double.page_limit = 1
    changes = store.changes_since(0)
    next(changes)
    double.seconds += 300
    next(changes)
    double.seconds += 3_600
    with pytest.raises(StoreUnavailableError, match="cursor not found"):
        next(changes)


@on_the_double
def test_a_migration_goes_on_when_each_of_its_steps_was_taken_already(connect, double, registry):
    lose_each_reply_once(double)
    wider = extended(registry, ["gadget", "loner"], powers=("gadget", "service"))
    with connect() as store:
        for each in (wider, registry):
            store.migrate(each)
            assert_graph_is_schema(store, each)


def test_migrations_may_run_at_the_same_time(connect, registry):
    with connect() as first, connect() as second, ThreadPoolExecutor() as pool:
        list(pool.map(lambda store: store.migrate(registry), (first, second)))
        assert_graph_is_schema(first, registry)
        assert first.registry().hash == registry.hash


@pytest.mark.parametrize(
    ("database", "settings", "expected"),
    [
        (None, {}, 2),
        (None, {"replication_factor": 1}, 1),
        ({"replication_factor": 3}, {}, 3),
        ({"sharding": "single"}, {}, 1),
    ],
)
def test_collections_in_a_cluster_are_replicated(double, registry, database, settings, expected):
    double.db_servers = 3
    if database:
        double.databases["kgraph"] = Database()
        vars(double.databases["kgraph"]).update(database)
    with open_arango(ArangoSettings(url=double.url, **settings)) as store:
        store.migrate(registry)
        assert store.layout_changes(registry) == []
    assert {each.replication_factor for each in double.databases["kgraph"].collections.values()} == {expected}


def test_migrating_adds_copies_and_never_takes_one_away(double, registry):
    def migrate(factor):
        with open_arango(ArangoSettings(url=double.url, replication_factor=factor)) as store:
            plan = store.layout_changes(registry)
            store.migrate(registry)
        return plan

    double.db_servers = 3
    migrate(1)
    assert "~ replication factor of service: 1 -> 3" in migrate(3)
    assert migrate(2) == []
    assert {each.replication_factor for each in double.databases["kgraph"].collections.values()} == {3}
    with pytest.raises(KgraphError, match=r"current DB-Servers.*lower arango\.replication_factor"):
        migrate(4)


def test_the_shipped_accounts_can_do_their_work_and_no_more(arango, registry):
    with shipped_accounts(arango) as accounts:
        open_arango(accounts, "migrator").migrate(registry)
        writer, reader = open_arango(accounts, "writer"), open_arango(accounts, "reader")
        writer.apply([upsert(WEB)])
        assert list(reader.elements()) == [WEB]
        assert reader.layout_changes(registry) == []
        # ArangoDB's Gremlin provider makes these two writes when it starts.
        variables = reader.database.driver.collection("TINKERPOP-GRAPH-VARIABLES")
        variables.insert({"_key": accounts.graph})
        variables.replace({"_key": accounts.graph, "_version": "4.0.0"})
        for forbidden in (
            lambda: reader.apply([delete(WEB)]),
            lambda: reader.database.truncate("service"),
            lambda: writer.migrate(extended(registry, ["gadget"])),
        ):
            with pytest.raises(KgraphError, match="refuses the account"):
                forbidden()
        with pytest.raises(KgraphError, match=r"HTTP 401.*that the database absent exists"):
            open_arango(accounts.model_copy(update={"database": "absent"})).migrate(registry)


def test_each_role_uses_its_own_account(double, registry):
    double.accounts = {"r": ("1", READ), "w": ("2", WRITE), "m": ("3", ADMINISTRATE)}
    accounts = {"username": "r", "password": "1", "writer_username": "w", "writer_password": "2"}
    arango = ArangoSettings(url=double.url, **accounts, migrator_username="m", migrator_password="3")
    with pytest.raises(KgraphError, match="refuses the account 'w'"):
        open_arango(ArangoSettings(url=double.url, **accounts)).migrate(registry)
    open_arango(arango, "migrator").migrate(registry)
    open_arango(arango, "writer").apply([upsert(WEB)])
    assert list(open_arango(arango, "reader").elements()) == [WEB]
    with pytest.raises(KgraphError, match="refuses the account 'r'"):
        open_arango(arango, "reader").apply([delete(WEB)])


def test_failures_say_what_to_do_and_keep_the_password_out(kgraph, double, arango_double):
    with pytest.raises(StoreUnavailableError, match="kgraph migrate"):
        open_arango(arango_double, "reader").counts()
    for variables, expected in [
        ({"URL": double.url, "PASSWORD": "hunter2"}, "refuses the account 'root'"),
        ({"URL": "http://root:hunter2@127.0.0.1:1"}, "put the account in"),
        ({"URL": "127.0.0.1:8529"}, "write it like http://"),
        ({"URL": f"http://127.0.0.1:{free_port()}"}, "does not answer"),
    ]:
        kgraph.variables |= {f"KGRAPH_ARANGO_{key}": value for key, value in variables.items()}
        output = kgraph("migrate", exit_code=1).output
        assert expected in output and "hunter2" not in output


@on_the_double
def test_the_double_refuses_what_it_does_not_know(store):
    driver = store.database.driver
    for attempt in (
        lambda: driver.aql.execute("FOR v IN 1 OUTBOUND 'a/b' GRAPH 'kgraph' RETURN v"),
        lambda: driver.collection("service").insert_many([{"_key": "a"}], silent=True),
        driver.version,
    ):
        with pytest.raises(StoreUnavailableError, match="does not know"), store.database.explained():
            attempt()
