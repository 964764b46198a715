import re
import shutil
import sqlite3
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from tests.support.crawling import write_files
from tests.support.databases import PASSWORD, MariaDb, Postgres, shared
from tests.support.live_sources import CREDENTIAL, VARIABLE, catalog, configure, hurt, links, nodes
from tests.support.needs import need_data, need_module, needs
from tests.support.spans import Span, ingest

need_module("sqlalchemy", "databases")
pytestmark = pytest.mark.slow

LENDING = Path(__file__).with_name("lending.sql")

KEYS = {
    Postgres: """
        SELECT c.conrelid::regclass, c.conname, own.attname, coalesce(c.confrelid::regclass::text, ''),
               coalesce(other.attname, '')
        FROM pg_constraint c CROSS JOIN unnest(c.conkey, c.confkey) WITH ORDINALITY AS k(own, other, position)
             JOIN pg_attribute own ON (own.attrelid, own.attnum) = (c.conrelid, k.own)
             LEFT JOIN pg_attribute other ON (other.attrelid, other.attnum) = (c.confrelid, k.other)
        WHERE c.contype IN ('p', 'f') AND c.connamespace = 'public'::regnamespace ORDER BY k.position""",
    MariaDb: """
        SELECT table_name, constraint_name, column_name, coalesce(referenced_table_name, ''),
               coalesce(referenced_column_name, '')
        FROM information_schema.key_column_usage
        WHERE table_schema = database() AND (constraint_name = 'PRIMARY' OR referenced_table_name > '')
        ORDER BY ordinal_position""",
}


def own_catalog(server, database):
    """What the server's own client reads from its catalog."""
    within = f"WHERE table_schema = '{'public' if isinstance(server, Postgres) else database}'"
    listed = server.run(f"SELECT table_name, table_type FROM information_schema.tables {within}", database)
    tables = {name: ("view" if kind == "VIEW" else "table", [], [], set()) for name, kind in listed}
    query = (
        f"SELECT table_name, column_name FROM information_schema.columns {within} ORDER BY ordinal_position"
    )
    for table, column in server.run(query, database):
        tables[table][1].append(column)
    keys = defaultdict(list)
    for table, name, column, target, referred in server.run(KEYS[type(server)], database):
        keys[table, name, target].append((column, referred))
    for (table, _, target), pairs in keys.items():
        columns, referred = zip(*pairs, strict=True)
        if target in tables:
            tables[table][3].add(f"({', '.join(columns)}) -> {target}({', '.join(referred)})")
        else:
            tables[table][2].extend(columns)
    return tables


def crawled(kgraph, live=True):
    return {
        each["db.table.name"]: (
            each["db.table.kind"],
            [re.match("zip code|[^ ]+", column)[0] for column in each.get("db.table.columns", [])],
            each.get("db.table.primary_key", []),
            set(each.get("db.table.foreign_keys", [])),
        )
        for each in nodes(kgraph, "db.table")
        if each["db.table.scope"].startswith("database:") == live
    }


def without_view_columns(tables):
    """A schema file does not spell them out."""
    return {name: each if each[0] == "table" else each[0] for name, each in tables.items()}


def assert_agrees_with_the_file(kgraph):
    assert without_view_columns(crawled(kgraph)) == without_view_columns(crawled(kgraph, live=False))


def source(server, database="", **more):
    return {"name": "db", "url": server.url(database), "credential": CREDENTIAL} | more


def assert_all_agree(kgraph, server, database, file):
    Path("schema").mkdir()
    shutil.copy(file, "schema")
    configure(source(server, database), {"path": "schema"})
    kgraph("crawl", "--check")
    assert crawled(kgraph) == own_catalog(server, database)
    assert_agrees_with_the_file(kgraph)


def show_views(server, database, *views):
    for view in views if isinstance(server, MariaDb) else ():
        server.run(f"GRANT SELECT ON {database}.{view} TO reader")


def lending(server):
    database = server.create(LENDING.read_text())
    show_views(server, database, "open_loan")
    return database


