"""Names and addresses that seem to lead somewhere else than they do, or nowhere."""

import pytest

from tests.support.dependencies import blind_spots, rows, spring
from tests.support.kubernetes_objects import app, document, documents
from tests.support.manifests import compose, controller, served

SERVER = "from flask import Flask\nimport os\napp = Flask(__name__)\n"


def test_a_service_does_not_lead_to_a_job_with_its_labels(declared):
    job = controller("seed", kind="Job", app="cart").replace("apps/v1", "batch/v1")
    graph = declared({"all.yaml": served("cart") + job + served("web", CART_URL="http://cart")})
    assert {edge.split(":")[-2] for edge in graph.ids("k8s.container.spec")} == {"cart", "seed", "web"}
    exposed = {each.target_id for each in graph.elements.values() if each.type == "resolves_to"}
    assert {target.split(":")[-2] for target in exposed} == {"cart", "web"}


@pytest.mark.parametrize("stated", [{"loadBalancerIP": "203.0.113.7"}, {"externalIPs": ["203.0.113.7"]}])
def test_services_that_share_an_outer_ip_are_told_apart_by_port(declared, stated):
    doors = [
        document("v1", "Service", f"{name}-out", selector={"app": name}, ports=[{"port": port}], **stated)
        for name, port in (("cart", 8081), ("pay", 8082))
    ]
    web = app("web", {"A_URL": "http://203.0.113.7:8082", "B_URL": "http://203.0.113.7:9000"})
    graph = declared({"all.yaml": documents(*app("cart"), *app("pay"), *web, *doors)})
    assert rows(graph) == {"web -> pay", "web -> 203.0.113.7:9000"}


@pytest.mark.parametrize(
    ("host", "callee"), [("shop_api_2", "api"), ("shop-api-1", "api"), ("a_api_1", "a_api_1:80")]
)
def test_compose_names_containers_after_project_and_service(declared, host, callee):
    web = {"image": "acme/web", "environment": {"API_URL": f"http://{host}"}}
    assert rows(declared({"compose.yaml": compose(web=web, api={"image": "acme/api"})})) == {
        f"web -> {callee}"
    }


def test_an_alias_does_not_take_another_services_name(declared):
    services = compose(
        web={"image": "acme/web", "environment": {"DB_HOST": "db"}},
        db={"image": "postgres"},
        loader={"image": "acme/loader", "networks": {"net": {"aliases": ["db"]}}},
    )
    assert rows(declared({"compose.yaml": services})) == {"web -> db"}


def test_a_worker_does_not_call_the_server_whose_code_it_runs(declared):
    services = compose(
        server={"build": ".", "ports": ["5001:5000"]}, worker={"build": ".", "command": "work"}
    )
    code = SERVER + "BACK_URL = os.environ.get('BACK_URL', 'http://localhost:5001')"
    files = {"Dockerfile": "FROM python\nCOPY . .", "requirements.txt": "flask", "app.py": code}
    assert not rows(declared({"compose.yaml": services, **files}))


def test_a_topics_name_is_not_the_service_of_that_name(declared):
    code = SERVER + "import kafka\nkafka.KafkaConsumer(os.environ['NEW'])"
    services = compose(
        mail={"build": "mail", "environment": {"NEW": "orders"}}, orders={"image": "acme/orders"}
    )
    graph = declared({"compose.yaml": services, "mail/Dockerfile": "FROM python", "mail/app.py": code})
    assert rows(graph) == {"mail <- orders"}


@pytest.mark.parametrize(
    ("key", "is_called"),
    [("EXT_ENDPOINT", False), ("GF_SERVER_ROOT_URL", False), ("SITE_URL", False), ("PUBLIC_API_URL", True)],
)
def test_a_workload_does_not_call_its_own_site(declared, key, is_called):
    paths = [{"backend": {"service": {"name": name}}} for name in ("api", "web")]
    rules = [{"host": "shop.acme.io", "http": {"paths": paths}}]
    objects = [*app("api", {key: "https://shop.acme.io"}), *app("web")]
    for entries in ([], [document("networking.k8s.io/v1", "Ingress", "door", rules=rules)]):
        found = rows(declared({"all.yaml": documents(*objects, *entries)}))
        assert any(row.startswith("api ->") for row in found) == is_called


def test_what_is_sent_to_a_collector_is_telemetry_under_any_key(declared):
    services = compose(
        web={"image": "acme/web", "environment": {"SINK": "http://agent:3100"}},
        agent={"image": "grafana/alloy"},
    )
    assert rows(declared({"compose.yaml": services})) == {"web -> agent (telemetry)"}


