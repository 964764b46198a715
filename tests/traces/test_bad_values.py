"""JSON in its other spellings, values that are wrong, and files that are still being written."""

import base64
import json
import re

import pytest

from kgraph_platform.traces.files.streams import zstd
from tests.support.spans import call, framed, request
from tests.traces.samples import SECONDS, STEPS, TRACE, Read, lines, resource_spans
from tests.traces.test_files import JAEGER, QUERY, ZIPKIN, ingest_file

OTLP = json.dumps({"resourceSpans": list(map(resource_spans, STEPS))})
TIME = f'"{SECONDS * 10**9}"'
RATIO = '"attributes": [{"key": "ratio", "value": %s}, '


def in_base64(encode):
    return re.sub(r'(?<=Id": ")\w+', lambda digits: encode(bytes.fromhex(digits[0])).decode(), OTLP)


SPELLINGS = {
    "field names": re.sub(r'\w+":', lambda key: re.sub("[A-Z]", r"_\g<0>", key[0]).lower(), OTLP),
    "one field name": OTLP.replace("parentSpanId", "parent_span_id"),
    "Go's oneofs": re.sub(r'\{"stringValue": (".*?")\}', r'{"Value": {"StringValue": \1}}', OTLP),
    "capitals": re.sub(r'\w+":', lambda key: key[0][0].upper() + key[0][1:], OTLP),
    "nulls": OTLP.replace("[{", "[null, {").replace('""', "null"),
    "an exponent": OTLP.replace(TIME, "1.76e18"),
    "an exponent in a string": OTLP.replace(TIME, '"1.76E+18"'),
    "a float for a port": OTLP.replace('"stringValue": "6379"', '"intValue": 6379.0'),
    "a number for a string": OTLP.replace('"6379"', "6379"),
    "NaN": OTLP.replace('"attributes": [{', RATIO % '{"doubleValue": NaN}' + "{"),
    "infinity": OTLP.replace('"attributes": [{', RATIO % '{"doubleValue": -Infinity}' + "{"),
    "a lone surrogate": OTLP.replace('"kind"', r'"name": "cut \ud83d", "kind"'),
    "Latin-1": OTLP.replace('"kind"', '"name": "café", "é": 1, "kind"').encode("latin-1"),
    "kinds in strings": OTLP.replace('"kind": 3', '"kind": "3"').replace('"kind": 2', '"kind": "Server"'),
    "base64": in_base64(base64.b64encode),
    "base64 for URLs": in_base64(lambda data: base64.urlsafe_b64encode(data).rstrip(b"=")),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_spelling_of_otlp_gives_the_same_spans(tmp_path, name):
    assert SPELLINGS[name] != OTLP
    Read(tmp_path, SPELLINGS[name]).assert_is_the_sample()


@pytest.mark.parametrize(
    ("document", "old", "new"),
    [
        (OTLP, '"kind": 3', '"links": [{"traceId": "none", "spanId": "none"}], "kind": 3'),
        (OTLP, '"kind": 3', '"kind": 1e30'),
        (OTLP, '"kind": 3', '"kind": [3]'),
        (OTLP, TIME, '"soon"'),
        (OTLP, TIME, "9" * 5_000),
        (OTLP, '"stringValue": "6379"', '"intValue": "many"'),
        (OTLP, '"attributes": []', '"attributes": 7'),
        (json.dumps(ZIPKIN), '"CLIENT"', '"SERVANT"'),
        (json.dumps(ZIPKIN), '"192.0.2.7"', '"192.0.2.7", "port": "http"'),
        (json.dumps(JAEGER), '"processID": "p1"', '"processID": "p1", "duration": {}'),
        (json.dumps(JAEGER), '"references": null', '"references": [{"spanID": "none"}]'),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_value_costs_only_itself(tmp_path, document, old, new):
    read = Read(tmp_path, document.replace(old, new, 1))
    assert (read.calls, len(read.spans), read.inputs.bad_values) == ({"web -> api"}, 3, 1)


@pytest.mark.parametrize("document", [OTLP, json.dumps(ZIPKIN), json.dumps(JAEGER)], ids=len)
def test_a_bad_id_costs_only_its_span(tmp_path, document):
    read = Read(tmp_path, re.sub(f'"0?{QUERY[1:]}"', '"none"', document))
    assert (read.calls, sorted(len(span.span_id) for _, span in read.spans)) == ({"web -> api"}, [0, 8, 8])


def test_a_span_with_a_bad_parent_id_is_no_root(tmp_path):
    read = Read(tmp_path, OTLP.replace(f'"parentSpanId": "{STEPS[0].parent}"', '"parentSpanId": "none"'))
    assert any(read.span(STEPS[0].id).parent_span_id)


def test_jaeger_tags_of_every_type_survive(tmp_path):
    tags = {"peer.ipv4": 168034313, "error": True, "ratio": 0.5, "huge": 2**64, "nothing": None}
    span = {"traceID": TRACE, "spanID": "1", "tags": [{"key": key, "value": tags[key]} for key in tags]}
    read = Read(tmp_path, {"spans": [span], "processes": {}})
    assert read.attributes("1") == {"peer.ipv4": "168034313", "error": "true", "ratio": "0.5"}


_REQUEST = request(*call("web", "api"))


@pytest.mark.parametrize(
    ("whole", "place"),
    [
        (
            lines([[{"traceId": "1", "id": "1", "shared": True, "name": "é\n", "duration": 1e-9}]]).encode(),
            "line 2",
        ),
        (framed(_REQUEST), "request 2"),
        (framed(zstd.compress(_REQUEST)), "request 2"),
    ],
    ids=["lines", "frames", "compressed frames"],
)
def test_an_unfinished_end_is_left_wherever_it_is_cut(tmp_path, whole, place):
    spans = len(Read(tmp_path, whole).spans)
    for length in {*range(1, 12), *range(12, len(whole) - 1, 7)}:
        read = Read(tmp_path, whole + whole[:length])
        assert len(read.spans) == spans
        assert place in read.inputs.notes[0]


def test_ingest_says_what_it_left_out(kgraph):
    text = OTLP.replace(QUERY, "none").replace(TIME, '"soon"', 1)
    notes = ingest_file(kgraph, f"{text}\n{text[:99]}".encode()).stderr.splitlines()
    assert notes == [
        "traces: line 2 is unfinished, and is left for next time",
        "Skipped 1 value that could not be read",
        "Skipped 1 span without a service.name or valid ids",
    ]
    assert kgraph.deps() == {"web -> api"}
