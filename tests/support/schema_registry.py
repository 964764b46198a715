"""A real schema registry: Apicurio, in memory, through its copy of Confluent's API."""

import json
from urllib.parse import quote

import httpx

from tests.support.needs import need, need_java
from tests.support.servers import TOOLS, Server


def need_apicurio():
    java, jar = need_java(), next(TOOLS.glob("apicurio/*-runner.jar"), None)
    need(jar, "install Apicurio, as .ci/install/sources.sh does")
    return java, jar


class Apicurio(Server):
    def __init__(self):
        java, jar = need_apicurio()
        super().__init__()
        self.url = f"http://127.0.0.1:{self.port}/apis/ccompat/v6"
        listen = ("-Dquarkus.http.host=127.0.0.1", f"-Dquarkus.http.port={self.port}")
        self.command = [java, "-Xmx512m", "-XX:TieredStopAtLevel=1", *listen, "-jar", jar]

    def is_up(self):
        try:
            return httpx.get(f"{self.url}/subjects").is_success
        except httpx.TransportError:
            return False

    def register(self, subject, schema, kind):
        body = {"schema": schema if isinstance(schema, str) else json.dumps(schema), "schemaType": kind}
        url = f"{self.url}/subjects/{quote(subject, safe='')}/versions"
        httpx.post(url, json=body, timeout=60).raise_for_status()
