import os
import re
import stat
import subprocess
from importlib.metadata import version

import httpx
import pytest

from kgraph_platform.kafka.broker import POM
from tests.deploy.manifests import DEPLOY, ROOT, compose_config, copy_compose, output_of, refused_listeners
from tests.support.command import free_port
from tests.support.servers import Server, find_program, need_openssl

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return copy_compose(tmp_path_factory.mktemp("deploy"))


@pytest.fixture(scope="module")
def services(project):
    return compose_config(project)["services"]


def published(services):
    return {
        (name, port.get("host_ip", "anywhere"), int(port["published"]))
        for name, service in services.items()
        for port in service.get("ports", ())
    }


def test_only_loopback_is_published_and_neither_dagster_nor_flink(services):
    ports = {("collector", 4317), ("collector", 4318), ("explorer", 8470), ("gremlin", 8182)}
    assert published(services) == {(name, "127.0.0.1", port) for name, port in ports}


def test_each_listener_has_its_secret_or_the_permission(project):
    services = compose_config(project, "compose.tls.yaml")["services"].values()
    ours = [service for service in services if service["image"].startswith("kgraph:")]
    assert refused_listeners((service["command"], service["environment"]) for service in ours) == []


def test_what_is_opened_to_other_machines_has_a_token_and_tls(project):
    services = compose_config(project, "compose.tls.yaml", "compose.login.yaml")["services"]
    opened = {name for name, host, _ in published(services) if host != "127.0.0.1"}
    assert opened == {"explorer", "receiver"}
    for name in opened:
        variables, prefix = services[name]["environment"], f"KGRAPH_{name.upper()}"
        assert variables[f"{prefix}_TOKEN"]
        files = {variables[f"{prefix}_TLS_{each}"] for each in ("CERTIFICATE", "KEY")}
        assert files == {secret["target"] for secret in services[name]["secrets"]}


def test_each_service_has_only_the_account_that_it_needs(services):
    def holders(role):
        password = services["arangodb"]["environment"][f"ARANGO_{role}_PASSWORD"]
        return {name for name, each in services.items() if password in each["environment"].values()} - {
            "arangodb"
        }

    assert holders("ROOT") == set()
    assert holders("MIGRATOR") == {"migrate", "dagster-daemon"}
    assert holders("INDEXER") == {"indexer", "dagster-daemon"}
    assert holders("READER") == {"explorer", "gremlin", "dagster-webserver"}


def test_secrets_are_private_never_replaced_and_required(project, tmp_path):
    secrets = (project / ".env").read_text()
    assert stat.S_IMODE((project / ".env").stat().st_mode) == 0o600
    assert subprocess.run([project / "make-env.sh"], capture_output=True).returncode
    assert (project / ".env").read_text() == secrets

    (copy_compose(tmp_path) / ".env").unlink()
    with pytest.raises(AssertionError, match=r"run make-env\.sh"):
        compose_config(tmp_path / "compose")


def test_the_images_have_the_versions_that_the_tests_run(services):
    broker = re.search(r"kafka_2.13</artifactId>\s*<version>(.*?)<", POM.read_text())[1]
    collector = re.search(r'Version: +"(.*)"', (DEPLOY / "collector/main.go").read_text())[1]
    assert services["kafka"]["image"] == f"apache/kafka:{broker}"
    assert services["collector"]["image"].endswith(f":{collector}")
    assert services["indexer"]["image"] == f"kgraph:{version('kgraph')}"


def test_the_workflows_and_scripts_pass_their_linters():
    shellcheck = find_program("shellcheck", "ShellCheck")
    workflows = sorted((ROOT / ".github/workflows").glob("*.yml"))
    assert output_of(find_program("actionlint", "actionlint"), f"-shellcheck={shellcheck}", *workflows) == ""
    assert output_of(shellcheck, *DEPLOY.glob("*/*.sh")) == ""


class Login(Server):
    """nginx with login.conf, in front of a server that answers with the Authorization that it got."""

    def __init__(self):
        nginx, openssl = find_program("nginx", "nginx"), need_openssl()
        super().__init__()
        behind, self.dagster, self.flink = free_port(), self.port, free_port()
        (self.folder / "htpasswd").write_text(f"ada:{output_of(openssl, 'passwd', '-apr1', 'secret')}")
        login = re.sub(
            r"\$\{\w+_URL}", f"http://127.0.0.1:{behind}", (DEPLOY / "compose/login.conf").read_text()
        )
        for written, local in {
            "0.0.0.0:3000": f"127.0.0.1:{self.dagster}",
            "0.0.0.0:8081": f"127.0.0.1:{self.flink}",
            "/run/secrets": str(self.folder),
        }.items():
            login = login.replace(written, local)
        folders = "".join(
            f"{each}_temp_path {each};" for each in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        server = f'server {{ listen 127.0.0.1:{behind}; return 200 "behind$http_authorization"; }}'
        config = (
            f"daemon off; pid nginx.pid; events {{}} http {{ access_log off; {folders} {login} {server} }}"
        )
        (self.folder / "nginx.conf").write_text(("user root; " if os.geteuid() == 0 else "") + config)
        self.command = [nginx, "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"]

    def is_up(self):
        return (self.folder / "nginx.pid").exists()


def test_the_login_guards_dagster_and_lets_nobody_change_flink(request):
    login = Login().start()
    request.addfinalizer(login.close)
    dagster, flink = (f"http://127.0.0.1:{port}" for port in (login.dagster, login.flink))
    with httpx.Client(auth=("ada", "secret")) as client:
        for url in (dagster, flink):
            assert httpx.get(url).status_code == 401
            assert httpx.get(url, auth=("ada", "guess")).status_code == 401
            assert client.get(url).text == "behind"
        assert client.post(f"{dagster}/graphql", headers={"Origin": dagster}).text == "behind"
        assert (
            client.post(f"{dagster}/graphql", headers={"Origin": "https://other.example"}).status_code == 403
        )
        assert client.post(f"{flink}/jars/upload").status_code == 403
        assert client.get(f"{flink}/jobs/1/yarn-cancel").status_code == 403
