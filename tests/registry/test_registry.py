import codecs
import importlib.util
import json
import re
from pathlib import Path

import pytest

from kgraph_platform.errors import FormatTooNewError
from kgraph_platform.registry.definitions import Registry
from kgraph_platform.registry.faults import RegistryError
from kgraph_platform.registry.resolve import load_registry
from tests.support.needs import need_data

FAULTY = """\
attributes:
  tenant.id: {type: text}
  tenant.key: {synonyms: [db.connection_string]}
entities:
  tenant:
    identifying: [tenant.id]
    descriptive:
      - service.nmae
      - tenant.key
    colour: red
  Bad Name:
    identifying: [tenant.id]
  service:
    identifying: [service.name]
  k8s_pod:
    identifying: [tenant.id]
    ttl: soon
relationships:
  runs:
    rules:
      - {from: tennant, to: service}
  greets:
    rules:
      - {from: service, to: service, scope: interaction}
  greets: {rules: [{from: service, to: service, scope: interaction}]}
extras: {}
"""
ALIAS_BOMB = "l0: &l0 [x]\n" + "".join(f"l{n + 1}: &l{n + 1} [{f'*l{n},' * 9}]\n" for n in range(9))
TENANT = """\
attributes:
  tenant.id:
entities:
  tenant:
    brief: 'A "customer" | \\ of <ours>'
    identifying: [tenant.id]
  service:
    descriptive: [tenant.id]
"""


def faults_of(folder, **files):
    for name, text in files.items():
        (folder / f"{name}.yaml").write_text(text)
    with pytest.raises(RegistryError) as raised:
        load_registry(folder)
    return [f"{fault.file.name}:{fault.line}: {fault.message}" for fault in raised.value.faults]


def test_every_fault_is_reported_at_once_with_its_file_and_line(tmp_path):
    faults = faults_of(tmp_path, a=FAULTY, b="entities:\n  x: [\n")
    expected = [
        "a.yaml:2: attributes > tenant.id > type: Input should be 'string'",
        "a.yaml:8: entities > tenant > descriptive: unknown attribute 'service.nmae'; did you mean",
        "a.yaml:9: entities > tenant > descriptive: 'db.connection_string' can carry secrets",
        "a.yaml:10: entities > tenant > colour: unknown key",
        "a.yaml:11: entities > Bad Name: a name is lower-case",
        "a.yaml:14: entities > service is already defined in services.yaml",
        "a.yaml:15: entities > k8s_pod: it would be stored as 'k8s_pod', as 'k8s.pod' already is",
        "a.yaml:17: entities > k8s_pod > ttl: 'soon' is not a duration",
        "a.yaml:21: relationships > runs > rules > from: unknown entity 'tennant'; did you mean 'tenant'?",
        "a.yaml:25: 'greets' is given twice",
        "a.yaml:25: relationships > greets > rules > connection: an interaction needs a connection",
        "a.yaml:26: unknown section 'extras'",
        "b.yaml:3: not valid YAML",
    ]
    assert len(faults) == len(expected), faults
    assert [fault[: len(start)] for fault, start in zip(faults, expected, strict=True)] == expected


