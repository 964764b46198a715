"""Which workloads of a source are one service, and what it is called."""

import pytest

from tests.support.kubernetes_objects import app, documents
from tests.support.manifests import calls, compose, controller, served, service, services

POSTGRES = {"image": "postgres:17"}
DATABASE = {"DB_URL": "postgres://db:5432"}


def test_alternatives_share_their_services_by_name_host_image_or_folder(declared):
    graph = declared(
        {
            "compose.yaml": compose(
                app={"build": "storefront", "environment": DATABASE},
                basket={"image": "acme/cart:dev"},
                db=POSTGRES,
                cache={"image": "redis", "hostname": "sessions"},
            ),
            "storefront/Dockerfile": "FROM scratch",
            "k8s/all.yaml": served("storefront", "registry.example.org/acme/storefront:7", **DATABASE)
            + served("cart")
            + controller("ledger-deployment", "bitnami/postgresql")
            + service("db", "ledger-deployment")
            + served("sessions", "valkey/valkey"),
        }
    )
    assert services(graph) == {"storefront", "cart", "ledger", "sessions"}
    assert calls(graph) == {"storefront -> ledger"}
    images = {
        name: node.get("declared.service.images") for name, node in graph.nodes("declared.service").items()
    }
    assert images == {
        "storefront": ["acme/storefront"],
        "cart": ["acme/cart"],
        "ledger": None,
        "sessions": None,
    }


def test_services_that_share_an_image_stay_apart_and_pair_up_by_command(declared):
    image = "acme/suite"
    graph = declared(
        {
            "compose.yaml": compose(
                web={"image": image},
                admin={"image": image},
                jobs={"image": image, "command": "run worker --broker amqp://local"},
            ),
            "k8s/all.yaml": served("web", image)
            + served("admin", image)
            + controller("worker", image, args=["run", "worker", "--broker", "amqp://live"])
            + controller("clock", image, args=["run", "clock"]),
        }
    )
    assert services(graph) == {"web", "admin", "worker", "clock"}


def test_parts_of_one_deployment_may_run_one_image_as_different_services(declared):
    graph = declared(
        {
            "k8s/orders/all.yaml": served("orders", "acme/suite", BILLS="http://bills"),
            "k8s/bills/all.yaml": served("bills", "acme/suite"),
        }
    )
    assert calls(graph) == {"orders -> bills"}


def test_replicas_behind_one_name_are_one_service(declared):
    colours = (controller(f"pay-{colour}", "acme/pay", app="pay") for colour in ("blue", "green"))
    graph = declared({"all.yaml": "".join(colours) + service("pay") + served("web", PAY="http://pay")})
    assert (services(graph), calls(graph)) == ({"pay", "web"}, {"web -> pay"})


@pytest.mark.parametrize(
    "project",
    [
        lambda name: compose(
            api={"build": ".", "environment": DATABASE}, db=POSTGRES, cache={"image": "redis"}
        ),
        lambda name: compose(api={"image": f"acme/{name}-api", "environment": DATABASE}, db=POSTGRES),
        lambda name: served("api", f"acme/{name}-api", **DATABASE) + served("db", "postgres"),
        lambda name: (
            served("api", f"{name}/api", namespace=name, **DATABASE)
            + served("db", "postgres", namespace=name)
        ),
        lambda name: served("api", f"{name}/api", **DATABASE) + served("db", "postgres"),
    ],
)
def test_unrelated_projects_keep_their_namesakes_apart(declared, project):
    graph = declared({f"{name}/compose.yaml": project(name) for name in ("billing", "blog")})
    assert calls(graph) == {"billing/api -> billing/db", "blog/api -> blog/db"}


def test_a_small_variant_does_not_tie_two_projects_together(declared):
    files = {
        f"{name}/all.yaml": served(name, **DATABASE) + served("db", "postgres")
        for name in ("billing", "blog")
    }
    graph = declared(files | {"compose.yaml": compose(db=POSTGRES)})
    assert calls(graph) == {"billing -> billing/db", "blog -> blog/db"}


