"""Which folder a workload is built from, which files are its own, and which modules are programs."""

import json

import pytest

from tests.support.manifests import calls, compose, served, services

GO_SERVER = 'package main\nfunc main() { http.ListenAndServe(":8080", nil) }'
NODE_SERVER = "app.listen(3000)"
POSTGRES = {"image": "postgres:17"}


def pom(name, *required, parent="", more=""):
    wanted = "".join(
        f"<dependency><groupId>shop</groupId><artifactId>{one}</artifactId></dependency>" for one in required
    )
    inherited = f"<parent><artifactId>{parent}</artifactId></parent>" if parent else ""
    own = f"<artifactId>{name}</artifactId><dependencies>{wanted}</dependencies>"
    return f"<project>{inherited}{own}{more}</project>"


def boot(folder, *required, named="", parent="", more=""):
    files = {
        f"{folder}/pom.xml": pom(folder.rpartition("/")[2], *required, parent=parent, more=more),
        f"{folder}/src/main/java/App.java": "@SpringBootApplication class App {}",
    }
    settings = {f"{folder}/src/main/resources/application.properties": f"spring.application.name={named}"}
    return files | settings if named else files


def folders(graph):
    """The folder of each workload that has one."""
    built = (edge for edge in graph.elements.values() if edge.type == "built_from")
    ends = ((graph.elements[edge.source_id], graph.elements[edge.target_id]) for edge in built)
    return {
        workload.attributes["workload.name"]: folder.attributes["code.folder.path"]
        for workload, folder in ends
    }


def calling(host):
    return f'fetch("http://{host}:8080/a")'


@pytest.mark.parametrize(
    ("build", "dockerfiles"),
    [
        ("orders/target", {}),
        ("orders/src/main/docker", {"orders/src/main/docker/Dockerfile": "FROM java"}),
        ({"context": ".", "dockerfile": "orders/Dockerfile"}, {"orders/Dockerfile": "FROM java\nCOPY . ."}),
        ({"context": ".", "args": {"MODULE": "orders"}}, {"Dockerfile": "FROM java\nCOPY . ."}),
        ({"context": ".", "target": "orders"}, {"Dockerfile": "FROM java AS orders\nFROM java AS bills"}),
        ({"context": ".", "dockerfile": "Dockerfile-orders"}, {"Dockerfile-orders": "FROM java\nCOPY . ."}),
        ({"context": ".", "dockerfile": "ci/a/Dockerfile"}, {"ci/a/Dockerfile": "FROM java\nCOPY orders ."}),
        ("docker/a", {"docker/a/Dockerfile": "FROM java"}),
        (".", {"Dockerfile": "FROM maven\nCOPY . .\nRUN mvn package -pl orders -am"}),
        (".", {"Dockerfile": "FROM java\nCOPY out/orders-1.2.jar /app.jar"}),
    ],
)
def test_a_build_leads_to_the_module_that_it_packages(declared, build, dockerfiles):
    # An image that holds no code runs what is mounted.
    volumes = ["./orders:/app"] if build == "docker/a" else []
    files = boot("orders") | boot("bills") | dockerfiles
    graph = declared(files | {"compose.yaml": compose(one={"build": build, "volumes": volumes})})
    assert folders(graph) == {"one": "orders", "bills": "bills"}


@pytest.mark.parametrize(
    ("name", "image", "folder"),
    [
        ("one", "acme/Basket.API", "src/basket-api"),
        ("one", "acme/shop-basket", "basket-service"),
        ("one", "acme/basketservice", "shop-basket"),
        ("one", "acme/gateway", "public-gateways"),
        ("basket", "acme/unrelated", "basket"),
        ("one", "acme/trolley", "named-in-its-settings"),
    ],
)
def test_an_image_or_a_service_is_named_after_its_folder(declared, name, image, folder):
    files = boot(folder, named="trolley") | {"compose.yaml": compose(**{name: {"image": image}})}
    assert folders(declared(files)) == {name: folder}


def test_an_image_that_is_left_over_is_the_module_with_its_port(declared):
    files = (
        boot("registry")
        | boot("orders")
        | {"registry/src/main/resources/application.yml": "server.port: 8761"}
    )
    graph = declared(files | {"compose.yaml": compose(one={"image": "acme/eureka", "ports": ["80:8761"]})})
    assert folders(graph) == {"one": "registry", "orders": "orders"}


