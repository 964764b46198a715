from tests.support.kafka import broker, kafka  # noqa: F401
