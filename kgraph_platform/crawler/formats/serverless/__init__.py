"""The Serverless Framework's `serverless.yml`, read as the template that the framework makes of it."""

import re
from collections.abc import Iterator
from fnmatch import filter as matching
from glob import escape

from kgraph_platform.crawler.claims import BlindSpot
from kgraph_platform.crawler.formats import (
    Document,
    Format,
    decoded,
    folder_of,
    is_vendored,
    key_from,
)
from kgraph_platform.crawler.formats.cloudformation.evaluation import Evaluation, Files
from kgraph_platform.crawler.formats.cloudformation.joining import SERVERLESS, Evaluated, claims
from kgraph_platform.crawler.formats.cloudformation.results import result_of
from kgraph_platform.crawler.formats.cloudformation.template import Template
from kgraph_platform.crawler.formats.common.located_yaml import as_dict
from kgraph_platform.crawler.formats.common.tree import Tree
from kgraph_platform.crawler.formats.serverless.compose import compose_files
from kgraph_platform.crawler.formats.serverless.service import Service
from kgraph_platform.crawler.formats.serverless.variables import Variables
from kgraph_platform.model.provenance import Place
from kgraph_platform.regexes import regex

_NAMES = tuple(
    f"serverless{middle}.{ending}" for middle in ("", "[.-]*") for ending in ("yml", "yaml", "json")
)
_SCRIPTS = tuple(f"serverless.{ending}" for ending in ("ts", "js", "mjs", "cjs"))
_SERVICE = regex(r"""^(?:["']?|[ \t{]*")service["']? *:""", re.MULTILINE)
_FILE = regex(r"""\bfile\(["' ]*([^()\n]{1,300}?)["' ]*\)""")
_MAX_FILES = 500


def _recognises(name: str, text: str) -> bool:
    return "provider" in text and bool(_SERVICE.search(text.replace("\r", "\n")))


def _companions(key: str, tree: Tree) -> Iterator[str]:
    yield from (other for other in compose_files(key) if other in tree.keys)
    found, waiting = {key}, [key]
    while waiting and len(found) < _MAX_FILES:
        for path in dict.fromkeys(_FILE.findall(decoded(tree.read(waiting.pop())))):
            meant = key_from(folder_of(key), re.sub(r"\$\{.*\}", "*", path)) or ""
            if "*" in folder_of(meant):
                near = [other for other in tree.keys if other.startswith(meant.partition("*")[0])]
            else:
                near = tree.in_folder(folder_of(meant))
            pattern = "*".join(map(escape, meant.split("*")))
            new = sorted(set(matching(near, pattern)) - found)[:_MAX_FILES]
            waiting += (other for other in new if other.endswith((".yml", ".yaml", ".json")))
            found.update(waiting)
    yield from found


def _parse(document: Document) -> list[Evaluated]:
    files = Files(document)
    evaluation = Evaluation(document.key, files)
    service = Service(Variables(as_dict(files.load(document.key)), evaluation), evaluation)
    if service.is_for_aws:
        Template(evaluation, document.key, service.template(), {}, service.stack_name).add_blocks()
    else:
        evaluation.blind_spot(None, "not rendered", document.key)
    return [result_of(evaluation)]


def _parse_script(document: Document) -> list[BlindSpot]:
    return [BlindSpot(Place(document.key), "not rendered", document.key)]


def _accepts(key: str) -> bool:
    return not is_vendored(key) and ".serverless" not in key.split("/")


FORMATS = [
    Format(
        SERVERLESS, _NAMES, _parse, _recognises, 12, claims=claims, accepts=_accepts, companions=_companions
    ),
    Format(
        f"{SERVERLESS}-script",
        _SCRIPTS,
        _parse_script,
        lambda _, text: re.search(r"\bservice\b", text) and re.search(r"\bprovider\b", text),
        priority=13,
        accepts=_accepts,
    ),
]
