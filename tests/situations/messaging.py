"""Topics, queues and exchanges."""

from tests.situations.model import Situation, chain, pod
from tests.support.spans import Span

NAME, OLD_NAME = "messaging.destination.name", "messaging.destination"
KEY, OLD_KEY = "messaging.rabbitmq.destination.routing_key", "messaging.rabbitmq.routing_key"


def on(system, name, **more):
    return {"messaging.system": system, NAME: name} | more


def rabbit(name, key=""):
    return on("rabbitmq", name) | {KEY: key, "messaging.operation.name": "any"}


def unpaired(producer, sent, consumer, received):
    return [Span(producer, "producer", sent), Span(consumer, "consumer", received)]


def paired(producer, sent, consumer, received=None):
    return chain((producer, "producer", sent), (consumer, "consumer", received or sent))


def through(topic, producer="web", consumer="mailer"):
    return {f"{producer} -> {topic}", f"{consumer} -> {topic}"}


def one_topic(topic, sent, received):
    """Two spellings meet without any pair of spans."""
    return Situation(unpaired("web", sent, "mailer", received), through(topic), {"web": {"mailer"}})


CELERY = {OLD_NAME: "celery"}
SIDEKIQ = {"messaging.system": "sidekiq", OLD_NAME: "default"}
GENERATED = [
    on("rabbitmq", "amq.gen-Zx0kQ7mB2cVw9tYp4LrN0A"),
    rabbit("<default>", "amq.rabbitmq.reply-to.g1h2AA5y"),
    on("rabbitmq", "spring.gen-Zx0kQ7mB2cVw9tYp4LrN0A"),
    on("rabbitmq", "orders.anonymous.Zx0kQ7mB2cVw9tYp4LrN0A"),
    on("rabbitmq", "rpc.reply-web-1b4e28ba-2fa1-11d2-883f-0016d3cca427"),
    on("rabbitmq", "amq_1b4e28ba2fa111d2883f0016d3cca427"),
    on("rabbitmq", "bus") | {"messaging.masstransit.destination_address": "rabbitmq://r/x"},
    rabbit("amq.default"),
    on("nats", "_INBOX.Zx0kQ7mB2cVw9tYp4LrN0A.1"),
    on("nats", "$JS.ACK.orders.mailer.1.2.3"),
    on("jms", "(temporary)"),
    on("activemq", "ID:host-41231-17:1:1"),
    on("kafka", "unknown"),
    on("twilio", "+12025550100"),
    on("spring_integration", "input"),
    on("jms", "Zx0kQ7", **{"messaging.destination.temporary": True}),
]

