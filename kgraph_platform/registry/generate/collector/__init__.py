"""Configs for the OpenTelemetry Collector: one that makes evidence, and a router to put before several."""

from typing import Any

import yaml

from kgraph_platform.registry.definitions import SPAN_NAME, EvidenceSource, Registry
from kgraph_platform.registry.dimensions import STAMP, dimensions_hash
from kgraph_platform.registry.generate import NOTICE, Artifact
from kgraph_platform.registry.generate.collector.ottl import attribute, kind_constant, literal
from kgraph_platform.registry.generate.collector.reduction import (
    SERVICE,
    STATED_KIND,
    reduce_span_name,
    reduce_spans,
)

Config = dict[str, Any]

# `service_graph` forgets a series after 15 idle minutes and counts it from 1 again. `cumulative_to_delta`
# reads that as no change or a reset, so a rare caller would be lost. Every series is therefore labelled with
# a shorter period, and cannot come back once it has been forgotten.
PERIOD_SECONDS = 14 * 60
_PERIOD = "kgraph.period"
_KIND = "kgraph.kind"

# This is half of what a broker accepts by default.
MAX_MESSAGE_BYTES = 512 * 1024

_IS_KIND = {
    kind: f"span.kind == {kind_constant(kind)}" for kind in ("internal", "client", "server", "consumer")
}
_STATED = attribute(STATED_KIND)
_UNUSED_SPANS: dict[EvidenceSource, list[str]] = {
    # A root that links to nothing would wait out the pairing window for a parent.
    "service_graph": [
        _IS_KIND["internal"],
        f"{_IS_KIND['server']} and IsRootSpan()",
        f"{_IS_KIND['consumer']} and IsRootSpan() and Len(span.links) == 0",
    ],
    "discovery": [f'not IsRootSpan() or {_STATED} == "Client" or {_STATED} == "Server"'],
    "peer": [_IS_KIND["internal"]],
}


def _setting(name: str, default: object) -> str:
    return f"${{env:KGRAPH_{name}:-{default}}}"


_HOST = _setting("COLLECTOR_HOST", "127.0.0.1")
_FLUSH = _setting("COLLECTOR_FLUSH_INTERVAL", "10s")


def _base_config() -> Config:
    """Return what both configs share: the listeners and a bound on memory."""
    metrics = {"host": _HOST, "port": _setting("COLLECTOR_METRICS_PORT", 8888)}
    return {
        "receivers": {
            "otlp": {
                "protocols": {
                    "grpc": {
                        "endpoint": f"{_HOST}:{_setting('COLLECTOR_GRPC_PORT', 4317)}",
                        "max_recv_msg_size_mib": 20,
                    },
                    "http": {"endpoint": f"{_HOST}:{_setting('COLLECTOR_HTTP_PORT', 4318)}"},
                }
            }
        },
        "processors": {
            "memory_limiter": {"check_interval": "1s", "limit_percentage": 80, "spike_limit_percentage": 20}
        },
        "connectors": {},
        "exporters": {},
        "extensions": {"health_check": {"endpoint": f"{_HOST}:{_setting('COLLECTOR_HEALTH_PORT', 13133)}"}},
        "service": {
            "extensions": ["health_check"],
            "telemetry": {"metrics": {"readers": [{"pull": {"exporter": {"prometheus": metrics}}}]}},
            "pipelines": {},
        },
    }


def _add_pipeline(
    config: Config, name: str, receivers: list[str], processors: Config, exporters: list[str]
) -> None:
    config["processors"] |= processors
    config["service"]["pipelines"][name] = {
        "receivers": receivers,
        "processors": list(processors),
        "exporters": exporters,
    }


def _transform(signal: str, statements: list[Any]) -> Config:
    # Errors are silent, because a logged one quotes the value, which may be a secret.
    return {"error_mode": "silent", f"{signal}_statements": statements}


def collector_config(registry: Registry) -> Config:
    config = _base_config()
    config["connectors"] = {
        "forward/reduced": {},
        "service_graph": _service_graph(registry),
        "span_metrics/discovery": _span_metrics(registry, "discovery"),
        "span_metrics/peer": _span_metrics(registry, "peer"),
    }
    config["exporters"] = {"kafka": _kafka()}
    reduce = {
        "transform/reduce": _transform("trace", reduce_spans(registry)),
        "filter/nameless": {"trace_conditions": [f'Coalesce([{attribute(SERVICE)}, ""]) == ""']},
    }
    _add_pipeline(config, "traces", ["otlp"], config["processors"] | reduce, ["forward/reduced"])
    for source in _UNUSED_SPANS:
        connector = source if source == "service_graph" else f"span_metrics/{source}"
        _add_pipeline(config, f"traces/{source}", ["forward/reduced"], _select(registry, source), [connector])
    stamping = f"set(scope.attributes[{literal(STAMP)}], {literal(dimensions_hash(registry))})"
    stamp = {"transform/stamp": _transform("metric", [stamping])}
    deltas = _pair_deltas(registry) | stamp
    _add_pipeline(config, "metrics/service_graph", ["service_graph"], deltas, ["kafka"])
    naming = {"transform/spans": _transform("metric", _rename(SERVICE, registry.evidence.service[-1]))}
    _add_pipeline(
        config, "metrics/spans", ["span_metrics/discovery", "span_metrics/peer"], naming | stamp, ["kafka"]
    )
    return config


