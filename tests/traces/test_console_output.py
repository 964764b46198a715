import io
import json
from itertools import zip_longest

import pytest
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor
from opentelemetry.trace import Link, SpanKind

from tests.traces.samples import CONSOLE, PRINTERS, STEPS, TRACE, Read, node

CHATTER = [json.dumps({"message": "ready", "trace_id": TRACE}), "[INFO] got {'a': 1}", "{", "}"]


def alternating(printer, prefix):
    """Give the lines of two containers in turn, as their logs are shown together."""
    logs = [
        [
            prefix.format(name) + line
            for step in STEPS
            if step.service == name
            for line in printer(step).split("\n")
        ]
        for name in ("web", "api")
    ]
    return "".join(f"{line}\n" for turn in zip_longest(*logs) for line in turn if line)


@pytest.mark.parametrize("name", PRINTERS)
def test_spans_are_found_however_the_log_was_saved(tmp_path, name):
    text, printer = CONSOLE[name], PRINTERS[name]
    for log in (
        text,
        "\ufeff" + text.replace("\n", "\r\n").rstrip(),
        "\n".join(line for step in STEPS for line in (*CHATTER, printer(step))),
        text.replace("\n", "\r"),
        text + "Stopped\n",
        alternating(printer, "\x1b[36m{}-1  | \x1b[0m"),
        alternating(printer, "[pod/{}-5d8f7/app] 2025-10-09T08:53:20.123456789Z "),
        "".join(json.dumps({"log": f"{line}\n", "stream": "stdout"}) + "\n" for line in text.split("\n")),
    ):
        read = Read(tmp_path, log)
        read.assert_is_the_sample()
        assert not read.inputs.notes


def test_spans_are_found_far_into_a_log(tmp_path):
    Read(tmp_path, f"{CHATTER[0]}{' ' * 1000}\n" * 300 + CONSOLE["Python"]).assert_is_the_sample()


def test_a_node_span_without_a_resource_belongs_to_its_container(tmp_path):
    Read(tmp_path, alternating(lambda step: node(step, False), "{}-1  | ")).assert_is_the_sample()


@pytest.mark.parametrize("name", ["Python", "Go", "Node", ".NET", "Ruby", "Java"])
def test_a_span_that_is_cut_short_is_named(tmp_path, name):
    last = PRINTERS[name](STEPS[0])
    read = Read(tmp_path, CONSOLE[name] + last[: len(last) * 3 // 4])
    read.assert_is_the_sample()
    assert read.inputs.notes[0].endswith(f"line {CONSOLE[name].count(chr(10)) + 1}")


def test_the_real_python_exporter_is_read(tmp_path):
    output = io.StringIO()

    def tracer(service):
        provider = TracerProvider(resource=Resource({"service.name": service}), shutdown_on_exit=False)
        provider.add_span_processor(SimpleSpanProcessor(ConsoleSpanExporter(out=output)))
        return provider.get_tracer("test")

    with tracer("web").start_as_current_span("send", kind=SpanKind.PRODUCER) as sent:
        tracer("api").start_span("take", kind=SpanKind.CONSUMER, links=[Link(sent.get_span_context())]).end()

    read = Read(tmp_path, output.getvalue())
    (_, consumer), (_, producer) = read.spans
    assert read.calls == {"web -> api"}
    assert (consumer.kind, consumer.links[0].span_id) == (5, producer.span_id)


def test_a_number_too_large_for_a_float_costs_only_itself(tmp_path):
    read = Read(tmp_path, CONSOLE["Node"].replace("724.646", "9" * 400, 1))
    assert (read.calls, read.inputs.bad_values) == ({"web -> api"}, 1)
