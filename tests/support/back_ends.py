"""What kgraph pulls from: a real Zipkin, Jaeger and Prometheus, and a double of Tempo."""

import json
import os
import random
import re
import ssl
import subprocess
import time
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import httpx
import yaml
from google.protobuf.wrappers_pb2 import BytesValue

from kgraph_platform.traces.files.building import KIND_NUMBERS, made_up_call, request_bytes
from tests.support.command import free_port, wait_for
from tests.support.monitoring import status_of
from tests.support.needs import need, need_java
from tests.support.servers import TOOLS, InThread, Server, find_program

_KIND_NAMES = {number: name.upper() for name, number in KIND_NUMBERS.items()}
_ids = count(1)


def trace(caller, callee, ago, attributes=None, now_ns=None):
    """One call, `ago` seconds ago, as groups. Each end is a name or a whole resource."""
    ends = ({"service.name": end} if isinstance(end, str) else end for end in (caller, callee))
    groups = made_up_call(*ends, (now_ns or time.time_ns()) - round(ago * 1e9), attributes)
    # The ids begin with zeros, which Tempo leaves out.
    trace_id = next(_ids).to_bytes(16)
    return [(resource, [span | {"trace_id": trace_id, "name": "work"}]) for resource, (span,) in groups]


def haystack(size, seconds=3_000):
    """Many calls from web to cart, and one from cart to fraud among them."""
    times = random.Random(1)
    traces = [trace("web", "cart", times.uniform(5, seconds)) for _ in range(size - 1)]
    traces.insert(size // 3, trace("cart", "fraud", seconds * 0.6))
    return traces


def need_zipkin():
    jar = next(TOOLS.glob("zipkin/zipkin-server-*-exec.jar"), None)
    need(jar, "install Zipkin, as .ci/install/zipkin.sh does")
    need_java()
    return jar


class Zipkin(Server):
    def __init__(self):
        jar = need_zipkin()
        super().__init__()
        self.url = f"http://127.0.0.1:{self.port}"
        listening = {"ip": "127.0.0.1", "port": self.port, "protocols[0]": "http"}
        self.command = [find_program("java", "a JDK 17"), "-XX:TieredStopAtLevel=1", "-Xmx1g", "-jar", jar]
        self.command += [f"--armeria.ports[0].{key}={value}" for key, value in listening.items()]

    def is_up(self):
        return status_of(f"{self.url}/health") == 200

    def add(self, traces):
        for start in range(0, len(traces), 1_000):
            part = traces[start : start + 1_000]
            spans = [_zipkin_span(resource, span) for groups in part for resource, (span,) in groups]
            httpx.post(f"{self.url}/api/v2/spans", json=spans, timeout=60).raise_for_status()
            wait_for(lambda last=spans[-1]: status_of(f"{self.url}/api/v2/trace/{last['traceId']}") == 200)


def _zipkin_span(resource, span):
    return {
        "traceId": span["trace_id"].hex(),
        "id": span["span_id"].hex(),
        "parentId": span["parent_span_id"].hex() or None,
        "kind": _KIND_NAMES[span["kind"]],
        "name": span["name"],
        "timestamp": span["start_time_unix_nano"] // 1_000,
        "duration": 1,
        "localEndpoint": {"serviceName": resource["service.name"]},
        "tags": {pair["key"]: str(*pair["value"].values()) for pair in span["attributes"]},
    }


def need_jaeger():
    built = subprocess.run([Path(__file__).with_name("build_jaeger.sh"), "--cached"], capture_output=True)
    need(built.returncode == 0, "run `make jaeger`")
    return os.fsdecode(built.stdout.strip())


class Jaeger(Server):
    def __init__(self, max_traces=100_000):
        program = need_jaeger()
        super().__init__()
        self.url, self.otlp_url = f"http://127.0.0.1:{self.port}", f"http://127.0.0.1:{free_port()}"
        query = {
            "storage": {"traces": "memory"},
            "http": {"endpoint": f"127.0.0.1:{self.port}"},
            "grpc": {"endpoint": f"127.0.0.1:{free_port()}"},
        }
        storage = {"backends": {"memory": {"memory": {"max_traces": max_traces}}}}
        config = {
            "receivers": {"otlp": {"protocols": {"http": {"endpoint": urlsplit(self.otlp_url).netloc}}}},
            "exporters": {"jaeger_storage_exporter": {"trace_storage": "memory"}},
            "extensions": {"jaeger_storage": storage, "jaeger_query": query},
            "service": {
                "extensions": ["jaeger_storage", "jaeger_query"],
                "pipelines": {"traces": {"receivers": ["otlp"], "exporters": ["jaeger_storage_exporter"]}},
                "telemetry": {"metrics": {"level": "none"}},
            },
        }
        (self.folder / "jaeger.yaml").write_text(yaml.safe_dump(config))
        self.command = [program, "--config", "jaeger.yaml"]
        self.process_options = {"env": os.environ | {"OTEL_TRACES_SAMPLER": "always_off"}}

    def is_up(self):
        return status_of(f"{self.url}/api/v3/services") == 200 and status_of(self.otlp_url)

    def add(self, traces):
        body = request_bytes(group for groups in traces for group in groups)
        headers = {"content-type": "application/x-protobuf"}
        httpx.post(f"{self.otlp_url}/v1/traces", content=body, headers=headers, timeout=60).raise_for_status()


def need_prometheus_with_promtool():
    folder = TOOLS / "prometheus/usr/bin"
    return [find_program(name, "Prometheus", folder) for name in ("prometheus", "promtool")]


class PrometheusHistory(Server):
    """`series` are tuples of a metric, its labels, and its values by how many minutes ago they were taken."""

    def __init__(self, series):
        program, promtool = need_prometheus_with_promtool()
        super().__init__()
        self.url, self.now = f"http://127.0.0.1:{self.port}", int(time.time())
        lines = [
            f"{metric}{{{','.join(f'{name}={json.dumps(value)}' for name, value in labels.items())}}} "
            f"{values[minutes]} {self.now - minutes * 60}\n"
            for metric, labels, values in sorted(series, key=lambda entry: entry[0])
            for minutes in sorted(values, reverse=True)
        ]
        (self.folder / "history").write_text("".join(lines) + "# EOF\n")
        (self.folder / "prometheus.yml").write_text("{}")
        load = [promtool, "tsdb", "create-blocks-from", "openmetrics", "history", "data"]
        subprocess.run(load, cwd=self.folder, check=True, capture_output=True)
        self.command = [program, "--config.file=prometheus.yml", "--storage.tsdb.path=data"]
        self.command.append(f"--web.listen-address=127.0.0.1:{self.port}")

    def is_up(self):
        return status_of(f"{self.url}/-/ready") == 200


class HttpDouble(InThread):
    """`intercept` may answer a request in place of `answer`, with a status, a body and perhaps headers."""

    def __init__(self, certificate=None, key=None, client_authority=None):
        self.requests = []
        self.intercept = lambda path, query, headers: None
        double = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_GET(self):
                url = urlsplit(self.path)
                request = (url.path, dict(parse_qsl(url.query)), self.headers)
                double.requests.append(request)
                status, body, *headers = double.intercept(*request) or double.answer(*request)
                body = body if isinstance(body, bytes) else json.dumps(body).encode()
                self.send_response(status)
                for name, value in [("Content-Length", len(body)), *headers]:
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None
        if certificate:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=client_authority)
            context.verify_mode = ssl.CERT_REQUIRED if client_authority else ssl.CERT_NONE
            context.load_cert_chain(certificate, key)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self._server.server_port}"

    def answer(self, path, query, headers):
        return 404, b"404 page not found"


