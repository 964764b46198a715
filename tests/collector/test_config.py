"""The generated configs, and the additions to them that the manual shows."""

import re
import subprocess
from pathlib import Path

import pytest

from kgraph_platform.kafka.settings import Topics
from kgraph_platform.registry.generate.collector import PERIOD_SECONDS, collector_config
from tests.support.collector import CONFIG, ROUTER_CONFIG, Collector, collector_binary, series_of
from tests.support.kafka import PASSWORD, USERNAME
from tests.support.needs import needs

MANUAL = (Path(__file__).parents[2] / "docs" / "collector.md").read_text(encoding="utf-8")
EXAMPLES = dict(re.findall(r"```yaml\n# (\S+)\n(.*?)```", MANUAL, re.DOTALL))
SETTINGS = set(re.findall(r"\$\{env:(\w+):-([^}]*)\}", CONFIG.read_text() + ROUTER_CONFIG.read_text()))


def test_the_manual_lists_every_setting_with_its_default():
    listed = set(re.findall(r"^\| `(KGRAPH_\w+)` \| (?:`(.*?)`|none) \|", MANUAL, re.MULTILINE))
    assert listed == SETTINGS


def test_evidence_goes_to_the_topic_that_the_job_reads(registry):
    topic = collector_config(registry)["exporters"]["kafka"]["metrics"]["topic"]
    assert topic == "${env:KGRAPH_KAFKA_PREFIX:-}" + Topics().evidence


def test_a_series_ends_before_the_connector_can_forget_it(registry):
    config = collector_config(registry)
    assert PERIOD_SECONDS < 15 * 60
    assert "kgraph.period" in config["connectors"]["service_graph"]["dimensions"]
    assert config["processors"]["cumulative_to_delta"]["initial_value"] == "keep"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("config", "example"),
    [(CONFIG, None), (ROUTER_CONFIG, None), (CONFIG, "listen-tls.yaml")],
    ids=["collector", "router", "listen-tls"],
)
def test_the_collector_finds_the_config_valid(config, example):
    additions = [f"--config=yaml:{EXAMPLES[example]}"] if example else []
    command = [collector_binary(), "validate", f"--config={config}", *additions]
    result = subprocess.run(command, env={}, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.slow
@needs(collector_binary)
def test_a_router_finds_its_backends_by_dns_as_the_manual_says(tmp_path, kafka):
    with Collector(tmp_path, kafka) as backend:
        example = re.sub(r"hostname: [^,]+", "hostname: 127.0.0.1", EXAMPLES["by-dns.yaml"])
        example = example.replace("4317", backend.grpc_address.partition(":")[2])
        with Collector(tmp_path, kafka, (ROUTER_CONFIG, f"yaml:{example}")) as router:
            assert series_of(router.finish())


@pytest.mark.slow
@needs(collector_binary)
def test_it_signs_in_to_kafka_as_the_manual_says(tmp_path, broker, kafka):
    broker.add_scram_user()
    login = {
        "KGRAPH_KAFKA_BOOTSTRAP_SERVERS": f"127.0.0.1:{broker.tls_port},127.0.0.1:{broker.tls_port}",
        "KGRAPH_KAFKA_CA_FILE": str(broker.certificate),
        "KGRAPH_KAFKA_SASL_MECHANISM": "SCRAM-SHA-512",
        "KGRAPH_KAFKA_USERNAME": USERNAME,
        "KGRAPH_KAFKA_PASSWORD": PASSWORD,
    }
    with Collector(tmp_path, kafka, (CONFIG, f"yaml:{EXAMPLES['kafka-login.yaml']}"), login) as collector:
        assert series_of(collector.finish())
    assert "pässword" not in collector.log.read_text()