def test_one_compose_file_does_not_join_databases_that_the_cluster_keeps_apart(declared):
    names = ("billing", "blog")
    files = {
        f"{name}/k8s.yaml": served(name, namespace=name, **DATABASE)
        + served("db", "postgres", namespace=name)
        for name in names
    }
    graph = declared(
        files | {"compose.yaml": compose(db=POSTGRES, **{name: {"image": f"acme/{name}"} for name in names})}
    )
    assert calls(graph) == {"billing -> billing/db", "blog -> blog/db"}


def test_ids_have_a_variant_only_where_different_services_would_share_one(declared):
    graph = declared(
        {f"{name}/all.yaml": served(name, **DATABASE) + served("db", "postgres") for name in ("a", "b")}
    )
    assert graph.ids("k8s.container.spec") == {
        f"k8s.container.spec:::deployment:{rest}" for rest in ("a:main", "b:main", "db:main:a", "db:main:b")
    }
    assert {"address:k8s///a:db:5432", "address:k8s///b:db:5432", "address:k8s//:a:80"} <= graph.ids(
        "address"
    )


def test_each_pod_has_its_own_sidecar_in_every_variant(declared):
    def pod(name):
        containers = [{"name": name, "image": f"acme/{name}"}, {"name": "proxy", "image": "acme/proxy"}]
        head = f"---\napiVersion: v1\nkind: Pod\nmetadata: {{name: {name}}}\n"
        return f"{head}spec: {{containers: {containers}}}\n"

    graph = declared({"small/all.yaml": pod("web") + pod("api"), "large/all.yaml": pod("web") + pod("api")})
    assert services(graph) == {"web", "api", "web/proxy", "api/proxy"}


def test_a_helm_release_is_no_part_of_a_name_unless_it_tells_two_apart(declared):
    def released(release, name):
        labels = {"app.kubernetes.io/managed-by": "Helm", "app.kubernetes.io/instance": release}
        return controller(f"{release}-{name}", f"acme/{name}", metadata={"labels": labels})

    pairs = [("shop", "web"), ("redis", "master"), ("east", "api"), ("west", "api")]
    graph = declared({"all.yaml": "".join(released(*pair) for pair in pairs)})
    assert services(graph) == {"web", "redis-master", "east-api", "west-api"}


def test_every_variant_of_a_service_has_its_folder(declared):
    graph = declared(
        {
            "compose.dev.yaml": compose(pay={"build": "src/payments"}),
            "k8s/prod/all.yaml": served("pay", "acme/pay-server"),
        }
    )
    assert graph.edges("built_from") == {"pay -> src/payments", "main -> src/payments"}


@pytest.mark.parametrize("listed", [("Deployment", "ReplicaSet", "Pod"), ("ReplicaSet", "Pod"), ("Pod",)])
def test_pods_and_replica_sets_belong_to_their_owner(declared, listed):
    def made_by(kind, name):
        return {"ownerReferences": [{"kind": kind, "name": name, "controller": True}]}

    def replica_set(name, replicas, bank):
        more = {"metadata": made_by("Deployment", "pay"), "spec": {"replicas": replicas}, "BANK": bank}
        return controller(name, "acme/pay", kind="ReplicaSet", app="pay", **more)

    pod = """---
        apiVersion: v1
        kind: Pod
        metadata: {name: %s, ownerReferences: [{kind: ReplicaSet, name: pay-6c9f7d8b5}]}
        spec: {containers: [{name: main, image: acme/pay, env: [{name: BANK, value: "http://bank"}]}]}
    """.rstrip(" ")
    objects = {
        "Deployment": controller("pay", BANK="http://bank"),
        "ReplicaSet": replica_set("pay-5b4d8f9c7", 0, "http://old")
        + replica_set("pay-6c9f7d8b5", 2, "http://bank"),
        "Pod": pod % "pay-6c9f7d8b5-q2w4x" + pod % "pay-6c9f7d8b5-z7k9m",
    }
    graph = declared({"all.yaml": "".join(objects[kind] for kind in listed)})
    assert graph.ids("k8s.container.spec") == {"k8s.container.spec:::deployment:pay:main"}
    assert calls(graph) == {"pay -> bank:80"}


def test_a_lone_pod_answers_for_a_service_only_if_nothing_else_does(declared):
    pod = """---
        apiVersion: v1
        kind: Pod
        metadata: {name: %s, labels: {app: %s}}
        spec: {containers: [{name: main, image: bats/bats}]}
    """.rstrip(" ").replace("        ", "")
    caller = controller("web", CHARTS="http://charts", ECHO="http://echo")
    pods = pod % ("charts-test", "charts") + pod % ("echo", "echo")
    graph = declared({"all.yaml": caller + served("charts") + service("echo") + pods})
    assert calls(graph) == {"web -> charts", "web -> echo"}