def test_tables_equal_the_servers_catalog_and_the_schema_file(kgraph, server):
    assert_all_agree(kgraph, server, lending(server), LENDING)
    assert len(crawled(kgraph)) == 5
    references = {
        (start.rpartition(":")[2], end.rpartition(":")[2])
        for start, end in links(kgraph, "references")
        if start.startswith("db.table:database")
    }
    assert references == {("branch", "branch"), ("member", "branch")} | {
        ("loan", each) for each in ("member", "volume", "branch")
    }
    assert "never kept" not in str(kgraph.export())
    again = kgraph.json("crawl", "db")[0]
    assert (again["parsed"], again["changed"], again["retracted"]) == (0, 0, 0)


def sakila_files():
    dialects = {Postgres: "postgres", MariaDb: "mysql"}
    files = {kind: need_data(".") / f"sakila/{name}-sakila-schema.sql" for kind, name in dialects.items()}
    if not all(map(Path.exists, files.values())):
        pytest.skip("put jOOQ's Sakila schemas in the folder sakila of KGRAPH_TEST_DATA")
    return files


@needs(sakila_files)
def test_sakila_equals_the_servers_catalog_and_the_schema_file(kgraph, server):
    file = sakila_files()[type(server)]
    server.create(file.read_text(), "sakila")
    show_views(server, "sakila", "*")
    assert_all_agree(kgraph, server, "sakila", file)
    assert len(crawled(kgraph)) > 20


def test_sqlite_is_read_and_left_as_it_was(kgraph):
    file = write_files(Path("a b"), {"lending.sql": LENDING.read_text()}) / "lending.db"
    with closing(sqlite3.connect(file)) as database:
        database.executescript(LENDING.read_text())
    before = file.read_bytes()
    kgraph("crawl", f"sqlite:///{file}", "a b")
    assert_agrees_with_the_file(kgraph)
    assert file.read_bytes() == before
    assert kgraph.json("crawl", f"sqlite:///{file.resolve()}")[0]["changed"] == 0

    file.write_text("no longer a database, and long enough to have a header " * 20)
    assert "file is not a database" in kgraph("crawl", f"sqlite:///{file}", exit_code=1).stderr
    assert len(crawled(kgraph)) == 5
    assert "There is no file" in kgraph("crawl", "sqlite:///absent.db", exit_code=1).stderr
    assert not Path("absent.db").exists()


@pytest.mark.filterwarnings("ignore:Did not recognize type")
def test_schemas_odd_names_and_keys_between_schemas(kgraph, postgres):
    database = postgres.create("""
        CREATE SCHEMA "a/b %2F"; CREATE SCHEMA reader; CREATE SCHEMA scratch;
        CREATE TABLE reader.account (id int PRIMARY KEY, spot point, tags text[]);
        CREATE TABLE account (id int PRIMARY KEY, twin int REFERENCES reader.account);
        CREATE TABLE "a/b %2F"."x""; --" (account int REFERENCES account);
        CREATE MATERIALIZED VIEW totals AS SELECT 1 AS one;
        CREATE TABLE nothing (); CREATE TABLE scratch.notes (id int);""")
    configure(source(postgres, database, exclude=["scratch"]))
    kgraph("crawl", "--check")
    found = {
        (each.get("db.table.schema"), each["db.table.name"]): each.get("db.table.foreign_keys")
        for each in nodes(kgraph, "db.table")
    }
    assert found == {
        ("reader", "account"): None,
        (None, "account"): ["(twin) -> reader.account(id)"],
        ("a/b %2F", 'x"; --'): ["(account) -> public.account(id)"],
        (None, "totals"): None,
        (None, "nothing"): None,
    }
    assert len(links(kgraph, "references")) == 2
    assert crawled(kgraph)["totals"][0] == "view"


def test_a_view_that_cannot_be_read_does_not_cost_the_tables(kgraph, password):
    server = shared(MariaDb)
    configure(source(server, server.create(LENDING.read_text())))
    kgraph("crawl", "--check")
    assert crawled(kgraph)["open_loan"] == ("view", [], [], set())
    assert len(crawled(kgraph)) == 5


def test_a_whole_server_keeps_a_database_that_is_closed_to_it(kgraph, postgres):
    first, second = postgres.create("CREATE TABLE one (id int)"), postgres.create("CREATE TABLE two (id int)")
    configure(source(postgres, include=[first, second]))
    kgraph("crawl", "--check")
    postgres.run(f"REVOKE CONNECT ON DATABASE {second} FROM PUBLIC; ALTER TABLE one RENAME TO uno", first)
    assert "permission denied for database" in kgraph("crawl", "--check", exit_code=3).stderr
    assert crawled(kgraph).keys() == {"uno", "two"}
    postgres.run(f"DROP DATABASE {second}")
    kgraph("crawl", "--check")
    assert crawled(kgraph).keys() == {"uno"}


