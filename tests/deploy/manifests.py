"""The Compose files as Compose reads them, and the chart as Helm renders it, each as a `Deployment`."""

import json
import re
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from tests.support.servers import find_program, need_openssl

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
CHART = DEPLOY / "helm" / "kgraph"


@dataclass
class Container:
    name: str
    pod: str
    """The containers of a pod share an address."""
    image: str
    arguments: list[str]
    variables: dict[str, str]
    mounts: dict[str, Path]
    probes: list[list[str] | str | int]
    """Each is a command, a URL or a port."""
    runs_once: bool = False


@dataclass
class Deployment:
    containers: dict[str, Container] = field(default_factory=dict)
    services: dict[str, str] = field(default_factory=dict)
    """The pod that each HOST:PORT leads to."""


def output_of(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def refused_listeners(commands):
    """Of kgraph's commands, each with the names of its variables: those that would refuse their address."""
    secrets = {"serve": "RECEIVER_TOKEN", "ui": "EXPLORER_TOKEN", "gremlin": "GREMLIN_PASSWORD"}
    exposed = [(words, variables) for words, variables in commands if "0.0.0.0" in " ".join(words)]
    assert exposed
    return [
        words
        for words, variables in exposed
        if not (
            f"KGRAPH_{secrets[words[0]]}" in variables
            if words[0] in secrets
            else "--allow-anonymous" in words
        )
    ]


def need_helm():
    return find_program("helm", "Helm")


def helm(*arguments, values=None):
    return output_of(need_helm(), *arguments, CHART, "--values=-", input=json.dumps(values or {}))


def render(values=None, namespace="default"):
    text = helm("template", "kgraph", f"--namespace={namespace}", values=values)
    return list(filter(None, yaml.safe_load_all(text)))


def copy_compose(folder):
    """A copy with secrets of its own. Returns the folder of its compose.yaml."""
    need_openssl()
    for name in ("arangodb", "compose"):
        shutil.copytree(DEPLOY / name, folder / name, ignore=shutil.ignore_patterns(".env", "secrets"))
    output_of(folder / "compose" / "make-env.sh")
    (folder / "compose" / "secrets").mkdir()
    return folder / "compose"


def compose_config(project, *overlays):
    files = [f"--file={name}" for name in ("compose.yaml", *overlays)]
    program = find_program("docker-compose", "Docker Compose")
    return json.loads(output_of(program, *files, "config", "--format=json", cwd=project))


def of_compose(config, folder):
    deployment = Deployment()
    for name, service in config["services"].items():
        mounts = {
            each["target"]: folder / "volumes" / each.get("source", name)
            for each in service.get("volumes", ())
        }
        for each in service.get("secrets", ()):
            mounts[each["target"]] = Path(config["secrets"][each["source"]]["file"])
        check = service.get("healthcheck", {}).get("test")
        deployment.containers[name] = Container(
            name,
            name,
            service["image"],
            service["command"] or [],
            service.get("environment", {}),
            mounts,
            [check[1:]] if check else [],
            runs_once=service["restart"] == "no",
        )
        deployment.services[name] = name
    return deployment


def of_chart(objects, existing, folder):
    """`existing` has the data of the Secrets and ConfigMaps that the values name. Replicas are `name-2`."""
    data = existing | {each["metadata"]["name"]: each["data"] for each in objects if "data" in each}
    deployment, pods = Deployment(), {}
    for workload in (each for each in objects if "template" in each.get("spec", {})):
        template = workload["spec"]["template"]
        labels, spec = template["metadata"]["labels"], template["spec"]
        pods[part := labels["app.kubernetes.io/component"]] = labels
        for suffix in ("", *(f"-{n}" for n in range(2, workload["spec"].get("replicas", 1) + 1))):
            pod = part + suffix
            volumes = {each["name"]: _volume(each, data, folder, pod) for each in spec["volumes"]}
            for each in spec.get("initContainers", []) + spec["containers"]:
                is_first = each not in spec["containers"]
                name = f"{pod}-{each['name']}" if is_first else each["name"] + suffix
                variables = _variables(each, data)
                deployment.containers[name] = Container(
                    name,
                    pod,
                    each["image"],
                    [_expanded(argument, variables) for argument in each["args"]],
                    variables,
                    {mount["mountPath"]: volumes[mount["name"]] for mount in each["volumeMounts"]},
                    [_probe(probe, each) for key, probe in each.items() if key.endswith("Probe")],
                    runs_once=is_first or workload["kind"] == "Job",
                )
    for service in (each for each in objects if each["kind"] == "Service"):
        (pod,) = (
            name for name, labels in pods.items() if service["spec"]["selector"].items() <= labels.items()
        )
        for port in service["spec"]["ports"]:
            deployment.services[f"{service['metadata']['name']}:{port['port']}"] = pod
    return deployment


def _volume(volume, data, folder, pod):
    if claim := volume.get("persistentVolumeClaim"):
        return folder / "volumes" / claim["claimName"]
    path = folder / "volumes" / pod / volume["name"]
    path.mkdir(parents=True)
    if source := volume.get("secret", {}).get("secretName") or volume.get("configMap", {}).get("name"):
        for name, text in data[source].items():
            (path / name).write_text(text)
    return path


def _variables(container, data):
    variables = {}
    for each in container["env"]:
        match each:
            case {"valueFrom": {"secretKeyRef": secret}}:
                variables[each["name"]] = data[secret["name"]][secret["key"]]
            case {"valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}}:
                variables[each["name"]] = "0.0.0.0"
            case _:
                variables[each["name"]] = _expanded(each["value"], variables)
    return variables


def _expanded(text, variables):
    return re.sub(r"\$\$|\$\((\w+)\)", lambda found: variables[found[1]] if found[1] else "$", text)


def _probe(probe, container):
    if "exec" in probe:
        return probe["exec"]["command"]
    action = probe.get("httpGet") or probe["tcpSocket"]
    (port,) = (each["containerPort"] for each in container["ports"] if each["name"] == action["port"])
    return f"http://127.0.0.1:{port}{action['path']}" if "path" in action else port