def test_other_kinds_of_workload_are_rows_of_a_table(declared):
    def of_kind(version, kind, name, **env):
        return controller(name, kind=kind, **env).replace("apps/v1", version)

    graph = declared(
        {
            "all.yaml": of_kind("argoproj.io/v1alpha1", "Rollout", "web", API="http://api")
            + of_kind("apps.openshift.io/v1", "DeploymentConfig", "api", TAX="http://tax")
            + service("api")
            + of_kind("serving.knative.dev/v1", "Service", "tax").replace('"name": "main", ', "")
            + of_kind("example.org/v1", "Deployment", "unknown")
        }
    )
    assert (services(graph), calls(graph)) == ({"web", "api", "tax"}, {"web -> api", "api -> tax"})
    assert set(graph.nodes("k8s.service")) == {"api"}


def test_alternatives_share_a_server_that_one_setting_of_one_client_names(declared):
    def client(**hosts):
        return {f"{key}_HOST": host for key, host in hosts.items()}

    graph = declared(
        {
            "compose.yaml": compose(
                cart={"image": "acme/cart", "environment": client(CACHE="kept", DB="all", MQ="bus")},
                pay={"image": "acme/pay", "environment": client(CACHE="held", DB="all")},
                kept={"image": "redis"},
                held={"image": "redis"},
                all={"image": "mysql"},
                bus={"image": "rabbitmq"},
            ),
            "k8s/all.yaml": served("cart", **client(CACHE="baskets", DB="cart-db", MQ="events"))
            + served("pay", **client(CACHE="tokens", DB="pay-db"))
            + served("baskets", "bitnami/redis")
            + served("tokens", "redis")
            + served("cart-db", "mysql")
            + served("pay-db", "mysql")
            + served("events", "nats"),
        }
    )
    # One database for all is neither of two, and another kind of broker is another broker.
    assert calls(graph) == {
        *(f"cart -> {name}" for name in ("baskets", "all", "cart-db", "bus", "events")),
        *(f"pay -> {name}" for name in ("tokens", "all", "pay-db")),
    }


def test_a_version_that_stands_by_is_the_same_service(declared):
    versions = controller("cart-v1", "acme/cart:1") + controller("cart-v2", "acme/cart:2")
    graph = declared(
        {"all.yaml": versions + service("cart", "cart-v1") + controller("cart-v3", "acme/other")}
    )
    assert services(graph) == {"cart", "cart-v3"}


def test_databases_that_each_project_calls_db_keep_the_names_of_the_whole_deployment(declared):
    def project(name, host):
        return {name: {"image": f"acme/{name}", "environment": {"DB_HOST": host}}, host: POSTGRES}

    shared = {"cache": {"image": "redis"}}
    files = {f"{name}/compose.yaml": compose(**project(name, "db"), **shared) for name in ("cart", "pay")}
    whole = compose(**project("cart", "cart-db"), **project("pay", "pay-db"), **shared)
    assert calls(declared(files | {"compose.yaml": whole})) == {"cart -> cart-db", "pay -> pay-db"}


def pod_of(name, **images):
    containers = [{"name": f"{name}-{part}", "image": image} for part, image in images.items()]
    return documents(*app(name, containers=containers))


def test_the_programs_of_one_image_may_share_a_pod_or_each_have_their_own(declared):
    apart = "".join(served(name, "acme/store") for name in ("api", "worker", "rpc"))
    together = pod_of("store", api="acme/store", worker="acme/store", mailer="acme/store")
    graph = declared({"k8s/all.yaml": apart, "deploy/all.yaml": together})
    assert services(graph) == {"api", "worker", "rpc", "store-mailer"}


def test_a_sidecar_with_an_image_of_its_own_is_not_the_deployment_of_that_image(declared):
    apart = served("store") + served("proxy")
    together = pod_of("store", api="acme/store", proxy="acme/proxy")
    graph = declared({"k8s/all.yaml": apart, "deploy/all.yaml": together})
    assert services(graph) == {"store", "proxy", "store-proxy"}
