"""Each command in a process of its own. Those that need Kafka or a JVM are also scraped in tests/e2e."""

import json
import os
import subprocess
from contextlib import contextmanager
from unittest.mock import patch

import httpx
import pytest

from kgraph_platform.flink.cluster import cluster_parts
from kgraph_platform.processes.monitoring_settings import port_key
from kgraph_platform.settings import Settings
from tests.support.command import Kgraph, free_port, wait_for
from tests.support.monitoring import scrape, status_of
from tests.support.needs import need_module, need_program
from tests.support.processes import Child
from tests.support.spans import call, ingest, request
from tests.support.stack import need_streaming

pytestmark = pytest.mark.slow


@contextmanager
def running(kgraph, *arguments, **variables):
    """Gives its monitoring URL. All that it prints must be JSON, and it must end well."""
    port, log = free_port(), kgraph.home.with_name("log")
    own = {"KGRAPH_MONITORING_PORT": str(port), "KGRAPH_MONITORING_LOG_FORMAT": "json"}
    with (
        log.open("w") as output,
        Kgraph(kgraph.home, **own, **variables).spawn(*arguments, stdout=output, stderr=output) as process,
    ):
        try:
            wait_for(lambda: "Health and metrics" in log.read_text() or process.poll() is not None)
            assert process.poll() is None, log.read_text()
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()
    assert process.returncode == 0
    assert len({json.loads(line)["part"] for line in log.read_text().splitlines()}) == 1


def test_the_receiver_counts_spans_and_shows_the_embedded_graph(kgraph):
    port = free_port()
    with running(kgraph, "serve", "--no-ui", "--grpc-port", 0, "--http-port", port) as url:
        assert status_of(f"{url}/readyz") == 200
        for body in (request(*call("web", "api")), b"rubbish"):
            headers = {"Content-Type": "application/x-protobuf"}
            httpx.post(f"http://127.0.0.1:{port}/v1/traces", content=body, headers=headers)
        wait_for(lambda: kgraph.deps() == {"web -> api"})
        expected = {
            "kgraph_receiver_spans_total": 2,
            "kgraph_receiver_pairing_ratio": 1,
            "kgraph_receiver_bad_requests_total": 1,
            "kgraph_receiver_throttled_requests_total": 0,
            "kgraph_lifecycle_upserts_total": 3,
            "kgraph_graph_nodes{service}": 2,
            "kgraph_graph_edges{calls}": 1,
            "kgraph_graph_edges{queries}": 0,
        }
        wait_for(lambda: scrape(url).items() >= expected.items(), 120)
        assert "kgraph_receiver_last_span_timestamp_seconds" in scrape(url)


def test_promtool_accepts_the_metrics_of_the_receiver(kgraph):
    promtool, port = need_program("promtool", "Prometheus"), free_port()
    with running(kgraph, "serve", "--no-ui", "--grpc-port", 0, "--http-port", port) as url:
        body, headers = request(*call("web", "api")), {"Content-Type": "application/x-protobuf"}
        httpx.post(f"http://127.0.0.1:{port}/v1/traces", content=body, headers=headers)
        wait_for(lambda: scrape(url).get("kgraph_graph_edges{calls}"), 120)
        subprocess.run([promtool, "check", "metrics"], input=httpx.get(f"{url}/metrics").content, check=True)


def test_the_explorer_is_ready_once_there_is_a_graph(kgraph):
    with running(kgraph, "ui", "--port", 0) as url:
        assert [status_of(f"{url}/{route}") for route in ("healthz", "readyz")] == [200, 503]
        ingest(kgraph, *call("web", "api"))
        wait_for(lambda: status_of(f"{url}/readyz") == 200)
        assert scrape(url)["kgraph_graph_stale"] == 0


def test_the_parser_service_counts_documents(kgraph, tmp_path):
    address = f"127.0.0.1:{free_port()}"
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop" / "a.proto").write_text("service A {}")
    with running(kgraph, "parser-service", "--listen", address) as url:
        Kgraph(kgraph.home, KGRAPH_CRAWL_PARSER_SERVICE=address)("crawl", "shop")
        assert scrape(url)["kgraph_parser_documents_total{OK}"] == 1


def test_the_indexer_answers_while_kafka_is_down(kgraph):
    need_module("confluent_kafka", "streaming")
    kafka = {"PORT": str(free_port()), "TIMEOUT": "0.5s"}
    with running(kgraph, "indexer", **{f"KGRAPH_KAFKA_{key}": value for key, value in kafka.items()}) as url:
        wait_for(lambda: scrape(url)["kgraph_indexer_state{waiting}"])
        metrics = wait_for(lambda: (found := scrape(url))["kgraph_probe_success{store}"] and found)
        assert (metrics["kgraph_probe_success{kafka}"], metrics["kgraph_part_ready"]) == (0, 0)
        assert "kgraph_consumer_lag_records{job}" not in metrics
        assert "kgraph_probe_success{flink}" not in metrics


def test_flink_logs_json_and_reports_only_if_monitoring_is_open_to_all(tmp_path):
    need_streaming()
    flink = {"port": free_port(), "rpc_port": free_port()}
    assert port_key("jobmanager") not in cluster_parts(Settings(tmp_path, tables={"flink": flink}))[0].ports
    assert "prometheus" not in (tmp_path / "flink" / "config.yaml").read_text()

    tables = {"flink": flink, "monitoring": {"host": "0.0.0.0", "log_format": "json"}}
    tables["kafka"] = {"bootstrap_servers": "127.0.0.1:1", "sasl_mechanism": "PLAIN", "username": "kgraph"}
    with patch.dict(os.environ, {"KGRAPH_KAFKA_PASSWORD": "not-for-the-log"}):
        part, log = cluster_parts(Settings(tmp_path, tables=tables))[0], tmp_path / "log"
        with (
            log.open("w") as output,
            Child(part.argv, env=os.environ | part.env, stdout=output) as process,
        ):
            try:
                url = f"http://127.0.0.1:{part.ports[port_key('jobmanager')]}"
                wait_for(part.is_healthy, 120)
                wait_for(lambda: any("flink_jobmanager_numRunningJobs" in name for name in scrape(url)))
                lines = log.read_text().split("\n")[:-1]
            finally:
                process.kill()
    records = list(map(json.loads, lines))
    assert len(records) > 20 and "not-for-the-log" not in log.read_text()
    assert {*records[0]} == {"time", "level", "part", "logger", "message"}