class TempoDouble(HttpDouble):
    """It is written from Tempo's API docs and source. A search gives the first found, not the newest."""

    def __init__(self, *tls_files):
        super().__init__(*tls_files)
        self.partial, self.max_limit = set(), 256 * 1024
        self._traces, self._by_second, self._order = {}, defaultdict(list), random.Random(1)

    def add(self, traces):
        for groups in traces:
            span = groups[0][1][0]
            self._traces[trace_id := span["trace_id"].hex().lstrip("0")] = groups
            self._by_second[span["start_time_unix_nano"] // 10**9].append(trace_id)

    def clear(self):
        self._traces.clear()
        self._by_second.clear()

    def answer(self, path, query, headers):
        if path == "/api/search":
            return self._search(
                query["q"], int(query["start"]), int(query["end"]), int(query.get("limit", 20))
            )
        if path == "/api/v2/search/tag/.service.name/values":
            names = sorted({name for trace_id in self._traces for name in self._services(trace_id)})
            return 200, {"tagValues": [{"type": "string", "value": name} for name in names], "metrics": {}}
        if asked := re.fullmatch("/api/v2/traces/0*([0-9a-f]+)", path):
            assert headers["Accept"] == "application/protobuf"
            # Both messages hold their bytes in field 1, and field 3 is the status PARTIAL.
            found = BytesValue(value=request_bytes(self._traces.get(asked[1], ()))).SerializeToString()
            return 200, found + b"\x18\x01" * (asked[1] in self.partial)
        return super().answer(path, query, headers)

    def _services(self, trace_id):
        return [resource["service.name"] for resource, _ in self._traces[trace_id]]

    def _search(self, traceql, start, end, limit):
        if not 0 < end - start <= 168 * 3_600 or limit > self.max_limit:
            return 400, b"the range or the limit is not allowed"
        service = re.fullmatch(r'\{(?:resource\.service\.name=(".*"))?\}', traceql)[1]
        found = [
            trace_id
            for second, trace_ids in self._by_second.items()
            if start <= second <= end
            for trace_id in trace_ids
            if service is None or json.loads(service) in self._services(trace_id)
        ]
        chosen = [{"traceID": trace_id} for trace_id in self._order.sample(found, min(limit, len(found)))]
        return 200, {"metrics": {"completedJobs": 1}} | ({"traces": chosen} if chosen else {})
