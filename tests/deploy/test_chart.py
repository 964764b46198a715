import json
import re
from importlib.metadata import version

import pytest
import yaml

from tests.deploy.manifests import CHART, DEPLOY, ROOT, helm, need_helm, output_of, refused_listeners, render
from tests.support.collector import collector_binary
from tests.support.kubernetes import shared_cluster
from tests.support.needs import needs
from tests.support.servers import write_certificate

pytestmark = pytest.mark.slow

EVERYTHING = {
    "kafka": {"tls": True, "caSecret": "kafka-ca", "saslMechanism": "SCRAM-SHA-512"},
    "arango": {"url": "https://arango.example:8529", "caSecret": "arango-ca"},
    "settings": '[lifecycle]\nttl = "12h"\n',
    "registryConfigMap": "our-model",
    "collector": {"replicas": 3, "tlsSecret": "tls", "clientCertificates": True},
    "receiver": {"enabled": True, "tlsSecret": "tls"},
    "explorer": {"tlsSecret": "tls", "env": [{"name": "KGRAPH_EXPLORER_MAX_NODES", "value": "200"}]},
    "flink": {"stateUrl": "s3://bucket/kgraph", "options": {"s3.path.style.access": True}},
    "dagster": {"data": {"existingClaim": "ours"}, "backups": {"enabled": False}},
    "imagePullSecrets": [{"name": "pull"}],
    "nodeSelector": {"pool": "platform"},
    "tolerations": [{"operator": "Exists"}],
    "podAnnotations": {"team": "platform"},
}
DOCUMENTED = re.findall(
    r"```yaml\n(# values\.yaml.*?)```", (ROOT / "docs/deploying.md").read_text(), re.DOTALL
)
VARIANTS = {"defaults": {}, "everything": EVERYTHING} | {
    f"documented-{number}": yaml.safe_load(text) for number, text in enumerate(DOCUMENTED)
}


@pytest.fixture(scope="module")
def defaults():
    return render()


def pods_of(objects):
    templates = (each["spec"]["template"] for each in objects if "template" in each.get("spec", {}))
    return {each["metadata"]["labels"]["app.kubernetes.io/component"]: each for each in templates}


def containers_of(objects):
    return {each["name"]: each for pod in pods_of(objects).values() for each in pod["spec"]["containers"]}


def of_kind(kind, objects):
    return {each["metadata"]["name"]: each for each in objects if each["kind"] == kind}


@pytest.mark.parametrize("values", VARIANTS.values(), ids=VARIANTS)
def test_it_passes_lint_and_a_real_api_server_takes_its_pods_as_restricted(values):
    helm("lint", "--strict", values=values)
    cluster = shared_cluster()
    namespace = cluster.namespace()
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    cluster.apply(
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace, "labels": labels}}
    )
    objects = render(values, namespace)
    for each in objects:
        cluster.apply(each, namespace)
    for name, pod in pods_of(objects).items():
        body = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": pod["spec"]}
        cluster.apply(body, namespace, dry_run=True)


@needs(need_helm)
def test_helm_installs_and_upgrades_it_and_the_state_outlives_it():
    cluster = shared_cluster()
    namespace = cluster.namespace()
    # No pod runs, so the migration would never end.
    place = [f"--kubeconfig={cluster.kubeconfig}", f"--namespace={namespace}", "--no-hooks"]
    notes = helm("install", "graph", *place)
    helm("upgrade", "graph", *place, values={"taskmanager": {"replicas": 3}})
    deployments = f"/apis/apps/v1/namespaces/{namespace}/deployments"
    assert cluster.client.get(f"{deployments}/graph-kgraph-taskmanager").json()["spec"]["replicas"] == 3
    assert "deployment/graph-kgraph-dagster 3000" in notes

    output_of(need_helm(), "uninstall", "graph", *place)
    claims = cluster.client.get(f"/api/v1/namespaces/{namespace}/persistentvolumeclaims").json()["items"]
    kept = {each["metadata"]["name"] for each in claims if "deletionTimestamp" not in each["metadata"]}
    assert kept == {"graph-kgraph-backups", "graph-kgraph-dagster", "graph-kgraph-flink-state"}
    assert cluster.client.get(deployments).json()["items"] == []


