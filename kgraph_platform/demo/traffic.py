"""The traces that an estate would send from Kubernetes."""

import random
from collections import defaultdict
from collections.abc import Iterator
from itertools import cycle, islice

from kgraph_platform.demo.estates import Estate, entry_points
from kgraph_platform.traces.files.building import KIND_NUMBERS, Fields, key_values, request_bytes

_SPANS_PER_REQUEST = 512
_ZONES = ("north-1a", "north-1b")


class Traffic:
    def __init__(self, estate: Estate, start_ns: int, replicas: int = 2, seed: int = 0) -> None:
        self._estate = estate
        self._replicas = replicas
        self._rng = random.Random(seed)
        self._now_ns = start_ns
        self._numbers = {name: number for number, name in enumerate(estate)}
        self._consumers: dict[str | None, list[str]] = defaultdict(list)
        for name, service in estate.items():
            self._consumers[service.consumes].append(name)
        self._unsent: dict[tuple[str, int], list[Fields]] = defaultdict(list)

    def requests(self, traces: int) -> Iterator[bytes]:
        """Yield OTLP requests, batched as a Collector would. The entry points take turns."""
        for name in islice(cycle(entry_points(self._estate)), traces):
            self._serve(name, {"trace_id": self._rng.randbytes(16), "span_id": b""})
            if sum(map(len, self._unsent.values())) >= _SPANS_PER_REQUEST:
                yield self._flush()
        if self._unsent:
            yield self._flush()

    def _flush(self) -> bytes:
        unsent, self._unsent = self._unsent, defaultdict(list)
        return request_bytes((self._resource(*pod), spans) for pod, spans in unsent.items())

    def _resource(self, name: str, replica: int) -> dict[str, object]:
        node = (self._numbers[name] + replica) % max(3, len(self._estate) // 10)
        return {
            "service.name": name,
            "service.version": f"1.{self._numbers[name] % 7}.0",
            "service.instance.id": f"{name}-{replica}",
            "deployment.environment.name": "production",
            "telemetry.sdk.name": "opentelemetry",
            "telemetry.sdk.language": self._estate[name].language,
            "cloud.region": "north-1",
            "cloud.availability_zone": _ZONES[node % len(_ZONES)],
            "k8s.cluster.name": "north",
            "k8s.namespace.name": "shop",
            "k8s.node.name": f"node-{node + 1}",
            "k8s.deployment.name": name,
            "k8s.pod.name": f"{name}-{replica}",
        }

    def _span(self, pod: tuple[str, int], parent: Fields, kind: str, name: str, attributes: Fields) -> Fields:
        self._now_ns += self._rng.randrange(100_000, 3_000_000)
        span = {
            "trace_id": parent["trace_id"],
            "span_id": self._rng.randbytes(8),
            "parent_span_id": parent["span_id"],
            "name": name,
            "kind": KIND_NUMBERS[kind],
            "start_time_unix_nano": self._now_ns,
            "end_time_unix_nano": self._now_ns + 5_000_000,
            "attributes": key_values(attributes),
        }
        self._unsent[pod].append(span)
        return span

    def _serve(self, name: str, caller: Fields) -> None:
        pod = (name, self._rng.randrange(self._replicas))
        route = f"/{name}/{{id}}"
        attributes = {"http.request.method": "GET", "http.route": route, "http.response.status_code": 200}
        self._work(pod, self._span(pod, caller, "server", f"GET {route}", attributes))

    def _work(self, pod: tuple[str, int], parent: Fields) -> None:
        service = self._estate[pod[0]]
        for callee in service.calls:
            base = f"http://{callee}:8080" if callee in self._estate else f"https://{callee}"
            attributes: Fields = {
                "http.request.method": "GET",
                "url.full": f"{base}/{self._rng.randrange(10**6)}",
            }
            client = self._span(pod, parent, "client", "GET", attributes)
            if callee in self._estate:
                self._serve(callee, client)
        if service.database:
            keys = ("db.system.name", "server.address", "server.port", "db.namespace")
            self._span(pod, parent, "client", "query", dict(zip(keys, service.database, strict=True)))
        if service.publishes:
            self._publish(pod, parent, service.publishes)

    def _publish(self, pod: tuple[str, int], parent: Fields, topic: str) -> None:
        attributes = {
            "messaging.system": "kafka",
            "messaging.destination.name": topic,
            "server.address": "broker",
            "server.port": 9092,
        }
        producer = self._span(pod, parent, "producer", f"send {topic}", attributes)
        for name in self._consumers[topic]:
            receiver = (name, self._rng.randrange(self._replicas))
            new_trace = {"trace_id": self._rng.randbytes(16), "span_id": b""}
            consumer = self._span(receiver, new_trace, "consumer", f"process {topic}", attributes)
            consumer["links"] = [{"trace_id": producer["trace_id"], "span_id": producer["span_id"]}]
            self._work(receiver, consumer)