def query(service, host, port, database, system="postgresql"):
    peer = {"db.system.name": system, "server.address": host, "server.port": port, "db.namespace": database}
    return Span(service, "client", peer)


@pytest.mark.parametrize("host", ["127.0.0.1", "lending-db.example", "lending-db"])
def test_the_impact_of_a_table_reaches_services_and_owners(kgraph, postgres, host):
    database, port = lending(postgres), postgres.port
    desk = {"service.name": "desk", "k8s.namespace.name": "library"}
    ingest(kgraph, query(desk, host, port, database), query("payroll", host, port, "wages"))
    write_files(Path("repo"), {"catalog-info.yaml": catalog(desk="librarians")})
    configure(source(postgres, database, options={"server": f"{host}:{port}"}), {"path": "repo"})
    kgraph("crawl")
    assert hurt(kgraph, "loan") == {"desk": ["librarians"]}


def test_a_wrong_password_says_so_and_changes_nothing(kgraph, server, monkeypatch):
    configure(source(server, lending(server)))
    kgraph("crawl")
    before = kgraph.export()
    monkeypatch.setenv(VARIABLE, "not-the-password")
    said = kgraph("crawl", exit_code=1).stderr
    assert ("password authentication failed" if isinstance(server, Postgres) else "Access denied") in said
    assert server.url() in said and "not-the-password" not in said
    assert kgraph.export() == before


def test_a_server_that_dies_in_mid_crawl_costs_nothing(kgraph, server):
    from sqlalchemy import Engine, event

    database = lending(server)
    configure(source(server, database))
    kgraph("crawl")
    before = kgraph.export()
    server.run("DROP VIEW open_loan", database)

    def kill(connection, cursor, statement, *_):
        if "pg_get_constraintdef" in statement or statement.endswith("`member`"):
            server.kill()

    event.listen(Engine, "before_cursor_execute", kill)
    try:
        (letter,) = kgraph.json("crawl", "--check", exit_code=3)[0]["dead_letters"]
        assert letter["status"] == "UNAVAILABLE" and "Connection refused" in letter["reason"]
        assert "Connection refused" in kgraph("crawl", exit_code=1).stderr
        assert kgraph.export() == before
    finally:
        event.remove(Engine, "before_cursor_execute", kill)
        server.kill()
        server.start()
    kgraph("dead-letters", "retry")
    assert crawled(kgraph) == own_catalog(server, database)


def test_a_server_that_hangs_times_out(kgraph, server):
    configure(source(server, "any", options={"timeout": 1}))
    process = psutil.Process(server._process.pid)
    process.suspend()
    try:
        assert "timed out" in kgraph("crawl", exit_code=1).stderr
    finally:
        process.resume()


def test_tls_is_verified_when_asked(kgraph, server):
    url = f"{server.url(lending(server))}?sslmode=verify-full"
    assert "certificate" in kgraph("crawl", url, "--credential", CREDENTIAL, exit_code=1).stderr
    kgraph("crawl", f"{url}&sslrootcert={server.certificate}", "--credential", CREDENTIAL, "--check")
    assert len(crawled(kgraph)) == 5


def test_known_servers_are_crawled_only_if_the_settings_name_them(kgraph, postgres):
    import socket

    database = lending(postgres)
    with socket.create_server(("127.0.0.1", 0)) as unnamed:
        port = unnamed.getsockname()[1]
        ingest(
            kgraph, query("desk", "127.0.0.1", postgres.port, database), query("x", "127.0.0.1", port, "y")
        )
        account = {"user": "reader", "credential": CREDENTIAL}
        others = ["/*", f"!/{database}"]
        named = [{"address": f"127.0.0.1:{postgres.port}", "exclude": others}, {"address": "127.0.0.1:1"}]
        configure(servers=[account | each for each in named])
        said = kgraph("crawl", "--known", "--check").stderr
        unnamed.setblocking(False)
        with pytest.raises(BlockingIOError):
            unnamed.accept()
    assert f"127.0.0.1:{port}" in said and "no database or broker at 127.0.0.1:1" in said
    assert hurt(kgraph, "loan").keys() == {"desk"}
    assert PASSWORD not in said
