"""Which files of variables and of backend settings belong to which deployment of a root module."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator

from kgraph_platform.crawler.formats import upwards
from kgraph_platform.crawler.formats.common.word_sets import word_set
from kgraph_platform.crawler.formats.terraform.configuration import Configuration, Files
from kgraph_platform.crawler.formats.terraform.roots import VARIABLE_ENDINGS, is_backend_file
from kgraph_platform.crawler.formats.terraform.syntax import Body, Expression
from kgraph_platform.model.environments import environment_named
from kgraph_platform.regexes import regex

Variables = dict[str, Expression]

# In a file's path, these say nothing of which deployment it is for.
_COMMON = word_set("""
    all auto backend backends base common conf config configs configuration credentials default defaults env
    environment environments envs global globals hcl input inputs json main params secret secrets settings
    shared stages terraform tf tfbackend tfvars values var variables vars workspace workspaces
""")
_NOT_DEPLOYED = word_set("example examples fixture fixtures sample samples template testdata tests")
_AUTOMATIC = regex(r"(?i)(?:terraform|(.+\.auto))\.tfvars(?:\.json)?")


def _automatic(files: Files, folder: str) -> list[str]:
    found = {key: _AUTOMATIC.fullmatch(posixpath.basename(key)) for key in files.in_folder(folder)}
    return [key for _, key in sorted((bool(name[1]), key) for key, name in found.items() if name)]


def automatic_variables(files: Files, *folders: str) -> Variables:
    """From the files that Terraform reads unasked, in its order."""
    bodies = (files.body(key) for folder in folders for key in _automatic(files, folder))
    return {name: value for body in bodies for name, value in body.attributes.items()}


def _words(key: str, folder: str) -> list[list[str]]:
    """Those of each part of its path, from where that leaves the module's."""
    shared = posixpath.commonpath([f"/{folder}", f"/{key}"])
    return [re.findall(r"[^\W_]+", part) for part in posixpath.relpath(f"/{key}", shared).split("/")]


def _deployment_of(key: str, folder: str) -> str | None:
    """The name of the deployment that a file is for. It is empty for all of them, and `None` for none."""
    segments = _words(key, folder)
    if not _NOT_DEPLOYED.isdisjoint(word.lower() for words in segments for word in words):
        return None
    *folders, name = ("-".join(word for word in words if word.lower() not in _COMMON) for words in segments)
    # The files in a folder such as `prod` are used together, unless each is for a region. So are those
    # beside one that is named after the module.
    is_together = any(map(environment_named, folders)) and not re.search(r"-[a-z]*\d$", name)
    is_together |= any(folders) and posixpath.basename(key).partition(".")[0] == posixpath.basename(folder)
    return "-".join(filter(None, folders if is_together else [*folders, name]))


def _is_for_backend(key: str, folder: str) -> bool:
    is_named = any(word.lower().startswith("backend") for words in _words(key, folder) for word in words)
    return is_backend_file(key) or (is_named and key.lower().endswith(VARIABLE_ENDINGS))


def variable_sets(files: Files, folder: str, configuration: Configuration) -> dict[str, Variables]:
    """By the name of a deployment."""
    declared, automatic = configuration.declared["variable"], _automatic(files, folder)
    required = {name for name, body in declared.items() if "default" not in body.attributes}
    sets: dict[str, Variables] = defaultdict(dict, {"": automatic_variables(files, folder)})
    for key in sorted(files.contents.keys() - automatic):
        if key.lower().endswith(VARIABLE_ENDINGS) and (name := _deployment_of(key, folder)) is not None:
            given = files.body(key).attributes
            # A file elsewhere may be for other modules too, or only for them.
            is_fitting = 2 * len(given.keys() & declared) >= len(given) or given.keys() & required
            is_backend = _is_for_backend(key, folder) and given.keys() & {"bucket", "key", "prefix"}
            if given.keys() & declared and (folder in upwards(key) or is_fitting) and not is_backend:
                sets[name] |= given
    shared = sets.pop("")
    return {name: shared | own for name, own in sets.items()} or {"": shared}


def backend_settings(files: Files, folder: str, deployment: str) -> Iterator[Body]:
    """What `terraform init` is given."""
    for key in sorted(files.contents):
        if _is_for_backend(key, folder) and _deployment_of(key, folder) in ("", deployment):
            yield files.body(key)
