import json
import logging
import socket
import threading

import httpx
import pytest

from kgraph_platform.cli.monitored import monitored
from kgraph_platform.errors import KgraphError
from kgraph_platform.monitoring.endpoints import Monitor, PartStatus, serving_endpoints
from kgraph_platform.monitoring.metrics import gauge, tally
from kgraph_platform.monitoring.probe import Probe, answers
from kgraph_platform.processes.monitoring_settings import MonitoringSettings, monitoring_ports
from kgraph_platform.settings import Settings
from tests.support.command import wait_for
from tests.support.monitoring import scrape, status_of

logger = logging.getLogger("kgraph_platform.test")


def test_a_part_is_alive_before_it_is_ready():
    monitor = Monitor("indexer")
    with serving_endpoints(monitor, MonitoringSettings()) as url:
        assert url.startswith("http://127.0.0.1:")
        ready = httpx.get(f"{url}/readyz")
        assert (status_of(f"{url}/healthz"), ready.status_code, ready.text) == (200, 503, "starting\n")
        assert scrape(url)["kgraph_part_ready"] == 0
        monitor.status = PartStatus()
        assert (status_of(f"{url}/readyz"), scrape(url)["kgraph_part_ready"]) == (200, 1)


def test_a_token_guards_the_metrics_and_not_the_probes():
    with serving_endpoints(Monitor("indexer"), MonitoringSettings(token="open sesame")) as url:
        assert [status_of(f"{url}/{route}") for route in ("metrics", "healthz")] == [401, 200]
        assert "kgraph_part_ready" in scrape(url, headers={"Authorization": "Bearer open sesame"})


@pytest.mark.slow
def test_a_system_that_hangs_holds_up_no_scrape_and_is_asked_once():
    looks, release = [], threading.Event()

    def fetch():
        looks.append(1)
        if len(looks) > 1:
            release.wait()
        return [gauge("figure", "", len(looks))]

    monitor = Monitor("indexer")
    monitor.status = PartStatus(probes=[Probe("store", fetch, every=0, timeout=0.2), Probe("kafka", tuple)])
    with serving_endpoints(monitor, MonitoringSettings()) as url:
        assert wait_for(lambda: looks or scrape(url))
        wait_for(lambda: scrape(url)["kgraph_probe_success{store}"] == 0 and len(looks) > 1)
        hung = scrape(url)
        assert "kgraph_figure" not in hung and hung["kgraph_probe_success{kafka}"] == 1
        assert len(looks) == 2
        release.set()
        assert wait_for(lambda: scrape(url).get("kgraph_figure")) >= 2


def test_scrapes_share_an_answer_and_a_failure_is_logged_once(caplog):
    looks = []

    def fail():
        raise KgraphError("It is down.")

    probes = [Probe("kept", lambda: looks.append(1) or [], every=3_600), Probe("down", fail, every=0)]
    for _ in range(3):
        wait_for(lambda: answers(probes) == {"kept": [], "down": None})
    assert looks == [1]
    assert caplog.messages == ["The down metrics are missing: It is down."]


def test_counters_start_at_zero_and_a_record_cannot_forge_a_metric():
    metrics = tally("stage", {"known": ""}, {"new": 2, 'x 1\nup{job="other"}': 1})
    assert {each.name: each.samples[0].value for each in metrics} == {
        "kgraph_stage_known": 0,
        "kgraph_stage_new": 2,
    }


def test_a_data_folder_keeps_its_ports_unless_they_are_taken(tmp_path):
    settings = Settings(tmp_path)
    ports = monitoring_ports(settings)
    assert monitoring_ports(settings) == ports
    with socket.create_server(("127.0.0.1", ports["gremlin"])):
        assert not set(monitoring_ports(settings).values()) & set(ports.values())


def test_a_set_port_is_the_first_of_five(tmp_path):
    def ports(first):
        return monitoring_ports(Settings(tmp_path, tables={"monitoring": {"port": first}}))

    assert list(ports(9464).items()) == list(
        zip(("receiver", "indexer", "gremlin", "jobmanager", "taskmanager"), range(9464, 9469), strict=True)
    )
    with pytest.raises(KgraphError, match="needs the 5 ports"):
        ports(65_533)


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_no_secret_reaches_the_log_and_no_name_forges_a_line(tmp_path, monkeypatch, capsys, log_format):
    secrets = ['in a "variable"', "in-the-file", "in@a-url"]
    monkeypatch.setenv("KGRAPH_ARANGO_WRITER_PASSWORD", secrets[0])
    tables = {"monitoring": {"log_format": log_format}, "receiver": {"token": secrets[1]}}
    with pytest.raises(SystemExit) as ended, monitored("receiver", Settings(tmp_path, tables=tables)):
        logger.warning("%s at https://me:%s@host/ for %s", secrets[0], secrets[2], "100%\nINFO \x1b[2J")
        raise RuntimeError(f"a library quotes {secrets[1]}")
    log = capsys.readouterr().err
    assert ended.value.code == 1
    assert not any(word in log for word in ("variable", "in-the-file", "a-url", "\x1b", "\nINFO"))
    assert "*** at https://***@host/ for 100%" in log and "RuntimeError: a library quotes ***" in log
    if log_format == "json":
        warning, failure = map(json.loads, log.splitlines())
        assert warning.keys() == {"time", "level", "part", "logger", "message"}
        assert (failure["level"], failure["part"]) == ("ERROR", "receiver")
        assert failure["exception"].startswith("Traceback")