def _select(registry: Registry, source: EvidenceSource) -> Config:
    statements = reduce_span_name() if SPAN_NAME in registry.evidence_attributes(source) else []
    if source == "service_graph":
        statements += [
            f"set({attribute(_PERIOD)}, UnixSeconds(Now()) / {PERIOD_SECONDS})",
            f"set({attribute(_KIND)}, span.kind.string)",
        ]
    unused = {f"filter/{source}": {"trace_conditions": _UNUSED_SPANS[source]}}
    return unused | ({f"transform/{source}": _transform("trace", statements)} if statements else {})


def _dimensions(registry: Registry, source: EvidenceSource) -> list[str]:
    service = registry.evidence.service[-1]
    return [SERVICE if name == service else name for name in registry.evidence_attributes(source)]


def _label(name: str) -> str:
    return f"datapoint.attributes[{literal(name)}]"


def _rename(old: str, new: str) -> list[str]:
    return [
        f"set({_label(new)}, {_label(old)}) where {_label(old)} != nil",
        f"delete_key(datapoint.attributes, {literal(old)})",
    ]


def _service_graph(registry: Registry) -> Config:
    connections = registry.evidence.connections.values()
    return {
        "store": {
            "ttl": _setting("COLLECTOR_PAIRING_WINDOW", "2m"),
            "max_items": _setting("COLLECTOR_MAX_PENDING", 200_000),
        },
        "metrics_flush_interval": _FLUSH,
        "virtual_node_peer_attributes": [],
        "database_name_attributes": [
            connection.server_names for connection in connections if connection.server_names
        ],
        # Its histograms cannot be turned off, only made small.
        "latency_histogram_buckets": ["1s"],
        "dimensions": [*_dimensions(registry, "service_graph"), _PERIOD, _KIND],
    }


def _span_metrics(registry: Registry, source: EvidenceSource) -> Config:
    names = _dimensions(registry, source)
    return {
        "namespace": registry.evidence.metrics[source].removesuffix(".calls"),
        "aggregation_temporality": "AGGREGATION_TEMPORALITY_DELTA",
        "metrics_flush_interval": _FLUSH,
        "histogram": {"disable": True},
        "exclude_dimensions": ["status.code", "collector.instance.id"]
        + ([] if SPAN_NAME in names else [SPAN_NAME]),
        "dimensions": [{"name": name} for name in names if name != SPAN_NAME],
    }


def _pair_deltas(registry: Registry) -> Config:
    evidence = registry.evidence
    call, messaging = (evidence.connections[name].connection_type for name in ("call", "messaging"))
    pair_type = _label("connection_type")
    within_one_service = [
        f"{_label(f'server_{_KIND}')} != nil",
        *(
            f"{_label(f'client_{name}')} == {_label(f'server_{name}')}"
            for name in (SERVICE, *evidence.service[:-1])
        ),
    ]
    return {
        "filter/pairs": {
            "metric_conditions": [
                f"metric.name != {literal(evidence.metrics['service_graph'])}",
                " and ".join(within_one_service),
            ]
        },
        "cumulative_to_delta": {"initial_value": "keep", "max_staleness": "15m"},
        "filter/unchanged": {"metric_conditions": ["datapoint.value_int <= 0"]},
        "transform/pairs": _transform(
            "metric",
            [
                # The connector takes a pair's type from whichever half arrived last.
                f"set({pair_type}, {literal(messaging)}) where {pair_type} == {literal(call)} and "
                f'({_label(f"client_{_KIND}")} == "Producer" or {_label(f"server_{_KIND}")} == "Consumer")',
                *(
                    f"delete_key(datapoint.attributes, {literal(f'{side}_{name}')})"
                    for side in ("client", "server")
                    for name in (_PERIOD, _KIND)
                ),
                'delete_key(datapoint.attributes, "failed")',
                *_rename(f"client_{SERVICE}", "client"),
                *_rename(f"server_{SERVICE}", "server"),
            ],
        ),
    }


def _kafka() -> Config:
    return {
        "brokers": _setting("KAFKA_BOOTSTRAP_SERVERS", "127.0.0.1:9092"),
        "metrics": {
            "topic": f"{_setting('KAFKA_PREFIX', '')}otel.servicegraph.metrics",
            "encoding": "otlp_proto",
        },
        "producer": {"required_acks": -1, "compression": "lz4", "allow_auto_topic_creation": False},
        "retry_on_failure": {"max_elapsed_time": 0},
        "sending_queue": {
            "sizer": "bytes",
            "queue_size": 256 * 2**20,
            "batch": {
                "sizer": "bytes",
                "flush_timeout": "200ms",
                "min_size": 0,
                "max_size": MAX_MESSAGE_BYTES,
            },
        },
    }


def router_config(_: Registry) -> Config:
    config = _base_config()
    del config["connectors"]
    config["exporters"]["load_balancing"] = {
        "routing_key": "traceID",
        "resolver": {"static": {"hostnames": _setting("COLLECTOR_BACKENDS", "127.0.0.1:14317")}},
        "protocol": {"otlp": {"tls": {"insecure": True}}},
    }
    _add_pipeline(config, "traces", ["otlp"], config["processors"], ["load_balancing"])
    return config


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def _text(purpose: str, config: Config) -> str:
    body = yaml.dump(config, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**31)
    return f"# {NOTICE}\n# {purpose}\n\n{body}"


_COLLECTOR = "The config of an OpenTelemetry Collector that turns spans into evidence in Kafka."
_ROUTER = "The config of a Collector that shares spans among several of the other kind, by trace id."

ARTIFACTS = [
    Artifact(
        "collector.yaml",
        _COLLECTOR,
        lambda registry: _text(_COLLECTOR, collector_config(registry)),
        "deploy/collector",
    ),
    Artifact(
        "collector-router.yaml",
        _ROUTER,
        lambda registry: _text(_ROUTER, router_config(registry)),
        "deploy/collector",
    ),
]
