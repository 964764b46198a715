"""SQLAlchemy against PostgreSQL."""

import pytest

from tests.instrumentation.services import hurt, need_libraries, traced
from tests.support.databases import PASSWORD, Postgres, need_postgres, shared
from tests.support.needs import needs

pytestmark = [pytest.mark.slow, needs(need_libraries), needs(need_postgres)]


def test_a_server_is_one_node_for_all_its_callers_unless_they_call_it_by_loopback(kgraph):
    server = shared(Postgres)
    database = server.create("CREATE TABLE items (id int); GRANT SELECT ON items TO reader")
    named, local = f"db.test:{server.port}", f"127.0.0.1:{server.port}"
    with traced(kgraph, "sql", PASSWORD=PASSWORD) as services:
        for name, address in {"orders": named, "reports": named, "wiki": local, "blog": local}.items():
            services.run(name, "query", address, database)

    assert kgraph.deps() == {
        "orders -> db.test",
        "reports -> db.test",
        f"wiki -> wiki/{local}",
        f"blog -> blog/{local}",
    }
    assert {row["to_kind"] for row in kgraph.json("deps")} == {"database"}
    assert hurt(kgraph, "db.test") == {"orders", "reports"}