def test_a_word_that_no_source_defines_is_a_blind_spot(declared):
    variables = {"CART_HOST": "cart", "MARIADB_SERVICE": "rented", "PAY_HOST": "pay", "HOST": "web"}
    variables |= {"CACHE_HOST": "localhost", "MAIL_HOST": "smtp", "MAIL_PORT": "25", "DB_DRIVER": "mysql"}
    variables |= {"GUESS_API_HOST": "true"}
    services = compose(web={"image": "nginx", "environment": variables}, pay={"image": "nginx"})
    assert blind_spots(declared({"compose.yaml": services})) == {
        ("web", "unknown host", "CART_HOST"),
        ("web", "unknown host", "MARIADB_SERVICE"),
    }


def test_files_that_a_job_loads_into_consul_are_its_clients_config(declared):
    services = compose(
        consul={"image": "consul"},
        loader={"image": "curlimages/curl", "volumes": ["./kv:/kv"]},
        till={"build": "till"},
        db={"image": "mysql"},
    )
    files = spring("till", "spring-cloud-starter-consul-config", application="spring.application.name=till")
    files |= {"compose.yaml": services, "kv/till.yml": "spring.datasource.url: jdbc:mysql://db/a"}
    assert rows(declared(files)) == {"till -> consul (reference)", "till -> db"}


def test_a_library_with_the_services_name_is_not_its_program(declared):
    library = '<ItemGroup><ProjectReference Include="../Orders/Orders.csproj" /></ItemGroup>'
    web = f'<Project Sdk="Microsoft.NET.Sdk.Web">{library}</Project>'
    built = {"build": {"context": ".", "dockerfile": "src/Orders/dev.Dockerfile"}}
    graph = declared(
        {
            "compose.yaml": compose(orders=built, db={"image": "postgres"}),
            "k8s/all.yaml": served("orders") + served("db", "postgres"),
            "src/Orders/Dockerfile": "FROM acme/sdk\nCOPY src src\nCMD dotnet Orders.Api.dll",
            "src/Orders/src/Orders/Orders.csproj": '<Project Sdk="Microsoft.NET.Sdk" />',
            "src/Orders/src/Orders.Api/Orders.Api.csproj": web,
            "src/Orders/src/Orders.Api/appsettings.json": '{"ConnectionStrings": {"Main": "Host=db"}}',
        }
    )
    assert {edge.partition(" -> ")[2] for edge in graph.edges("built_from")} == {"src/Orders/src/Orders.Api"}
    assert set(graph.nodes("declared.service")) == {"orders", "db"}
    assert "orders -> db" in rows(graph)


def test_a_job_that_migrates_uses_only_the_database(declared):
    program = {"image": "acme/web", "environment": {"DSN": "mysql://main/a", "PAY_URL": "http://pay"}}
    services = compose(
        web=program, migrate=program | {"command": "up"}, main={"image": "mysql"}, pay={"image": "acme/pay"}
    )
    assert rows(declared({"compose.yaml": services})) == {
        "web -> main (shared)",
        "web -> pay",
        "migrate -> main (shared)",
    }


def test_where_tools_fetch_packages_is_no_dependency(declared):
    variables = {"GOPROXY": "https://a.acme.io", "PIP_INDEX_URL": "https://b.acme.io/simple"}
    variables |= {"SEARCH_INDEX_URL": "https://c.acme.io"}
    services = compose(web={"image": "acme/web", "environment": variables})
    assert rows(declared({"compose.yaml": services})) == {"web -> c.acme.io:443"}


def test_a_grpc_clients_label_is_no_host_when_a_variable_gives_its_address(declared):
    till = {"build": "till", "environment": {"QUARKUS_GRPC_CLIENTS_STOCK_HOST": "depot"}}
    files = spring("till") | {"till/src/main/java/A.java": 'class A { @GrpcClient("stock") B b; }'}
    graph = declared(files | {"compose.yaml": compose(till=till, depot={"image": "acme/depot"})})
    assert rows(graph) == {"till -> depot"}


