"""Backstage, CODEOWNERS, OpenAPI and Protobuf."""

import json

import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorSet

from tests.support.documents import zipped
from tests.support.needs import need_module

OPENAPI = """
    openapi: 3.1.0
    info: {title: Orders, version: 1.10}
    paths:
      /orders: {get: {}, post: {}, parameters: []}
      /old: {$ref: "#/paths/~1orders"}
      /far: {$ref: "../../other.yaml"}
    components:
      schemas:
        Tree: {properties: {child: {$ref: "#/components/schemas/Tree"}}}
"""
PROTO = """
    syntax = "proto3";
    // service Commented { }
    package shop.v1;
    option java_package = "service Quoted {";
    message Order { string service = 1; message Line { string rpc = 1; } }
    /* rpc Hidden(Order) returns (Order); */
    service Orders
    {
      rpc Place (Order) returns (Order) { option deprecated = true; }
      rpc Watch(stream Order) returns (stream Order);
    }
    service Idle {}
"""


def test_a_catalog_gives_services_resources_contracts_and_owners(declared):
    catalog = """
        apiVersion: backstage.io/v1alpha1
        kind: Component
        metadata: {name: orders}
        spec:
          owner: group:default/checkout
          dependsOn: [resource:Orders-DB, component:money/ledger]
          dependencyOf: [component:web]
          providesApis: [orders-api]
        ---
        apiVersion: backstage.io/v1alpha1
        kind: Resource
        metadata: {name: orders-db}
        spec: {type: database, owner: data}
        ---
        apiVersion: backstage.io/v1alpha1
        kind: API
        metadata: {name: orders-api}
        spec: {type: openapi, definition: {$text: ../specs/api.yaml}}
    """
    graph = declared({"orders/catalog-info.yaml": catalog, "specs/api.yaml": OPENAPI})
    assert graph.ids("service") == {"service::orders", "service:money:ledger", "service::web"}
    assert graph.edges("depends_on") == {"orders -> orders-db", "orders -> ledger", "web -> orders"}
    assert graph.places("owned_by") == {
        "orders -> checkout": ["orders/catalog-info.yaml:5"],
        "orders-db -> data": ["orders/catalog-info.yaml:13"],
    }
    assert graph.edges("implements") == {"orders -> orders-api", "orders -> Orders"}
    assert graph.edges("built_from") == {"orders -> orders"}


def test_the_last_matching_rule_owns_a_folder(declared):
    rules = """
        * @all
        /src/ @backend # and nobody else
        /src/cart/ @cart a@example.org
        *.js @web
        docs/* @writers
        /src/vendor/
        logs @ops
    """
    files = dict.fromkeys(["src/cart/a.js", "src/vendor/b", "docs/c", "docs/deep/d", "src/x/logs/e"], "")
    compose = (
        "services:\n  ad: {build: src/ad}\n  tool: {build: {context: ., dockerfile: tools/Dockerfile}}\n"
    )
    graph = declared(
        {".github/CODEOWNERS": rules, "CODEOWNERS": "* @unused", "compose.yaml": compose, **files}
    )
    assert {edge: int(places[0].partition(":")[2]) for edge, places in graph.places("owned_by").items()} == {
        ". -> @all": 1,
        "tools -> @all": 1,
        "docs/deep -> @all": 1,
        "src -> @backend": 2,
        "src/ad -> @backend": 2,
        "src/cart -> @cart": 3,
        "src/cart -> a@example.org": 3,
        "docs -> @writers": 5,
        "src/x/logs -> @ops": 7,
    }
    defaults = {
        path for path, each in graph.nodes("code.folder").items() if each.get("code.folder.default_owner")
    }
    assert defaults == {".", "tools", "docs/deep"}


def test_each_gitlab_section_adds_its_owners(declared):
    graph = declared({"CODEOWNERS": "[Code] @dev\n/api/\n^[Security][2]\n/api/ @sec\n", "api/a": ""})
    assert graph.edges("owned_by") == {"api -> @dev", "api -> @sec"}


def test_a_contract_belongs_to_what_is_built_from_its_folder(declared):
    swagger = {
        "swagger": "2.0",
        "info": {"title": "Old", "description": "🛒"},
        "basePath": "/v1",
        "paths": {"/a": {"put": {}}},
    }
    graph = declared(
        {
            "compose.yaml": "services: {orders: {build: orders}, web: {build: web}}",
            "orders/docs/spec.yml": OPENAPI,
            "old.json": json.dumps(swagger, indent="\t"),
        }
    )
    contracts = graph.nodes("api.contract")
    assert contracts["Orders"]["api.operations"] == ["GET /orders", "POST /orders", "GET /old", "POST /old"]
    assert contracts["Orders"]["api.version"] == "1.10"
    assert contracts["Old"]["api.operations"] == ["PUT /v1/a"]
    assert graph.edges("implements") == {"orders -> Orders"}
    assert graph.ledger["orders/docs/spec.yml"].reason == "line 6: this $ref leads to nothing in the source"


