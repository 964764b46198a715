"""Celery against RabbitMQ. Its spans name neither the broker nor the vhost."""

import pytest

from tests.instrumentation.servers import RabbitMq, need_rabbitmq
from tests.instrumentation.services import finish, hurt, need_libraries, traced
from tests.support.databases import shared
from tests.support.needs import needs

pytestmark = [pytest.mark.slow, needs(need_libraries), needs(need_rabbitmq)]


def test_two_applications_do_not_share_the_default_queue(kgraph):
    with traced(kgraph, "tasks") as services:
        workers = []
        for application, task in {"shop": "shop.tasks.send_receipt", "wiki": "wiki.tasks.reindex"}.items():
            url = shared(RabbitMq).url(application)
            services.run(f"{application}-web", "delay", task, BROKER_URL=url)
            workers.append(services.start(f"{application}-worker", "work", task, BROKER_URL=url))
        for worker in workers:
            finish(worker)

    [shop], [wiki] = ([row["to"] for row in kgraph.json("deps", name)] for name in ("shop-web", "wiki-web"))
    assert shop != wiki
    assert shop.endswith("celery") and wiki.endswith("celery")
    assert kgraph.deps() == {
        f"shop-web -> {shop}",
        f"shop-worker -> {shop}",
        f"wiki-web -> {wiki}",
        f"wiki-worker -> {wiki}",
    }
    assert hurt(kgraph, "shop-web") == {"shop-worker"}
    assert hurt(kgraph, wiki) == {"wiki-web", "wiki-worker"}
