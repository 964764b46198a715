"""Which folders are root modules, and which files each is read with. It only searches text."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import islice

from kgraph_platform.crawler.formats import NothingToRead, decoded, folder_of, is_vendored, key_from, upwards
from kgraph_platform.crawler.formats.common.tree import Tree
from kgraph_platform.crawler.formats.terraform.data_files import READS_FILES, data_files, paths_in
from kgraph_platform.crawler.formats.terraform.terragrunt.units import STACK, UNIT, is_terragrunt, units_in
from kgraph_platform.regexes import regex

MODULE_ENDINGS = (".tf", ".tofu", ".tf.json", ".tofu.json")
VARIABLE_ENDINGS = (".tfvars", ".tfvars.json")
NAMES = (*(f"*{ending}" for ending in (*MODULE_ENDINGS, *VARIABLE_ENDINGS)), UNIT, STACK)

_CACHES = {".terraform", ".terragrunt-cache"}
_LIBRARIES = {"module", "modules", "_modules", "terraform-modules", "tf-modules", "tf_modules"}
_COMMENT = regex(r"(?m)^[ \t]*(?:#.*|//.*|/\*(?s:.*?)(?:\*/|\Z))")
_SOURCE = regex(r'\bsource"?\s*[=:]\s*"(\.\.?(?:[/\\][^"\n]*)?)"')
_BACKEND = regex(r'(?m)(?:^|\{)[ \t]*(?:backend[ \t]+"?\w+"?|cloud)[ \t]*\{|"backend"\s*:\s*[{[]')
_PROVIDER = regex(r'(?m)^[ \t]*provider[ \t]+"?[\w-]+"?[ \t]*\{|"provider"\s*:\s*[{[]')
_DECLARES = regex(r'(?m)^[ \t]*(?:resource|module)[ \t]+["\w]|"(?:resource|module)"\s*:')
_BACKEND_FILE = regex(r"(?i).*\.tfbackend|.*backend.*\.(?:hcl|conf|config)")


def is_not_cached(key: str) -> bool:
    return _CACHES.isdisjoint(key.split("/"))


def is_read_with_folder(name: str) -> bool:
    return name.lower().endswith((*MODULE_ENDINGS, *VARIABLE_ENDINGS)) or is_terragrunt(name)


def is_backend_file(key: str) -> bool:
    return bool(_BACKEND_FILE.fullmatch(posixpath.basename(key)))


def module_files(keys: Iterable[str]) -> list[str]:
    """Of one folder's files, those that Terraform reads. OpenTofu's own replace their namesakes."""
    own = [key for key in keys if key.lower().endswith(MODULE_ENDINGS) and posixpath.basename(key)[0] != "."]
    replaced = {re.sub(r"\.tofu(?=(\.json)?$)", ".tf", key) for key in own if ".tofu" in key[-10:]}
    return [key for key in own if key not in replaced]


class Survey:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._keys = sorted(filter(is_not_cached, tree.keys))
        folders = dict.fromkeys(folder_of(key) for key in self._keys if key.lower().endswith(MODULE_ENDINGS))
        self.files = {folder: own for folder in folders if (own := module_files(tree.in_folder(folder)))}
        self.callers: dict[str, list[str]] = defaultdict(list)
        self._calls: dict[str, list[str]] = {}
        self._paths: dict[str, set[str]] = {}
        self._signs: dict[str, set[re.Pattern[str]]] = {}
        for folder, keys in self.files.items():
            text = self._text(keys)
            called = dict.fromkeys(key_from(folder, source) for source in _SOURCE.findall(text))
            self._calls[folder] = [other for other in called if other in self.files and other != folder]
            self._paths[folder] = paths_in(text)
            self._signs[folder] = {
                sign for sign in (_BACKEND, _PROVIDER, _DECLARES, READS_FILES) if sign.search(text)
            }
            for other in self._calls[folder]:
                self.callers[other].append(folder)
        self.units = units_in(tree, self._keys, self.files, lambda key: self._text([key]))
        self.deployers = {folder: key for key, unit in self.units.items() for folder in unit.modules}
        """By a module's folder, a Terragrunt unit that deploys it."""
        self.roots = set(filter(self._is_root, self.files.keys() - self.deployers))
        # Modules that only call each other are a fault, which reading one of them reports.
        uncalled = (folder for folder in self.files if not self.callers[folder])
        self.roots |= self.files.keys() - self.closure([*self.roots, *self.deployers, *uncalled])
        self._near: dict[str, list[str]] = defaultdict(list)
        for root in sorted(root for root in self.roots if _DECLARES in self._signs[root]):
            for folder in islice(upwards(root), 3):
                self._near[folder].append(root)
        self.variables: dict[str, list[str]] = defaultdict(list)
        self.users: dict[str, list[str]] = {}
        """By a file of variables, the root modules that it may be for."""
        for key in self._keys:
            if key.lower().endswith(VARIABLE_ENDINGS) or is_backend_file(key):
                self.users[key] = self._users_of(key)
                for root in self.users[key]:
                    self.variables[root].append(key)

    def _text(self, keys: Iterable[str]) -> str:
        return "\n".join(_COMMENT.sub("", decoded(self._tree.read(key)).replace("\r", "\n")) for key in keys)

    def _is_root(self, folder: str) -> bool:
        signs, callers = self._signs[folder], self.callers[folder]
        if _BACKEND in signs:
            return True
        if callers:
            # Its own tests and examples may call a root module.
            return _PROVIDER in signs and all(folder in upwards(caller) for caller in callers)
        is_library = not _LIBRARIES.isdisjoint(folder.lower().split("/")) or is_vendored(f"{folder}/")
        return _PROVIDER in signs or not (is_library or re.search(r"/\.", folder))

    def _users_of(self, key: str) -> list[str]:
        """The module that it lies in, or else those beside the folder of environments that it lies in."""
        for folder in upwards(folder_of(key)):
            # A folder that only shares `variable` blocks with others is no module.
            if not self._signs.get(folder, set()).isdisjoint((_DECLARES, _PROVIDER, _BACKEND)):
                return [folder] if folder in self.roots else []
            if near := self._near.get(folder):
                # One that is named after a module is for that one alone.
                stem = posixpath.basename(key).partition(".")[0]
                return [root for root in near if posixpath.basename(root) == stem] or near
        return []

    def head(self, folder: str) -> str:
        return min(self.files[folder], key=lambda key: posixpath.basename(key).split(".")[0] != "main")

    def closure(self, folders: Iterable[str]) -> dict[str, None]:
        """With the local modules that they call, directly or not."""
        found = dict.fromkeys(due := list(folders))
        while due:
            called = [other for other in self._calls[due.pop()] if other not in found]
            found |= dict.fromkeys(called)
            due += called
        return found

    def files_of(self, folder: str, modules: list[str], others: list[str]) -> list[str]:
        """With the modules that are deployed from a folder, and the other files that say how."""
        folders = self.closure(modules)
        keys = [*(key for module in folders for key in self.files[module]), *others]
        text = self._text(others)
        if not (READS_FILES.search(text) or any(READS_FILES in self._signs[module] for module in folders)):
            return keys
        paths = {(start, path) for path in paths_in(text) for start in (folder, *modules)}
        paths |= {(start, path) for one in folders for path in self._paths[one] for start in (one, *modules)}
        return keys + data_files(paths, self._keys, self._tree)


def companions(key: str, tree: Tree) -> list[str]:
    survey, folder = tree.once(Survey), folder_of(key)
    if unit := survey.units.get(key):
        beside = (key for one in (folder, *unit.modules) for key in tree.in_folder(one))
        variables = [key for key in beside if key.lower().endswith(VARIABLE_ENDINGS)]
        return survey.files_of(folder, unit.modules, [*unit.files, *variables])
    if is_terragrunt(key):
        raise NothingToRead("a part of the units below it")
    if key in survey.users:
        users = survey.users[key]
        raise NothingToRead(f"a part of {survey.head(users[0])}" if users else "variables of no root module")
    if key not in survey.files.get(folder, ()):
        raise NothingToRead("a file that Terraform and OpenTofu pass over")
    if folder not in survey.roots:
        user = survey.deployers.get(folder) or next(map(survey.head, survey.callers[folder]), None)
        raise NothingToRead(f"a part of {user}" if user else "a module that nothing here calls")
    if key != survey.head(folder):
        raise NothingToRead(f"a part of {survey.head(folder)}")
    return survey.files_of(folder, [folder], survey.variables[folder])
