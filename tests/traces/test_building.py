import io
import json

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from kgraph_platform.traces.files.building import made_up_call, made_up_span, request_bytes
from kgraph_platform.traces.files.formats import read_requests
from kgraph_platform.traces.files.streams import unpacked
from tests.traces.test_files import ingest_file, otlp_document

NAMES = ["books", "loans"]
_ARRAY = {"arrayValue": {"values": [{"stringValue": name} for name in NAMES]}}
WITH_A_LIST = {
    "OTLP": otlp_document(
        "a", {"traceId": "1", "spanId": "1", "attributes": [{"key": "k", "value": _ARRAY}]}
    ),
    "Jaeger": {
        "spans": [{"traceID": "1", "spanID": "1", "processID": "p", "tags": [{"key": "k", "value": NAMES}]}],
        "processes": {"p": {"serviceName": "a"}},
    },
    "Zipkin": [{"traceId": "1", "id": "1", "tags": {"k": [*NAMES, {"not": "a scalar"}]}}],
}


@pytest.mark.parametrize("name", WITH_A_LIST)
def test_a_list_of_scalars_becomes_an_array_value(name):
    (request,) = read_requests(unpacked(io.BytesIO(json.dumps(WITH_A_LIST[name]).encode())))
    (span,) = ExportTraceServiceRequest.FromString(request.encoded).resource_spans[0].scope_spans[0].spans
    assert [item.string_value for item in span.attributes[0].value.array_value.values] == NAMES


def test_made_up_spans_give_their_edges(kgraph):
    web, api = {"service.name": "web"}, {"service.name": "api"}
    query = made_up_span("client", {"db.system.name": "redis", "server.address": "store"}, 1)
    ingest_file(kgraph, request_bytes([*made_up_call(web, api, 1), (api, [query])]))
    assert kgraph.deps() == {"web -> api", "api -> store"}
