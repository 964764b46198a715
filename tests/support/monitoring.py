"""Scraping a part, by hand or with a real Prometheus that has the shipped rules."""

import re
from contextlib import suppress
from pathlib import Path

import httpx
import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.support.needs import need_program
from tests.support.servers import Server

ALERTS = Path(__file__).parents[2] / "deploy" / "prometheus" / "alerts.yaml"
RULES = {
    rule["alert"]: rule for group in yaml.safe_load(ALERTS.read_bytes())["groups"] for rule in group["rules"]
}


def selectors(text):
    """Each of kgraph's metrics that it names, with the labels that it asks for."""
    return set(re.findall(r"\bkgraph_\w+(?:\{.*?\})?", text))


def scrape(url, **options):
    """As `{'name': 1.0, 'name{value}': 2.0}`."""
    text = httpx.get(f"{url}/metrics", **options).raise_for_status().text
    return {
        sample.name + (f"{{{','.join(sample.labels.values())}}}" if sample.labels else ""): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }


def status_of(url):
    with suppress(httpx.TransportError):
        return httpx.get(url).status_code


def need_prometheus():
    return need_program("prometheus", "Prometheus")


class Prometheus(Server):
    def __init__(self, urls):
        program = need_prometheus()
        super().__init__()
        self.url = f"http://127.0.0.1:{self.port}"
        jobs = [
            {"job_name": f"kgraph-{part}", "static_configs": [{"targets": [url.removeprefix("http://")]}]}
            for part, url in urls.items()
        ]
        every = {"scrape_interval": "2s", "evaluation_interval": "1s"}
        config = {"global": every, "rule_files": [str(ALERTS)], "scrape_configs": jobs}
        (self.folder / "prometheus.yml").write_text(yaml.safe_dump(config))
        self.command = [
            program,
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=data",
            f"--web.listen-address=127.0.0.1:{self.port}",
        ]

    def is_up(self):
        return status_of(f"{self.url}/-/ready") == 200

    def ask(self, route, **parameters):
        return httpx.get(f"{self.url}/api/v1/{route}", params=parameters).raise_for_status().json()["data"]

    def query(self, expression):
        return self.ask("query", query=expression)["result"]

    def rule_health(self):
        return {
            rule["name"]: rule["health"] for each in self.ask("rules")["groups"] for rule in each["rules"]
        }