def test_a_rust_program_has_its_mounted_config_but_not_its_tests_or_its_own_name(declared):
    tests = '#[cfg(test)]\n#[allow(unused)]\npub(crate) mod tests {\n  const A_URL: &str = "http://pay";\n}\n'
    forum = {"build": "forum", "volumes": ["./forum.hjson:/config.hjson"]}
    graph = declared(
        {
            "compose.yaml": compose(forum=forum, db={"image": "postgres"}, pay={"image": "acme/pay"}),
            "forum.hjson": '{\n  hostname: "talk"\n  port: 8536\n  db: {\n uri: "postgres://db/a"\n}\n}',
            "forum/Cargo.toml": '[package]\nname = "forum"',
            "forum/src/main.rs": "fn main() {}\n" + tests,
            "forum/assets/a/b/c/note.json": '{"url": "http://pay/a"}',
        }
    )
    assert rows(graph) == {"forum -> db"}


def test_a_kafka_client_that_starts_after_zookeeper_does_not_use_it(declared):
    till = {"build": "till", "environment": {"BROKERS": "kafka:9092"}, "depends_on": ["kafka", "zoo"]}
    services = compose(till=till, kafka={"image": "apache/kafka"}, zoo={"image": "zookeeper"})
    assert rows(declared(spring("till", "spring-kafka") | {"compose.yaml": services})) == {"till -> kafka"}


@pytest.mark.parametrize(
    ("programs", "expected"),
    [
        (["a/till", "a/cart"], {"mystery"}),
        (["a/till", "a/cart", "a/pay"], {"mystery", "till", "cart", "pay"}),
        (["a/till", "b/cart"], {"mystery", "cart"}),
    ],
)
def test_an_image_of_unknown_origin_hides_only_the_few_programs_that_it_may_be(declared, programs, expected):
    files = {key: text for folder in programs for key, text in spring(folder).items()}
    assert set(declared(files | {"a/k8s/all.yaml": served("mystery")}).nodes("declared.service")) == expected


def test_the_nodes_address_is_not_said_to_be_in_a_secret(declared):
    variables = [
        {"name": "AGENT_HOST", "valueFrom": {"fieldRef": {"fieldPath": "status.hostIP"}}},
        {"name": "NODE_HOST", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}},
        {"name": "PAY_HOST", "valueFrom": {"secretKeyRef": {"name": "pay", "key": "host"}}},
    ]
    graph = declared({"all.yaml": documents(*app("web", container={"image": "nginx", "env": variables}))})
    assert (rows(graph), blind_spots(graph)) == (set(), {("web", "secret", "PAY_HOST")})


@pytest.mark.parametrize("is_in_the_source", [False, True])
def test_a_config_map_that_the_source_lacks_is_a_blind_spot_and_no_secret(declared, is_in_the_source):
    container = {
        "image": "nginx",
        "env": [
            {"name": "PAY_HOST", "valueFrom": {"configMapKeyRef": {"name": "hosts", "key": "pay"}}},
            {"name": "REFUND_URL", "value": "http://$(PAY_HOST)/refund"},
        ],
        "envFrom": [{"configMapRef": {"name": "common"}}],
        "volumeMounts": [{"name": name, "mountPath": f"/{name}"} for name in ("sites", "ca", "tls")],
    }
    web, *others = app("web", container=container)
    web["spec"]["template"]["spec"]["volumes"] = [
        {"name": "sites", "configMap": {"name": "sites"}},
        {"name": "ca", "configMap": {"name": "kube-root-ca.crt"}},
        {"name": "tls", "secret": {"secretName": "tls"}},
    ]
    config_maps = [
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}
        for name, data in {"hosts": {"pay": "localhost"}, "common": {}, "sites": {}}.items()
        if is_in_the_source
    ]
    graph = declared({"all.yaml": documents(web, *others, *config_maps)})
    gaps = {("unset", "PAY_HOST"), ("unset", "REFUND_URL"), ("no config", "common"), ("no config", "sites")}
    assert blind_spots(graph) == {("web", *gap) for gap in gaps if not is_in_the_source}


@pytest.mark.parametrize(
    ("key", "is_host"),
    [
        *((key, False) for key in ("NPM_RUN_COMMAND", "START_SCRIPT", "APP_CMD", "MAKE_TARGET", "RUN_AS")),
        *((key, False) for key in ("MODE", "ROLE", "ROLES", "PROCESS", "ENTRYPOINT")),
        *((key, True) for key in ("BACKEND", "QUEUE", "COMMAND_HOST", "JOB_SERVICE", "PROXY_TARGET")),
    ],
)
def test_a_word_that_says_what_a_workload_runs_is_no_host(declared, key, is_host):
    services = compose(one={"image": "acme/one", "environment": {key: "api"}}, api={"image": "acme/api"})
    assert rows(declared({"compose.yaml": services})) == ({"one -> api"} if is_host else set())
