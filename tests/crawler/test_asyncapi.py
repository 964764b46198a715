VERSION_2 = """
    asyncapi: 2.6.0
    info: {title: Checkout events, version: "1"}
    servers: {main: {url: "broker:9092", protocol: kafka-secure}, page: {url: example.org, protocol: wss}}
    channels:
      orders: {subscribe: {}}
      paid: {publish: {}, bindings: {kafka: {topic: payments}}}
      /live: {subscribe: {}, servers: [page]}
"""
VERSION_3 = """
    asyncapi: 3.0.0
    info: {title: Billing Service, version: "1"}
    channels:
      placed: {address: orders}
      back: {address: null}
    operations:
      onOrder:
        action: receive
        channel: {$ref: "#/channels/placed"}
        reply: {channel: {$ref: "#/channels/back"}}
      far: {action: send, channel: {$ref: "other.yaml#/channels/a"}}
"""
COMPOSE = "services: {checkout: {build: checkout}, billing: {image: billing}}"


def test_a_contract_declares_the_topics_of_its_folders_or_titles_service(declared):
    repository = declared(
        {"compose.yaml": COMPOSE, "checkout/events.yml": VERSION_2, "docs/b.yaml": VERSION_3}
    )
    assert repository.places("publishes_to") == {"checkout -> orders": ["checkout/events.yml:5"]}
    assert repository.edges("consumes_from") == {"checkout -> payments", "billing -> orders"}
    assert repository.ids("topic") == {"topic:kafka:orders", "topic:kafka:payments", "topic::orders"}
    assert repository.nodes("api.contract")["Billing Service"]["api.operations"] == ["RECEIVE orders"]
    assert "leads to nothing" in repository.ledger["docs/b.yaml"].reason


def test_a_channel_in_another_file_has_its_own_place(declared):
    repository = declared(
        {
            "compose.yaml": COMPOSE,
            "checkout/events.yml": "asyncapi: 2.6.0\nchannels:\n  orders: {$ref: channels/orders.yml}",
            "checkout/channels/orders.yml": "description: New orders\nsubscribe: {}",
        }
    )
    assert repository.places("publishes_to") == {"checkout -> orders": ["checkout/channels/orders.yml:2"]}


def test_a_contract_of_no_known_service_is_reported(declared):
    repository = declared({"asyncapi.yaml": VERSION_3})
    assert repository.edges("mentions_topic") == {"Billing Service -> orders"}
    assert repository.warnings == [
        "asyncapi.yaml:2: no service is built from this contract's folder, or has its title"
    ]