def test_the_examples_in_a_contracts_parts_are_no_settings(declared):
    service = "services:\n  api: {image: acme/api, volumes: ['./resources:/etc/api']}"
    files = {
        "compose.yaml": service,
        "resources/api.yaml": "openapi: 3.0.0\ninfo: {title: Orders}\npaths: {/a: {$ref: a.yaml}}",
        "resources/all/old.yaml": "example: {url: 'https://old.acme.io:8443'}",
        **{f"resources/all/{number}.yaml": f"$ref: {number + 1}.yaml" for number in range(5)},
        "resources/a.yaml": "get: {responses: {200: {$ref: all/0.yaml, example: {url: 'https://hooks.acme.io:8443'}}}}",
        "resources/b.yaml": "hooks: {url: 'https://pay.acme.io:8443'}",
    }
    assert {address["server.address"] for address in declared(files).nodes("address").values()} == {
        "api",
        "pay.acme.io",
    }


def test_a_ref_is_followed_from_file_to_file(declared):
    files = {
        "api/openapi.yaml": "openapi: 3.0.0\ninfo: {title: Orders}\npaths: {$ref: 'parts/all%20paths.yml'}",
        "api/parts/all paths.yml": "/a: {$ref: '../a.json#/own'}\n/b:\n  $ref: ./b.yaml # More",
        "api/a.json": '{"own": {"$ref": "#/real"}, "real": {"get": {"$ref": "schema.yaml"}}}',
        "api/schema.yaml": "never: [loaded",
        "api/parts/b.yaml": "\ufeffput: {}\r\n",
    }
    assert declared(files).nodes("api.contract")["Orders"]["api.operations"] == ["GET /a", "PUT /b"]


def test_protobuf_services_are_those_that_protoc_finds(declared, tmp_path):
    need_module("grpc_tools", "dev")
    from grpc_tools import protoc

    (tmp_path / "shop.proto").write_text(PROTO)
    assert protoc.main(["protoc", f"-I{tmp_path}", f"-o{tmp_path}/set", "shop.proto"]) == 0
    (file,) = FileDescriptorSet.FromString((tmp_path / "set").read_bytes()).file
    graph = declared({"shop.proto": PROTO})
    assert {name: each.get("rpc.methods", []) for name, each in graph.nodes("rpc.service").items()} == {
        f"{file.package}.{service.name}": [method.name for method in service.method]
        for service in file.service
    }
    assert graph.places("contains")[". -> shop.v1.Orders"] == ["shop.proto:7"]


def test_a_nested_codeowners_file_decides_what_the_outer_ones_do_not(declared):
    graph = declared(
        {
            "CODEOWNERS": "/till/ @top",
            "till/CODEOWNERS": "* @overruled",
            "bank/.github/CODEOWNERS": "* @bank\n/loans/ @loans",
            "bank/CODEOWNERS": "* @unused",
            "bank/loans/a": "",
            "bank/old/loans/a": "",
            "vendor/lib/CODEOWNERS": "* @strangers",
            "tools/testdata/repo/CODEOWNERS": "* @made-up",
        }
    )
    assert graph.edges("owned_by") == {"till -> @top", "bank -> @bank", "bank/loans -> @loans"}
    assert not any("code.folder.default_owner" in folder for folder in graph.nodes("code.folder").values())


MIXED = """
apiVersion: backstage.io/v1alpha1
kind: Component
metadata: {name: till}
spec: {owner: shop}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: till}
spec:
  template:
    spec:
      containers:
        - {name: till, image: acme/till, env: [{name: BANK_URL, value: "http://bank.example.org"}]}
"""


@pytest.mark.parametrize("key", ["catalog-info.yaml", "deploy.yaml", "all.zip"])
def test_a_file_with_catalog_entities_and_kubernetes_objects_gives_both(declared, key):
    content = zipped({"a.yaml": MIXED.encode()}) if key.endswith(".zip") else MIXED
    graph = declared({key: content}, options={"inferSchemaIfMissing": True})
    assert graph.edges("owned_by") == {"till -> shop"}
    assert graph.edges("connects_to") == {"till -> bank.example.org:80"}
    assert not graph.warnings


def test_a_fault_for_one_of_a_files_formats_fails_the_whole_file(declared):
    graph = declared({"deploy.yaml": MIXED.replace("metadata: {name: till}\nspec: {owner", "spec: {owner")})
    assert graph.ledger["deploy.yaml"].fate == "failed"


def test_a_very_deep_folder_in_an_archive_has_its_owner(declared):
    archive = zipped({"a/" * 1500 + "requirements.txt": b"flask", "a/" * 1500 + "README.md": b"# Deep"})
    graph = declared({"CODEOWNERS": "* @all", "deep.zip": archive})
    assert len(graph.edges("requires")) == 1
    assert len(graph.edges("owned_by")) == 2
