"""Where crawled sources meet, and where they stay apart."""

import pytest
import yaml

from tests.support.crawling import write_files
from tests.support.spans import Span, call, ingest

pytestmark = pytest.mark.slow


def deployment(name, image=None, namespace=None, **variables):
    """With a Service of its name."""
    metadata, labels = {"name": name, "namespace": namespace}, {"app": name}
    container = {"name": name, "image": image or name}
    container["env"] = [{"name": key, "value": value} for key, value in variables.items()]
    template = {"metadata": {"labels": labels}, "spec": {"containers": [container]}}
    objects = [
        {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": {"template": template}},
        {"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": {"selector": labels}},
    ]
    return yaml.safe_dump_all(objects, explicit_start=True)


def compose(**services):
    return yaml.safe_dump({"services": services})


@pytest.fixture
def crawl(kgraph, tmp_path):
    def run(name, files, *flags):
        kgraph("crawl", write_files(tmp_path / "repositories" / name, files), *flags)

    return run


def with_postgres(name, namespace=None):
    caller = deployment(name, namespace=namespace, DB_URL="postgres://postgres:5432/main")
    return {"k8s.yaml": caller + deployment("postgres", namespace=namespace), "CODEOWNERS": f"* @acme/{name}"}


@pytest.mark.parametrize("namespace", [None, "prod"])
def test_repositories_that_each_define_a_postgres_keep_their_own(kgraph, crawl, namespace):
    for name in ("billing", "blog"):
        crawl(name, with_postgres(name, namespace))
    query = {"db.system": "postgresql", "server.address": "postgres", "server.port": 5432}
    ingest(kgraph, Span("blog", "client", query))
    crawl("report", {"k8s.yaml": deployment("report", DB_URL="postgres://postgres:5432/main")})

    rows = {
        (row["from"], row["to"], row["observed"], *row.get("ambiguous", ())) for row in kgraph.json("deps")
    }
    assert rows == {
        ("billing", "billing/postgres", False),
        ("blog", "blog/postgres", True),
        ("report", "postgres:5432", False, "billing/postgres", "blog/postgres"),
    }
    assert [hurt["name"] for hurt in kgraph.json("impact", "billing/postgres")] == ["billing"]
    assert "billing/postgres, blog/postgres" in kgraph("impact", "postgres", exit_code=1).stderr


def test_a_traced_deployment_does_not_join_namesakes_that_state_no_namespace(kgraph, crawl):
    for name in ("billing", "blog"):
        crawl(
            name,
            {"k8s.yaml": deployment("api", f"{name}/api", DB_URL=f"postgres://{name}.example:5432/main")},
        )
    ingest(
        kgraph,
        Span({"service.name": "api", "k8s.namespace.name": "a", "k8s.deployment.name": "api"}, "server"),
    )
    assert kgraph.deps() == {"billing/api -> billing.example:5432", "blog/api -> blog.example:5432"}


def test_an_alias_joins_two_repositories_namesakes(kgraph, crawl, tmp_path):
    for name in ("billing", "blog"):
        crawl(name, with_postgres(name))
    alias = '[[identity.aliases]]\nname = "blog/postgres"\nto = "billing/postgres"\nreason = "shared"'
    (tmp_path / "kgraph.toml").write_text(alias)
    assert kgraph.deps() == {"billing -> postgres", "blog -> postgres"}


def test_repositories_that_state_one_cluster_and_namespace_share_it(kgraph, crawl):
    for name in ("billing", "blog"):
        crawl(name, with_postgres(name, "prod"), "--cluster", "north")
    assert kgraph.deps() == {"billing -> postgres", "blog -> postgres"}


def test_a_repository_meets_the_cluster_that_runs_it(kgraph, crawl):
    crawl("billing", with_postgres("billing"))
    crawl("running", with_postgres("billing", "prod"), "--cluster", "north")
    assert kgraph.deps() == {"billing -> postgres"}


def test_a_name_leads_to_the_only_other_source_that_defines_it(kgraph, crawl):
    web = {"image": "acme/web", "environment": {"PAY_URL": "http://pay:80"}}
    crawl("web", {"compose.yaml": compose(web=web)})
    crawl("far", {"k8s.yaml": deployment("far", namespace="other", PAY_URL="http://pay:80")})
    crawl("pay", {"k8s.yaml": deployment("pay", namespace="money")})

    # Kubernetes would not find a short name in another namespace.
    assert kgraph.deps() == {"web -> pay", "far -> pay:80"}


def test_an_application_meets_its_deployment_through_the_image_and_brings_its_owner(kgraph, crawl):
    built = compose(app={"build": ".", "image": "ghcr.io/acme/pay:dev"})
    crawl("pay", {"compose.yaml": built, "Dockerfile": "FROM scratch", "CODEOWNERS": "* @acme/money"})
    deployed = deployment("payments", "ghcr.io/acme/pay:1.2") + deployment("web", PAY_URL="http://payments")
    crawl("deploy", {"k8s.yaml": deployed})

    assert kgraph.deps() == {"web -> payments"}
    owners = {found["name"]: found["owners"] for found in kgraph.json("owners")}
    assert owners == {"payments": ["@acme/money"], "web": []}


@pytest.mark.parametrize("api", [{"build": ".", "image": "api"}, {"image": "api"}, {"image": "{}/api"}])
def test_a_common_image_name_or_a_third_partys_product_joins_nothing(kgraph, crawl, api):
    for name in ("billing", "blog"):
        own = {key: value.format(name) for key, value in api.items()}
        caller = own | {"environment": {"SEARCH_URL": "http://search:6333"}}
        crawl(name, {"compose.yaml": compose(api=caller, search={"image": "vendor/vectors"})})
    assert kgraph.deps() == {"billing/api -> billing/search", "blog/api -> blog/search"}


def test_sources_that_deploy_mostly_the_same_are_one_estate(kgraph, crawl):
    for name in ("east", "west"):
        web = deployment("web", "acme/site", DB_URL="postgres://postgres:5432/main")
        crawl(name, {"k8s.yaml": web + deployment("worker", "acme/site") + deployment("postgres")})
    assert [found["name"] for found in kgraph.json("owners")] == ["postgres", "web", "worker"]


def test_variants_that_state_two_service_names_are_one_service(kgraph, crawl):
    local = compose(cart={"image": "acme/cart", "environment": {"OTEL_SERVICE_NAME": "cart-local"}})
    crawl(
        "shop", {"compose.yaml": local, "k8s.yaml": deployment("cart", "acme/cart", OTEL_SERVICE_NAME="cart")}
    )
    assert [found["name"] for found in kgraph.json("owners")] == ["cart"]


def test_what_only_a_test_declares_is_left_out_unless_asked_for(kgraph, crawl):
    tester = {"image": "curlimages/curl", "environment": {"API_URL": "http://api:80"}}
    api = {"image": "acme/api"}
    crawl("shop", {"compose.yaml": compose(api=api), "tests/compose.yaml": compose(api=api, tester=tester)})

    assert "--all-variants" in kgraph("deps").stderr
    assert "--all-variants" in kgraph("impact", "tester", exit_code=1).stderr
    assert (kgraph.deps(), kgraph.deps("--all-variants")) == (set(), {"tester -> api"})
    assert "marked test" in kgraph("why", "tester", "api", "--all-variants").stdout


def test_a_service_may_lead_to_a_workload_of_another_environment(kgraph, crawl):
    marked = deployment("api", OTEL_RESOURCE_ATTRIBUTES="deployment.environment.name=production")
    caller = deployment(
        "web", API_URL="http://api", OTEL_RESOURCE_ATTRIBUTES="deployment.environment.name=staging"
    )
    crawl("shop", {"k8s.yaml": marked + caller})

    assert kgraph.deps("--env", "staging") == {"web -> api"}
    assert [hurt["name"] for hurt in kgraph.json("impact", "api", "--env", "staging")] == ["web"]


def test_telemetry_to_one_port_hides_no_call_to_another(kgraph, crawl):
    export = {"OTEL_EXPORTER_OTLP_ENDPOINT": "http://gateway:4317"}
    services = {
        "gateway": {"image": "envoy"},
        "job": {"image": "acme/job", "environment": export},
        "api": {"image": "acme/api", "environment": export},
        "web": {"image": "acme/web", "environment": export | {"API_URL": "http://gateway:8080"}},
    }
    crawl("shop", {"compose.yaml": compose(**services)})
    ports = {"job": 4317, "api": 8080}
    ingest(
        kgraph,
        *(Span(name, "client", {"server.address": "gateway", "server.port": ports[name]}) for name in ports),
    )

    assert {(row["from"], row["declared"]) for row in kgraph.json("deps")} == {("web", True), ("api", False)}
    assert "job -> gateway" in kgraph.deps("--telemetry")


@pytest.mark.parametrize(("name", "kind"), [("orders", "folder"), ("requests", "package")])
def test_a_name_that_is_no_service_gets_no_all_clear(kgraph, crawl, name, kind):
    crawl("shop", {"orders/requirements.txt": "requests"})
    assert f"only a {kind}" in kgraph("impact", name, "--json", exit_code=1).stderr


def test_a_folder_hurts_what_is_built_from_it(kgraph, crawl):
    crawl("shop", {"compose.yaml": compose(api={"build": "server"}), "server/Dockerfile": "FROM scratch"})
    ingest(kgraph, *call("web", "api"))
    assert [hurt["path"] for hurt in kgraph.json("impact", "server")] == [
        ["server", "api"],
        ["server", "api", "web"],
    ]
