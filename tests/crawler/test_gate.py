"""The gate's engine is young, so pySHACL judges the same faulty nodes, against all the shapes."""

import json
import random

import pyshacl
import pytest
from rdflib import SH

from kgraph_platform.crawler.packages.gate import violations
from kgraph_platform.crawler.packages.linked_data import evidence_by_node, iri, json_node
from kgraph_platform.registry.generate.linked_data import json_ld_context, shacl_shapes

VALUES = ["", "x", "😀" * 1024, "é" * 1025, 0, -(2**63), 1.5, True, [], ["a", "b"], ["a", "a"], [1, "a"]]
FILES = {
    "compose.yaml": "services:\n  web: {image: web, environment: ['DB=db:5432']}\n  db: {image: postgres}\n",
    "CODEOWNERS": "* @all",
}


def changed(node, nodes, dice):
    """A copy that has another id, and up to two other changes."""
    copy = node | {"@id": f"{node['@id']}:{dice.getrandbits(64)}"}
    for key in dice.sample(sorted(node.keys() - {"@id"}), dice.randrange(3)):
        if key == "@type":
            copy[key] = [dice.choice(["type:team", "type:unheard", "type:service.peer"]), "kgraph:Element"]
        elif key.startswith("link:"):
            copy[key] = [dice.choice([*nodes, {"@id": iri("team:missing")}])["@id"]]
        else:
            copy[key] = dice.choice(VALUES)
    return copy


def pyshacl_reasons(nodes, registry):
    document = json.dumps({"@context": json_ld_context(registry), "@graph": nodes})
    _, report, _ = pyshacl.validate(document, data_graph_format="json-ld", shacl_graph=shacl_shapes(registry))
    reasons = {}
    for result in report.objects(None, SH.result):
        path = report.value(result, SH.resultPath).rpartition(":")[2]
        constraint = report.value(result, SH.sourceConstraintComponent).fragment
        reason = f"{path} breaks the constraint {constraint.removesuffix('ConstraintComponent')}"
        reasons.setdefault(str(report.value(result, SH.focusNode)), []).append(reason)
    return reasons


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_pyshacl_gives_the_same_verdicts_and_reasons(registry, declared):
    evidence = evidence_by_node(declared(FILES).elements.values())
    sound = [json_node(key, {"": said}, registry) for key, said in evidence.items()]
    dice = random.Random(1)
    nodes = sound + [changed(node, sound, dice) for node in sound for _ in range(40)]
    expected = {node: min(reasons) for node, reasons in pyshacl_reasons(nodes, registry).items()}
    assert violations(nodes, registry) == expected
    broken = {reason.split()[-1] for reason in expected.values()}
    assert broken == {"Datatype", "In", "MaxCount", "MaxLength", "MinCount", "MinLength", "Or"}
