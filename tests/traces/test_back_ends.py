"""What Zipkin, X-Ray, OpenSearch and Jaeger export."""

import time

import pytest

from kgraph_platform.errors import KgraphError
from tests.traces import samples
from tests.traces.samples import DEPENDENCIES, INDEXED, SECONDS, STEPS, TRACE, Read, hits, lines, segment
from tests.traces.test_files import ingest_file, jaeger_span


def zipkin(span_id, service, kind=None, parent=None, remote=None, **fields):
    endpoints = {"localEndpoint": {"serviceName": service}, "remoteEndpoint": {"serviceName": remote}}
    return {"traceId": TRACE, "id": span_id, "parentId": parent, "kind": kind, **endpoints, **fields}


@pytest.mark.parametrize("shared", [True, None])
def test_the_halves_of_a_span_meet_across_files(tmp_path, shared):
    server = zipkin("1", "api", "SERVER", remote="proxy", shared=shared)
    query, client = zipkin("2", "api", "CLIENT", "1"), zipkin("1", "web", "CLIENT")
    read = Read(tmp_path, [query], [server], lines([client]))
    (server,) = (span for _, span in read.spans if span.kind == 2)
    assert read.calls == {"web -> api"}
    assert read.span("2").parent_span_id == server.span_id


def test_two_servers_of_one_shared_span_do_not_call_each_other(tmp_path):
    servers = [zipkin("1", name, "SERVER", shared=True) for name in ("old", "new")]
    children = [zipkin("2", "old", parent="1"), zipkin("3", "new", parent="1")]
    assert Read(tmp_path, [zipkin("1", "web", "CLIENT"), *servers, *children]).calls == {
        "web -> old",
        "web -> new",
    }


def test_a_shared_span_whose_client_half_is_lost_keeps_its_caller(tmp_path):
    spans = [zipkin("1", "web", "SERVER"), zipkin("2", "api", "SERVER", "1", remote="proxy", shared=True)]
    assert Read(tmp_path, spans).calls == {"web -> api"}


def test_jaeger_and_otlp_json_may_hold_shared_ids(tmp_path):
    halves = [jaeger_span("1", None, "web", **{"span.kind": "client"})]
    halves.append(jaeger_span("1", None, "api", **{"span.kind": "server"}))
    processes = {name: {"serviceName": name} for name in ("web", "api")}
    steps = (STEPS[2], STEPS[1]._replace(id=STEPS[2].id, parent=""))
    assert Read(tmp_path, {"spans": halves, "processes": processes}).calls == {"web -> api"}
    assert Read(tmp_path, {"resourceSpans": list(map(samples.resource_spans, steps))}).calls == {"web -> api"}


@pytest.mark.parametrize(
    ("server", "others", "calls"),
    [
        ({}, [], {"till -> api"}),
        ({"parent": "1"}, [], {"till -> api"}),
        ({"shared": True}, [], {"till -> api"}),
        ({"parent": "1"}, [[zipkin("1", "web", "CLIENT")]], {"web -> api"}),
        ({"parent": STEPS[2].id}, [samples.resource_spans(STEPS[2])], {"web -> api"}),
        ({"remote": "10.0.0.1"}, [], set()),
        ({"remote": "unknown"}, [], set()),
        ({"kind": "CONSUMER", "remote": "kafka"}, [], set()),
    ],
)
def test_a_server_names_its_caller_only_if_that_sent_no_span(tmp_path, server, others, calls):
    span = zipkin("2", "api", **{"kind": "SERVER", "remote": "till"} | server)
    assert Read(tmp_path, [span], *others).calls == calls


def test_a_broker_and_its_tags_are_passed_on(tmp_path):
    read = Read(tmp_path, [zipkin("1", "web", "PRODUCER", remote="kafka", tags={"kafka.topic": "loans"})])
    assert read.attributes("1") == {"peer.service": "kafka", "kafka.topic": "loans"}