def test_a_faulty_value_hides_no_other_fault_and_causes_none(tmp_path):
    text = """\
attributes:
  tenant.id: {type: text, synonyms: [not a name]}
entities:
  tenant:
    identifying: [tenant.di]
    ttl: soon
    sources: [rumour]
  plan:
    optional: [tenant.id]
    when: {tenant.plan: "("}
relationships:
  serves:
    rules:
      - {from: service, scope: chat, connection: request}
      - {from: servcie, to: tenant, sources: [declared]}
evidence:
  rewrites:
    - {when: nothing}
    - {set: {tenant.name: x}}
"""
    found = [fault.split(": ")[:3] for fault in faults_of(tmp_path, a=text)]
    assert [(place[7:], keys.rpartition(" ")[2], message[:17]) for place, keys, message in found] == [
        ("2", "synonyms", "'not a name' is n"),
        ("2", "type", "Input should be '"),
        ("5", "identifying", "unknown attribute"),
        ("6", "ttl", "'soon' is not a d"),
        ("7", "sources", "Input should be '"),
        ("8", "identifying", "this is required"),
        ("10", "tenant.plan", "not a regular exp"),
        ("10", "tenant.plan", "unknown attribute"),
        ("14", "scope", "Input should be '"),
        ("14", "to", "this is required"),
        ("15", "from", "unknown entity 's"),
        ("18", "when", "Input should be a"),
        ("19", "rewrites", "unknown attribute"),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x: " + "[" * 50, "nest deeper"),
        ("a: &a [*a]", "aliases expand"),
        (ALIAS_BOMB, "aliases expand"),
        ("- a list", "must be a mapping"),
        ("entities: {k8s_pod: {identifying: host.name}}", "as 'k8s.pod' already is"),
        ("entities: {x: {identifying: host.name, when: {host.name: '('}}}", "not a regular expression"),
    ],
    ids=lambda value: value[:15],
)
def test_unusable_files_are_refused(tmp_path, text, message):
    assert message in faults_of(tmp_path, a=text)[0]


def test_a_file_saved_on_windows_reads_like_a_clean_one(tmp_path):
    for name, content in (
        ("a/x.yaml", TENANT.encode()),
        ("b/X.YML", codecs.BOM_UTF8 + TENANT.replace("\n", "\r\n\r\n").encode()),
    ):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_bytes(content)
    extended = load_registry(tmp_path / "a")
    assert extended.hash == load_registry(tmp_path / "b").hash
    assert extended.entities["service"].descriptive[-1] == "tenant.id"


def test_check_exits_1_on_a_fault(kgraph, tmp_path):
    assert "valid" in kgraph("registry", "check").stdout
    (tmp_path / "a.yaml").write_text(FAULTY)
    assert f"{tmp_path}/a.yaml:8: " in kgraph("registry", "check", tmp_path, exit_code=1).stderr


@pytest.mark.slow
def test_generated_files_are_the_same_in_every_run_and_the_types_import(kgraph, tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "a.yaml").write_text(TENANT)
    kgraph("registry", "generate", "model", "--out", "0", "--check", exit_code=3)
    for seed in "01":
        kgraph.variables["PYTHONHASHSEED"] = seed
        assert kgraph.spawn("registry", "generate", "model", "--out", seed).wait() == 0
    first, second = ({path.name: path.read_bytes() for path in Path(seed).iterdir()} for seed in "01")

    assert first == second
    kgraph("registry", "generate", "model", "--out", "0", "--check")
    assert all("tenant.id" in names for names in json.loads(first["collector-dimensions.json"]).values())
    spec = importlib.util.spec_from_file_location("entities", "0/entities.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    assert module.Tenant.__doc__ == 'A "customer" | \\ of <ours>'


def test_the_resolved_registry_survives_as_json_unless_it_is_too_new(registry):
    assert Registry.from_json(registry.to_json()).hash == registry.hash
    with pytest.raises(FormatTooNewError):
        Registry.from_json('{"format_version": 99}')


def test_extraction_names_no_entity_or_relationship(registry):
    import kgraph_platform.extraction as extraction

    source = "".join(path.read_text() for path in Path(extraction.__file__).parent.glob("*.py"))
    literals = set(re.findall(r'"([\w.]+)"', source)) - {"host"}
    assert not literals & {*registry.entities, *registry.relationships}


def test_entities_that_the_conventions_know_are_identified_by_their_attributes(registry):
    conventions = json.loads(need_data("semconv-entities.json").read_text())["entities"]
    for name in conventions.keys() & registry.entities.keys():
        known = conventions[name]["identifying"] | conventions[name]["descriptive"]
        assert registry.entities[name].name_attribute in known