def test_no_folder_is_guessed_between_two_and_neither_becomes_a_second_node(declared):
    files = boot("old/basket") | boot("new/basket") | {"compose.yaml": compose(one={"image": "acme/basket"})}
    graph = declared(files)
    assert (services(graph), folders(graph)) == ({"one"}, {})


def test_a_database_is_not_the_module_that_it_is_named_after(declared):
    deployed = compose(**{"basket": {"image": "acme/basket"}, "basket-db": {"image": "acme/basket-db"}})
    assert folders(declared(boot("basket") | {"compose.yaml": deployed})) == {"basket": "basket"}


def test_skaffold_and_jib_name_the_images_of_folders(declared):
    jib = (
        "<build><plugins><plugin><artifactId>jib-maven-plugin</artifactId><configuration>"
        "<to><image>${registry}/second:${tag}</image></to></configuration></plugin></plugins></build>"
    )
    artifacts = [
        {"image": "first", "context": "a"},
        {"image": "third", "context": ".", "jib": {"project": "lib/c"}},
    ]
    skaffold = f"apiVersion: skaffold/v4\nkind: Config\nbuild: {json.dumps({'artifacts': artifacts})}"
    files = boot("a") | boot("b", more=jib) | boot("lib/c") | {"skaffold.yaml": skaffold}
    graph = declared(files | {"k8s.yaml": served("first") + served("second") + served("third")})
    assert folders(graph) == {"first": "a", "second": "b", "third": "lib/c"}


def test_each_command_of_a_go_module_has_its_own_folders(declared):
    def package(host):
        return f'package a\nfunc A() {{ http.Get("http://{host}:8080/a") }}'

    files = {f"cmd/{name}/main.go": GO_SERVER for name in ("orders", "bills")} | {
        "go.mod": "module shop",
        "Dockerfile": "FROM golang\nCOPY . .\nRUN go install ./cmd/...",
        "internal/orders/a.go": package("bills"),
        "internal/bills/a.go": package("bank"),
        "compose.yaml": compose(orders={"build": "."}, bills={"build": "."}, bank={"image": "acme/bank"}),
    }
    graph = declared(files)
    assert folders(graph) == {"orders": "cmd/orders", "bills": "cmd/bills"}
    assert calls(graph) == {"orders -> bills", "bills -> bank"}


@pytest.mark.parametrize("app", [{"build": "."}, {"image": "node:22", "volumes": [".:/app"]}])
def test_a_service_at_the_root_has_its_code_and_no_one_elses(declared, app):
    hosts = {name: {"image": f"acme/{name}"} for name in ("own", "nested", "other", "unused")}
    files = {
        "package.json": "{}",
        "lib/a.js": calling("own"),
        "plugins/a/package.json": "{}",
        "plugins/a/a.js": calling("nested"),
        "admin/a.js": calling("other"),
        **{f"{folder}/a.js": calling("unused") for folder in ("scripts", "docs", "examples/a", "deploy")},
        "compose.yaml": compose(app=app, admin={"build": "admin"}, **hosts),
    }
    assert calls(declared(files)) == {"app -> own", "app -> nested", "admin -> other"}


def test_a_proxy_that_is_given_the_source_tree_does_not_run_it(declared):
    proxy = {"image": "nginx", "volumes": [".:/var/www", "./public:/srv", "./config/gate.yaml:/etc/a.yaml"]}
    files = {
        "package.json": "{}",
        "public/a.js": calling("db"),
        "config/gate.yaml": "url: http://app:3000",
        "init/config.yaml": "url: http://proxy:80",
        "compose.yaml": compose(
            app={"image": "acme/elsewhere"},
            proxy=proxy,
            db=POSTGRES | {"volumes": ["./init:/docker-entrypoint-initdb.d"]},
        ),
    }
    assert calls(declared(files)) == {"proxy -> app"}


