"""The files that a template is read with: those that it names, and those that give its parameters."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache

from kgraph_platform.crawler.formats import NothingToRead, decoded, folder_of, is_vendored, key_from
from kgraph_platform.crawler.formats.cloudformation.loading import is_template
from kgraph_platform.crawler.formats.common.tree import Tree
from kgraph_platform.regexes import regex

SAM_CONFIGS = ("samconfig.toml", "samconfig.yaml", "samconfig.yml")
CDK_MANIFEST = "manifest.json"

_MAX_FILES = 500
_MAX_PARAMETER_FILES = 64
_MAX_NAMESAKES = 16
_PATH = regex(r"(?<![\w./@-])[\w./@-]{1,300}\.(?:ya?ml|json|template|cfn|asl)\b")
_ENDINGS = (".yaml", ".yml", ".json")
_PARAMETERS = regex(r"""ParameterKey|(?:^[ \t]{0,4}|\{\s*)["']?[Pp]arameters["']? *:""", re.MULTILINE)
_PARAMETER_FOLDERS = ("parameters", "params", "config", "configs", "env", "envs", "environments")
_NO_PARAMETERS = regex(r"lock|package|tsconfig|openapi|swagger|\.template\.json|\.assets\.json|^tree\.")
_USUAL_NAME = regex(r"(?:template|main|master|stack|index|serverless|cloudformation)\.\w+")


def files_meant(path: str, key: str, namesakes: Iterable[str]) -> list[str]:
    """Those that the path or URL in the file `key` may mean. `namesakes` have its last part as their name."""
    others = [other for other in namesakes if other != key]
    if (exact := key_from(folder_of(key), path)) in others:
        return [str(exact)]
    # A build or an upload moved the files, and the path's ending still shows which is meant.
    steps, ranked = path.split("/")[::-1], defaultdict(list)
    for other in others:
        shared = len(posixpath.commonprefix([steps, other.split("/")[::-1]]))
        is_below = other == key_from(folder_of(key), "/".join(steps[:shared][::-1]))
        if shared > 1 or not _USUAL_NAME.fullmatch(steps[0]):
            ranked[is_below, shared].append(other)
    return ranked[max(ranked)] if ranked else []


class _Survey:
    """Many templates ask the same of one source."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self.by_name = defaultdict(list)
        for key in (key for key in sorted(tree.keys) if not is_vendored(key)):
            self.by_name[posixpath.basename(key)].append(key)
        self.named_in = cache(self._named_in)
        self.parameter_files = cache(self._parameter_files)

    def _named_in(self, key: str) -> list[str]:
        text = decoded(self._tree.read(key))
        paths = dict.fromkeys(_PATH.findall(text) if is_template(text) else ())
        meant = (files_meant(path, key, self.by_name.get(posixpath.basename(path), ())) for path in paths)
        return [other for others in meant if len(others) <= _MAX_NAMESAKES for other in others]

    def _parameter_files(self, folder: str) -> list[str]:
        keys = (key for key in self._tree.in_folder(folder) if key.lower().endswith(_ENDINGS))
        texts = (
            (key, decoded(self._tree.read(key)))
            for key in keys
            if not _NO_PARAMETERS.search(posixpath.basename(key))
        )
        found = [key for key, text in texts if _PARAMETERS.search(text) and not is_template(text)]
        return found[:_MAX_PARAMETER_FILES]


def parameter_folders(key: str) -> list[str]:
    """Its own, and those with a usual name within it or beside it."""
    folder = folder_of(key)
    inner = (key_from(folder, f"{above}{name}") for above in ("", "../") for name in _PARAMETER_FOLDERS)
    return [*dict.fromkeys([folder, *filter(None, inner)])]


def twins_of(key: str) -> list[str]:
    """A template may be kept in YAML, with a conversion to JSON beside it."""
    return [f"{key.removesuffix('.json')}.{ending}" for ending in ("yaml", "yml") if key.endswith(".json")]


def companions(key: str, tree: Tree) -> Iterator[str]:
    survey, beside = (
        tree.once(_Survey),
        {posixpath.basename(one): one for one in tree.in_folder(folder_of(key))},
    )
    name = posixpath.basename(key)
    if "packaged" in name.lower() and any(other.startswith("template.") for other in beside if other != name):
        raise NothingToRead("a packaged copy of the template beside it")
    yield from (beside[config] for config in SAM_CONFIGS if config in beside)
    yield from (twin for twin in twins_of(key) if twin in tree.keys)
    if name.endswith(".template.json") and CDK_MANIFEST in beside:
        yield beside[CDK_MANIFEST]
    for folder in parameter_folders(key):
        yield from survey.parameter_files(folder)
    found, waiting = {key}, [key]
    while waiting and len(found) < _MAX_FILES:
        new = [other for other in dict.fromkeys(survey.named_in(waiting.pop())) if other not in found]
        found.update(new)
        waiting += new
    yield from found