@pytest.mark.parametrize(
    ("values", "place"),
    [
        ({"kafka": {"bootstrap_servers": "a:1"}}, "bootstrap_servers"),
        ({"kafka": {"caSecret": "ca"}}, "/kafka/tls"),
        ({"arango": {"reader": {"password": "written out"}}}, "/arango/reader/password"),
        ({"postgres": {"url": "postgresql://dagster:secret@postgres/dagster"}}, "/postgres/url"),
        ({"collector": {"clientCertificates": True}}, "/collector/tlsSecret"),
    ],
)
def test_a_faulty_value_is_refused_by_name(values, place):
    with pytest.raises(AssertionError, match=place):
        render(values)


def test_every_container_has_a_probe_and_resources_and_its_secrets_by_reference():
    objects = render(EVERYTHING)
    assert not of_kind("Secret", objects)
    for name, container in containers_of(objects).items():
        assert name == "migrate" or container["livenessProbe"]
        assert container["resources"]["requests"]["cpu"] and container["resources"]["limits"]["memory"]
        assert not [
            each for each in container["env"] if re.search("PASSWORD|TOKEN", each["name"]) and "value" in each
        ]


def test_each_container_has_only_the_account_that_it_needs():
    containers = containers_of(render(EVERYTHING))

    def holders(role):
        return {name for name, each in containers.items() if f"arango-{role}-password" in json.dumps(each)}

    assert holders("migrator") == {"migrate", "dagster-daemon"}
    assert holders("indexer") == {"indexer", "receiver", "dagster-daemon"}
    assert holders("reader") == {"explorer", "gremlin", "dagster-webserver"}


def test_each_listener_has_its_secret_or_the_permission():
    containers = containers_of(render(EVERYTHING)).values()
    commands = [(part["args"], {variable["name"] for variable in part["env"]}) for part in containers]
    assert refused_listeners(commands) == []


def test_neither_dagster_nor_flink_is_exposed(defaults):
    services = of_kind("Service", defaults)
    assert set(services) == {f"kgraph-{name}" for name in ("collector", "explorer", "gremlin", "jobmanager")}
    assert not [each for each in services.values() if "type" in each["spec"]]
    assert "0.0.0.0" not in containers_of(defaults)["dagster-webserver"]["args"]

    (policy,) = (each["spec"] for each in of_kind("NetworkPolicy", defaults).values())
    assert policy["podSelector"]["matchExpressions"][0]["values"] == ["jobmanager", "taskmanager"]
    assert [rule["ports"] for rule in policy["ingress"] if "from" not in rule] == [[{"port": 9249}]]


def test_the_collectors_take_what_the_chart_lays_over_their_configs(tmp_path):
    certificate, key = write_certificate(tmp_path)
    containers = containers_of(render(EVERYTHING))
    for name in ("collector", "router"):
        arguments = " ".join(containers[name]["args"]).replace(
            "/var/lib/kgraph/generated", str(DEPLOY / "collector")
        )
        arguments = re.sub(
            r"/etc/[\w/]+\.(crt|key)", lambda file: str(key if file[1] == "key" else certificate), arguments
        )
        login = {"KGRAPH_KAFKA_USERNAME": "kgraph", "KGRAPH_KAFKA_PASSWORD": "secret"}
        assert output_of(collector_binary(), "validate", *arguments.split(), env=login) == ""


def test_prometheus_gets_the_alert_rules_and_a_port_of_each_part():
    rules = (DEPLOY / "prometheus/alerts.yaml").read_text()
    objects = render({"monitoring": {"podMonitor": True, "rules": rules, "labels": {"release": "ours"}}})
    (rule,), (monitor,) = (of_kind(kind, objects).values() for kind in ("PrometheusRule", "PodMonitor"))
    assert rule["spec"] == yaml.safe_load(rules)
    assert rule["metadata"]["labels"]["release"] == monitor["metadata"]["labels"]["release"] == "ours"
    port = monitor["spec"]["podMetricsEndpoints"][0]["port"]
    scraped = {
        name
        for name, each in containers_of(objects).items()
        if port in [p["name"] for p in each.get("ports", ())]
    }
    assert scraped == {"collector", "explorer", "gremlin", "indexer", "jobmanager", "taskmanager"}


def test_it_has_the_version_of_kgraph():
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == version("kgraph")