def test_a_dockerfile_gives_its_variables_and_command_to_the_workload_that_uses_it(declared):
    files = {
        "app/Dockerfile": """
            FROM node AS build
            ENV MIRROR=http://unused:8080
            FROM node
            ARG CACHE=cache
            ENV CACHE_URL="redis://${CACHE}:6379" QUEUE_URL=amqp://unused:5672
            CMD ["./wait-for", "db:5432", "--", "node", "."]
        """,
        "app/Dockerfile.dev": "FROM node\nENV DEBUGGER=http://unused:8080",
        "compose.yaml": compose(
            app={"build": "app", "environment": {"QUEUE_URL": "amqp://queue"}},
            **dict.fromkeys(("db", "cache", "queue", "unused"), POSTGRES),
        ),
    }
    assert calls(declared(files)) == {"app -> cache", "app -> db", "app -> queue"}


def test_runnable_modules_are_the_services_of_a_repository_without_manifests(declared):
    files = (
        boot("orders-app", "common", named="orders")
        | boot("examples/toy")
        | {
            "common/pom.xml": pom("common"),
            "gate/package.json": "{}",
            "gate/index.js": f"{NODE_SERVER}\n{calling('orders')}",
            "sdk/package.json": "{}",
            "sdk/examples/a.js": NODE_SERVER,
            "Mailer/Mailer.csproj": '<Project Sdk="Microsoft.NET.Sdk.Worker"/>',
            "importer/go.mod": "module importer",
            "importer/main.go": "package main\nfunc main() {}",
        }
    )
    graph = declared(files)
    assert folders(graph) == {"orders": "orders-app", "gate": "gate", "Mailer": "Mailer"}
    assert calls(graph) == {"gate -> orders"}


def test_programs_call_the_servers_that_a_manifest_runs_for_them(declared):
    files = {
        "package.json": '{"name": "till"}',
        "index.js": f'{NODE_SERVER}\nconnect("postgres://db:5432/a")',
        "docker/db/Dockerfile": "FROM postgres",
        "compose.yaml": compose(db={"build": "docker/db"}, viewer={"image": "someone/table-viewer"}),
    }
    assert calls(declared(files)) == {"till -> db"}


def test_a_module_that_an_unknown_image_may_hold_is_no_program(declared):
    graph = declared(boot("orders") | boot("bills") | {"k8s.yaml": served("backend")})
    assert services(graph) == {"backend"}


def test_the_products_name_before_a_server_does_not_make_it_another(declared):
    files = {
        "compose.yaml": compose(mysql={"image": "mysql"}, kafka={"image": "kafka"}),
        "k8s/all.yaml": served("shop-mysql", "mysql") + served("shop-kafka", "kafka"),
    }
    assert services(declared(files)) == {"shop-mysql", "shop-kafka"}


def pointing_at(host):
    return f"store:\n  url: http://{host}:8080"


@pytest.mark.parametrize(
    ("steps", "volumes", "callees"),
    [
        ("COPY api/package*.json .\nCOPY api .\nCOPY web ui", [], "own"),
        ("COPY api .\nCOPY web ui\nCOPY probe/config/*.yaml .", [], "own probed"),
        ("COPY package.json .\nCOPY api api\nCOPY web web", [], "own beside"),
        ("COPY api .\nCOPY web ui", [".:/app"], "own beside probed"),
        ("COPY . .", [], "own beside probed"),
        ("FROM acme/base\nCOPY web ui\nCOPY api api", [], "own beside probed"),
        ("COPY package.json .", [], "own beside probed"),
        ("COPY web ui\nCOPY server .", [], "own beside probed"),
        ("COPY web ui\nCOPY ${PART} .", [], "own beside probed"),
        ("COPY web ui\nRUN --mount=target=. make", [], "own beside probed"),
        ("COPY web ui\nRUN --mount=type=bind,source=api,target=. --mount=type=cache make", [], "own"),
    ],
)
def test_an_image_has_only_the_files_that_reach_it(declared, steps, volumes, callees):
    others = {name: {"image": f"acme/{name}"} for name in ("own", "beside", "probed")}
    files = {
        "compose.yaml": compose(one={"build": ".", "volumes": volumes}, **others),
        "Dockerfile": f"FROM node\n{steps}",
        **dict.fromkeys(("package.json", "api/package.json", "web/package.json"), "{}"),
        "api/index.js": calling("own"),
        "web/page.js": "",
        "settings.yaml": pointing_at("beside"),
        "probe/config/probe.yaml": pointing_at("probed"),
    }
    assert calls(declared(files)) == {f"one -> {callee}" for callee in callees.split()}
