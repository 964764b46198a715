"""The keys and types that each command prints with `--json`, as seen on the demo's graph."""

import shutil
from contextlib import chdir, contextmanager
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from kgraph_platform.demo.estates import SHOP
from kgraph_platform.demo.traffic import Traffic
from kgraph_platform.engines.profile import open_engine
from kgraph_platform.settings import Settings
from tests.compatibility import sample
from tests.support.back_ends import TempoDouble, trace
from tests.support.command import Kgraph
from tests.support.crawling import write_files
from tests.support.git import GitRepository, compose
from tests.support.spans import START_NS, framed

# In the order in which they are run.
_COMMANDS = [
    "migrate",
    "ingest traces.binpb",
    "crawl shop",
    "ledger",
    "dead-letters list",
    "dangling",
    "pull",
    "sources",
    "status",
    "deps",
    "impact orders-db",
    "owners",
    "drift",
    "why checkout payments",
    "changes",
    "blind-spots",
    "show checkout",
    "export",
    "backup saved.zip",
    "restore saved.zip --verify",
    "dead-letters list --streaming",
    "dead-letters replay --all",
    "job plan",
    "doctor",
]
# The keys of these are data.
_MAPS = {
    "attributes",
    "by_type",
    "counters",
    "metadata",
    "metrics",
    "monitoring",
    "routingParams",
    "skipped",
    "stages",
}
_TYPES = {dict: "object", list: "array", str: "string", bool: "boolean", int: "number", float: "number"}
_MORE_FILES = {
    "broken/compose.yaml": "services:\n  web: [\n",
    "broken.proto": "service Broken {\n",
    "lost/catalog-info.yaml": """
        apiVersion: backstage.io/v1alpha1
        kind: Component
        metadata: {name: lost}
        spec: {dependsOn: [resource:nowhere]}
    """,
}


def shape(value, place="$"):
    if value is not None:
        yield f"{place} is {_TYPES[type(value)]}"
    if isinstance(value, list):
        for each in value:
            yield from shape(each, f"{place}[]")
    elif isinstance(value, dict) and place.rpartition(".")[2] not in _MAPS:
        for key, each in value.items():
            if each is None:
                yield f"{place}.{key} is present"
            yield from shape(each, f"{place}.{key}")


@contextmanager
def _without_servers():
    """Answers for the commands that would ask Kafka, Flink or this machine."""
    from kgraph_platform.flink.plan import Plan, Step
    from kgraph_platform.operations import dead_letters
    from kgraph_platform.operations.doctor import examination
    from kgraph_platform.operations.doctor.finding import Finding
    from kgraph_platform.stack.job import JobControl

    letters = [dead_letters.Letter("id", "ready", "job", "topic", "key", "why", 1, 1, 1, 1)]
    with (
        patch.object(dead_letters, "list_letters", return_value=letters),
        patch.object(dead_letters, "replay", return_value=letters),
        patch.object(examination, "examine", return_value=[Finding("check", "ok", "detail", "fix")]),
        patch.object(JobControl, "plan", return_value=Plan("why", (Step("submit", "what"),), "why not")),
    ):
        yield


def _review(kgraph):
    """Of a change that has a finding of each kind."""
    git, weak = GitRepository(Path("change").absolute()), {"build": "web", "depends_on": ["db"]}
    stores = {"db": {"image": "postgres"}}
    git.commit(
        {
            "compose.yaml": compose(web=weak, checkout=["payments"], payments=[], **stores),
            "CODEOWNERS": "* @acme/one",
            "cart.proto": "service Cart { rpc Get (A) returns (B); }",
            "mended/compose.yaml": "services: [",
        }
    )
    firm = weak | {"environment": {"DB_URL": "postgres://db/shop"}}
    git.write(
        {
            "compose.yaml": compose(web=firm, checkout=["cart"], cart=[], **stores),
            "CODEOWNERS": "* @acme/other",
            "cart.proto": "service Cart {}",
            "mended/compose.yaml": compose(cache={"image": "redis"}),
        }
    )
    with chdir(git.root):
        return kgraph.json("diff", "HEAD")


def printed_shapes():
    with TemporaryDirectory() as folder, chdir(folder), _without_servers(), TempoDouble() as tempo:
        tempo.add([trace("gateway", "storefront", 60)])
        Path("kgraph.toml").write_text(f'[[pull.sources]]\nkind = "tempo"\nurl = "{tempo.url}"\n')
        kgraph = Kgraph(Path(folder, "home"))
        Path("traces.binpb").write_bytes(framed(*Traffic(SHOP, START_NS).requests(20)))
        write_files(shutil.copytree(str(files("kgraph_platform.demo") / "shop"), Path("shop")), _MORE_FILES)
        printed = {}
        for line in _COMMANDS:
            if line == "status":
                with open_engine(Settings(kgraph.home)) as engine:
                    engine.submit(sample.evidence(("gateway", "storefront")))
            printed[line] = kgraph.json(*line.split())
        printed["diff HEAD"] = _review(kgraph)
        printed["export --format jsonl"] = kgraph.export()
    return {(f"json {line}", fact) for line, value in printed.items() for fact in shape(value)}
