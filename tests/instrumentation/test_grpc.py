"""gRPC clients and servers, with a unary and a streaming method."""

import pytest

from tests.instrumentation.services import hurt, need_libraries, traced
from tests.support.command import free_port
from tests.support.needs import needs

pytestmark = [pytest.mark.slow, needs(need_libraries)]


def test_each_call_is_one_row_to_the_service_that_answers(kgraph):
    cart, stock = (f"127.0.0.1:{free_port()}", "shop.Cart"), (f"127.0.0.1:{free_port()}", "shop.Stock")
    with (
        traced(kgraph, "rpc") as services,
        services.serving("stock", "serve", *stock),
        services.serving("cart", "serve", *cart, *stock),
    ):
        services.run("web", "call", *cart)

    assert kgraph.deps() == {"web -> cart", "cart -> stock"}
    assert hurt(kgraph, "stock") == {"cart", "web"}
    assert hurt(kgraph, "web") == set()