@pytest.mark.parametrize(
    "files",
    [[samples.XRAY_REPLY], [lines([{"format": "json", "version": 1}, *samples.SEGMENTS])], samples.SEGMENTS],
    ids=["a reply", "lines", "a file each"],
)
def test_xray_segments(tmp_path, files):
    read = Read(tmp_path, *files)
    table = {item.key: item.value for item in read.span("7").attributes}["aws.dynamodb.table_names"]
    assert read.calls == {"web -> api"}
    assert {span.span_id[-1]: service for service, span in read.spans} == (
        dict.fromkeys((1, 2, 5, 6), "web") | dict.fromkeys((3, 4, 7), "api")
    )
    assert (read.span("1").trace_id.hex(), read.span("1").start_time_unix_nano) == (TRACE, SECONDS * 10**9)
    assert table.array_value.values[0].string_value == "books"
    assert read.attributes("2") == {
        "rpc.system": "aws-api",
        "rpc.service": "Lambda",
        "rpc.method": "Invoke",
        "faas.invoked_name": "api",
    }


def test_the_tables_of_a_batch_from_pythons_xray_sdk(tmp_path):
    batch = segment(2, "dynamodb", namespace="aws", aws={"table_names": "dict_keys(['books', 'loans'])"})
    read = Read(tmp_path, [None, segment(1, "web", subsegments=[batch])])
    assert [name.string_value for name in read.span("2").attributes[-1].value.array_value.values] == [
        "books",
        "loans",
    ]


def test_an_xray_topic_is_no_service(tmp_path):
    delivery = segment(4, "Lambda", namespace="aws")
    segments = [
        segment(1, "web", subsegments=[segment(2, "SNS", namespace="aws")]),
        segment(3, "loans", 2, origin="AWS::SNS", subsegments=[delivery]),
        segment(5, "fines", 4, origin="AWS::Lambda"),
    ]
    read = Read(tmp_path, segments)
    assert (read.calls, len(read.spans), read.span("5").kind) == ({"web -> fines"}, 3, 5)


def test_xray_databases_and_hosts_are_dependencies(kgraph):
    calls = [
        segment(2, "shop@pg", sql={"url": "jdbc:postgresql://pg:5432/shop?ssl=true"}),
        segment(3, "till@my", sql={"url": "my:3306/till", "database_type": "MySQL"}),
        segment(4, "pay@ms", sql={"connection_string": "Data Source=ms", "database_type": "sqlserver"}),
        segment(5, "maps.example", namespace="remote"),
    ]
    ingest_file(kgraph, lines([segment(1, "web", subsegments=calls)]).encode())
    assert kgraph.deps() == {"web -> pg", "web -> my", "web -> ms", "web -> maps.example"}
    assert all(
        name in str(kgraph.export()) for name in ("shop", "till", "pay", "postgresql", "mssql", "3306")
    )


@pytest.mark.parametrize("name", INDEXED)
def test_opensearch_exports(tmp_path, name):
    spans = INDEXED[name]
    for export in (hits(spans), lines(hits(spans)["hits"]["hits"]), lines(spans), spans):
        Read(tmp_path, export).assert_is_the_sample()


def test_log_records_in_opensearch_are_not_spans(tmp_path):
    with pytest.raises(KgraphError, match="not a trace format"):
        Read(tmp_path, hits([{"traceId": TRACE, "spanId": "1", "serviceName": "web", "body": "hello"}]))


@pytest.mark.parametrize("document", [DEPENDENCIES, {"data": DEPENDENCIES, "errors": None}])
def test_a_dependency_list_counts_as_seen_now(tmp_path, document):
    before_ns = time.time_ns()
    read = Read(tmp_path, document)
    assert read.calls == {"web -> api", "api -> store"}
    assert all(span.start_time_unix_nano >= before_ns for _, span in read.spans)


def test_spans_without_a_time_take_that_of_the_others(tmp_path):
    read = Read(tmp_path, DEPENDENCIES, samples.resource_spans(STEPS[0]))
    assert {span.start_time_unix_nano for _, span in read.spans} == {SECONDS * 10**9}
