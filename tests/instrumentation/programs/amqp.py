"""Services that use pika. Those that consume print a line when they are ready, and take one message."""

import os

import pika
from opentelemetry.instrumentation.pika import PikaInstrumentor

from tests.instrumentation.programs.tracing import main


def _channel():
    channel = pika.BlockingConnection(pika.URLParameters(os.environ["BROKER_URL"])).channel()
    channel.confirm_delivery()
    return channel


def _own_queue(channel):
    return channel.queue_declare("", exclusive=True).method.queue


def _take_one(channel, queue, handle=lambda properties: None):
    def on_message(_channel, _method, properties, _body):
        handle(properties)
        channel.stop_consuming()

    channel.basic_consume(queue, on_message, auto_ack=True)
    print("ready", flush=True)
    channel.start_consuming()


def publish(exchange, key):
    _channel().basic_publish(exchange, key, b"1", mandatory=True)


def consume(queue):
    channel = _channel()
    channel.queue_declare(queue, durable=True)
    _take_one(channel, queue)


def iterate(queue):
    """The instrumentation traces pika's generator by other code than its callbacks."""
    channel = _channel()
    channel.queue_declare(queue, durable=True)
    print("ready", flush=True)
    next(channel.consume(queue, auto_ack=True))


def subscribe(exchange, pattern):
    channel = _channel()
    channel.exchange_declare(exchange, "topic")
    queue = _own_queue(channel)
    channel.queue_bind(queue, exchange, pattern)
    _take_one(channel, queue)


def request(queue):
    channel = _channel()
    replies = _own_queue(channel)
    properties = pika.BasicProperties(reply_to=replies, correlation_id="1")
    channel.basic_publish("", queue, b"1", properties, mandatory=True)
    _take_one(channel, replies)


def reply(queue):
    def answer(asked):
        properties = pika.BasicProperties(correlation_id=asked.correlation_id)
        channel.basic_publish("", asked.reply_to, b"2", properties)

    channel = _channel()
    channel.queue_declare(queue, durable=True)
    _take_one(channel, queue, answer)


if __name__ == "__main__":
    main(globals(), PikaInstrumentor())
