"""pika against RabbitMQ. Its instrumentation marks every publisher's destination as temporary."""

import pytest

from tests.instrumentation.servers import RabbitMq, need_rabbitmq
from tests.instrumentation.services import hurt, need_libraries, traced
from tests.support.databases import shared
from tests.support.needs import needs

pytestmark = [pytest.mark.slow, needs(need_libraries), needs(need_rabbitmq)]


@pytest.fixture
def amqp(kgraph):
    return traced(kgraph, "amqp", BROKER_URL=shared(RabbitMq).url("pika"))


def test_on_the_default_exchange_each_queue_is_a_node(kgraph, amqp):
    with (
        amqp as services,
        services.serving("mailer", "consume", "emails"),
        services.serving("printer", "iterate", "labels"),
    ):
        services.run("signup", "publish", "", "emails")
        services.run("shipping", "publish", "", "labels")

    assert kgraph.deps() == {
        "signup -> emails",
        "mailer -> emails",
        "shipping -> labels",
        "printer -> labels",
    }
    assert hurt(kgraph, "emails") == {"signup", "mailer"}
    assert hurt(kgraph, "signup") == {"mailer"}
    assert hurt(kgraph, "mailer") == set()


def test_a_named_exchange_is_one_node_whatever_its_keys_and_queues(kgraph, amqp):
    with (
        amqp as services,
        services.serving("stock", "subscribe", "sales", "order.*"),
        services.serving("ledger", "subscribe", "sales", "#"),
    ):
        services.run("orders", "publish", "sales", "order.placed")

    assert kgraph.deps() == {"orders -> sales", "stock -> sales", "ledger -> sales"}
    assert hurt(kgraph, "orders") == {"stock", "ledger"}


def test_a_reply_queue_is_no_node(kgraph, amqp):
    with amqp as services, services.serving("pricing", "reply", "quotes"):
        services.run("shop", "request", "quotes")

    assert kgraph.deps() == {"shop -> quotes", "pricing -> quotes", "pricing -> shop"}
    assert "amq.gen" not in str(kgraph.export())
    assert hurt(kgraph, "pricing") == {"shop"}