SITUATIONS = {
    "the default exchange in Java and .NET": one_topic(
        "emails", rabbit("<default>", "emails"), rabbit("amq.default", "emails")
    ),
    "the default exchange in Node and Python": one_topic(
        "emails", {OLD_NAME: "", OLD_KEY: "emails"}, {"messaging.system": "rabbitmq", OLD_NAME: "emails"}
    ),
    "a queue with a colon": one_topic(
        "app:emails", rabbit("", "app:emails"), rabbit("app:emails", "app:emails")
    ),
    "exchange, key and queue": one_topic(
        "shop", rabbit("shop:order.placed", "order.placed"), rabbit("shop:order.placed:in", "order.placed")
    ),
    "a key in capitals": one_topic(
        "shop", rabbit("shop:OrderPlaced", "OrderPlaced"), rabbit("shop:OrderPlaced:in", "OrderPlaced")
    ),
    "a fanout exchange": one_topic("shop", rabbit("shop"), rabbit("shop:in")),
    "MassTransit's exchange": one_topic(
        "Shop.Events:Placed", rabbit("Shop.Events:Placed"), rabbit("Shop.Events:Placed")
    ),
    "aio-pika": one_topic(
        "shop",
        {"messaging.system": "rabbitmq", OLD_NAME: "shop,order.placed", "messaging.temp_destination": True},
        {"messaging.system": "rabbitmq", OLD_NAME: "shop"},
    ),
    "PHP's AMQP": one_topic(
        "shop",
        on("amqp", "placed", **{"messaging.destination_publish.name": "shop placed"}),
        rabbit("shop", "placed"),
    ),
    "a generated queue on an exchange": one_topic(
        "shop",
        on("rabbitmq", "shop"),
        on("rabbitmq", "shop:amq.gen-Zx0", **{"messaging.destination.anonymous": True}),
    ),
    "Spring's listener beside RabbitMQ's client": Situation(
        [
            *paired("web", rabbit("shop", "order.placed"), "mailer"),
            Span("mailer", "consumer", on("rabbitmq", "order.placed")),
        ],
        through("shop"),
    ),
    "JMS and its broker": one_topic("orders", on("jms", "orders"), on("activemq", "queue://orders")),
    "a pattern on one side": one_topic(
        "user.made",
        on("nats", "user.made"),
        on("nats", "user.made", **{"messaging.destination.template": "user.*"}),
    ),
    "two namespaces of Service Bus": Situation(
        [
            Span(
                f"{name}-{team}",
                kind,
                {"component": "servicebus", NAME: path, "server.address": f"{team}.servicebus.windows.net"},
            )
            for team in "ab"
            for name, kind, path in (
                ("web", "producer", "events"),
                ("mailer", "consumer", "events/Subscriptions/in"),
            )
        ],
        through("a/events", "web-a", "mailer-a") | through("b/events", "web-b", "mailer-b"),
        {"web-a": {"mailer-a"}},
    ),
    "routing keys": Situation(
        [
            *unpaired(
                "web", rabbit("shop", "order.4711.placed"), "mailer", rabbit("shop", "order.4712.placed")
            ),
            *unpaired("till", rabbit("shop", "invoice"), "printer", rabbit("shop", "invoice")),
            Span("audit", "consumer", on("rabbitmq", "shop")),
        ],
        through("shop") | through("shop", "till", "printer") | {"audit -> shop"},
        {"web": {"mailer", "audit"}, "till": {"printer", "audit"}},
        not_stored=("4711",),
    ),
    "Brave's RabbitMQ": Situation(
        paired(
            "web",
            {"peer.service": "rabbitmq"},
            "mailer",
            {"peer.service": "rabbitmq", "rabbit.exchange": "shop", "rabbit.queue": "in"},
        ),
        through("shop"),
    ),
    "Spring's Micrometer names no system": one_topic(
        "orders",
        {"peer.service": "Apache Kafka: c1", NAME: "orders"},
        {"peer.service": "kafka", "kafka.topic": "orders"},
    ),
    "confluent-kafka says temporary": one_topic(
        "orders",
        {"messaging.system": "Kafka", OLD_NAME: "orders", "messaging.temp_destination": True},
        on("kafka", "orders", **{"server.address": '["k1:9092", "k2:9092"]'}),
    ),
    "a subscription of Service Bus": one_topic(
        "orders", on("servicebus", "orders"), on("azure_servicebus", "orders/Subscriptions/mail")
    ),
    "Event Hubs": one_topic(
        "clicks",
        on("eventhubs", "/clicks"),
        {
            "az.namespace": "Microsoft.EventHub",
            "message_bus.destination": "clicks/ConsumerGroups/a/Partitions/0",
        },
    ),
    "a subscription of Pub/Sub": Situation(
        [
            *paired(
                "web", on("pubsub", "projects/p/topics/orders"), "mailer", on("gcp_pubsub", "orders-mail")
            ),
            Span("spare", "consumer", on("pubsub", "projects/p/subscriptions/orders-mail")),
            Span(
                "web",
                "client",
                {"rpc.service": "google.pubsub.v1.Publisher", "server.address": "pubsub.googleapis.com"},
            ),
        ],
        through("orders") | {"spare -> orders"},
        {"web": {"mailer", "spare"}},
    ),
    "Pulsar": one_topic(
        "orders", on("pulsar", "orders"), on("pulsar", "persistent://public/default/orders-partition-2")
    ),
    "a template": Situation(
        unpaired(
            "web",
            on("mqtt", "cars/4711", **{"messaging.destination.template": "cars/{id}"}),
            "mailer",
            on("mqtt", "cars/4712", **{"messaging.destination.template": "cars/{id}"}),
        ),
        through("cars/{id}"),
        not_stored=("4711",),
    ),
    "default queues that pairs tell apart": Situation(
        [
            *paired("web", CELERY, "mailer"),
            *paired("admin", CELERY, "mailer"),
            *paired("wiki", CELERY, "indexer"),
        ],
        through("admin/celery") | {"admin -> admin/celery"} | through("indexer/celery", "wiki", "indexer"),
        {"web": {"mailer"}, "wiki": {"indexer"}},
    ),
    "default queues that namespaces tell apart": Situation(
        [
            *unpaired(pod("web", "shop"), SIDEKIQ, pod("mailer", "shop"), SIDEKIQ),
            Span(pod("web", "shop"), "producer", SIDEKIQ | {"messaging.system": "active_job"}),
            *unpaired(pod("wiki", "docs"), SIDEKIQ, pod("indexer", "docs"), SIDEKIQ),
        ],
        through("shop/default") | through("docs/default", "wiki", "indexer"),
        {"web": {"mailer"}},
    ),
    "two default queues in one namespace": Situation(
        [
            *paired(pod("web", "all"), CELERY, pod("mailer", "all")),
            *paired(pod("wiki", "all"), CELERY, pod("wiki", "all")),
        ],
        through("mailer/celery") | {"wiki -> wiki/celery"},
        {"web": {"mailer"}, "wiki": set()},
    ),
    "generated names and placeholders": Situation(
        [span for attributes in GENERATED for span in paired("pricer", attributes, "web")],
        {"pricer -> web"},
        not_stored=("Zx0kQ7", "1b4e28ba", "555", "g1h2AA5y", "topic:"),
    ),
}
