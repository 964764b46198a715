import re
import shutil
from pathlib import Path

import pyshacl
import pytest

from kgraph_platform.crawler.formats.resources.kinds import infer
from tests.support.command import Kgraph
from tests.support.crawling import parsed_in_place, write_files
from tests.support.leaks import leaks

CERTIFICATES = """
    apiVersion: cert-manager.io/v1
    kind: Certificate
    metadata: {name: shop, namespace: live}
    spec: {dnsNames: [shop.example.org], isCA: false, size: 2048, keystore: {password: hunter2}}
    ---
    apiVersion: cert-manager.io/v1alpha2
    kind: Certificate
    metadata: {name: blog}
    spec: {dnsNames: blog.example.org, size: 4096, env: [{name: A, value: hunter2}], url: "https://u:hunter2@ca/x"}
"""
ORDINARY = {
    "package-lock.json": '{"name": "a", "lockfileVersion": 3, "packages": {}}',
    "tsconfig.json": '{"$schema": "https://example.org/tsconfig", "compilerOptions": {}}',
    ".drone.yml": "kind: pipeline\nname: a\n---\nkind: pipeline\nname: b",
    "skaffold.yaml": "apiVersion: skaffold/v3\nkind: Config\nmetadata: {name: a}",
    "cluster.yaml": "apiVersion: kind.x-k8s.io/v1alpha4\nkind: Cluster",
    "role.yaml": "apiVersion: rbac.authorization.k8s.io/v1\nkind: Role\nmetadata: {name: a}",
}
TYPE = "cert_manager_io.certificate"


@pytest.fixture
def unmatched(tmp_path, registry):
    def read(files, infers=True):
        root = write_files(tmp_path / "shop", files)
        ledger, linked = parsed_in_place(
            root, tmp_path / "ledger.db", registry, options={"inferSchemaIfMissing": infers}
        )
        ledger.close()
        return [each.resource for each in linked.unmatched]

    return read


def test_ordinary_configuration_and_lock_files_propose_nothing(unmatched):
    assert unmatched(ORDINARY) == []


def test_nothing_is_proposed_unless_it_is_asked_for(unmatched):
    assert unmatched({"a.yaml": CERTIFICATES}, infers=False) == []


def test_a_kind_without_a_group_needs_two_files(unmatched):
    found = unmatched({"a.yaml": "kind: Dataset\nname: a", "b.json": '{"name": "b", "kind": "Dataset"}'})
    assert infer(found).name == "custom.dataset"


def test_the_inferred_type_does_not_depend_on_order(unmatched):
    resources = unmatched({"a.yaml": CERTIFICATES})
    kind = infer(resources)
    assert kind == infer(resources[::-1])
    assert {name.removeprefix(f"{TYPE}."): each.type for name, each in kind.attributes.items()} == {
        "name": "string",
        "spec.dnsNames": "string[]",
        "spec.isCA": "boolean",
        "spec.size": "int",
        "spec.url": "string",
    }


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::DeprecationWarning:rdflib")
def test_a_proposed_type_enters_the_graph_once_it_is_adopted(kgraph, tmp_path):
    root = write_files(tmp_path / "shop", ORDINARY | {"tls/a.yaml": CERTIFICATES})
    (report,) = kgraph.json("crawl", root, "--infer-schema", "--name", "shop")
    package = kgraph.home / ".robos/kgraphs/cert-manager-io"
    shape, document = package / f"proposed/{TYPE}.ttl", (package / "package.jsonld").read_text()
    assert f"kgraphs/cert-manager-io/proposed/{TYPE}.yaml" in report["warnings"][0]
    assert TYPE not in {each["type"] for each in kgraph.export()}
    assert not re.search("hunter2|2048|blog.example|_[wnx][0-9a-f]{12}", document)

    def fits(text):
        return pyshacl.validate(text, data_graph_format="json-ld", shacl_graph=str(shape))[0]

    assert fits(document)
    assert not fits(document.replace('isCA": false', 'isCA": "maybe"'))

    (tmp_path / "types").mkdir()
    proposed = Path(shutil.copy(package / f"proposed/{TYPE}.yaml", tmp_path / "types"))
    adopted = Kgraph(kgraph.home, KGRAPH_REGISTRY=str(tmp_path / "types"))
    assert adopted.json("crawl", "shop", "--check")[0]["warnings"] == []
    nodes = {each["id"]: each["attributes"] for each in adopted.export() if each["type"] == TYPE}
    assert nodes.keys() == {f"{TYPE}::live:shop", f"{TYPE}:::blog"}
    assert nodes[f"{TYPE}:::blog"][f"{TYPE}.spec.size"] == 4096
    assert nodes[f"{TYPE}:::blog"][f"{TYPE}.spec.url"] == "https://ca"
    assert nodes.keys() <= {each.get("target_id") for each in adopted.export()}
    assert not leaks("hunter2|blog.example", kgraph.home)

    proposed.write_text(
        proposed.read_text().replace("descriptive:", f"descriptive:\n    - {TYPE}.spec.dnsNames")
    )
    adopted("crawl", "shop")
    (blog,) = [each for each in adopted.export() if each["id"] == f"{TYPE}:::blog"]
    assert blog["attributes"][f"{TYPE}.spec.dnsNames"] == ["blog.example.org"]
    assert "inferredFrom" not in (package / "package.jsonld").read_text()


@pytest.mark.slow
def test_a_proposal_goes_with_its_source(kgraph, tmp_path):
    root = write_files(tmp_path / "shop", {"a.yaml": CERTIFICATES})
    kgraph("crawl", root, "--infer-schema", "--name", "shop")
    package = kgraph.home / ".robos/kgraphs/cert-manager-io"
    assert len(list(package.glob("proposed/*"))) == 2
    kgraph("forget", "shop")
    assert list(package.glob("proposed/*")) == []
    assert "blog" not in (package / "package.jsonld").read_text()
