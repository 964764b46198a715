"""Which teams own each folder."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache
from itertools import takewhile

from kgraph_platform.crawler.claims import Claims, Owns
from kgraph_platform.crawler.formats import folder_of, upwards
from kgraph_platform.crawler.formats.common.patterns import compiled
from kgraph_platform.crawler.link.declarations import Declarations
from kgraph_platform.regexes import regex

_CATCH_ALL = regex(r"[*/]+")
# A folder belongs to whoever owns a file in it that no rule names.
_ANY_FILE = "\x01"


def _matcher(pattern: str) -> Callable[[str], bool]:
    matches = compiled(["*" if pattern == "/" else pattern]).match_file
    if pattern.endswith("/*") and "**" not in pattern:
        # Unlike in .gitignore, `docs/*` stops short of the folders in docs.
        depth = pattern.lstrip("/").count("/")
        return lambda path: path.count("/") == depth and matches(path)
    return matches


def _anchor(pattern: str) -> str:
    """The folder below which alone a pattern can match."""
    parts = pattern.strip("/").split("/") if "/" in pattern.rstrip("/") else []
    return "/".join(takewhile(lambda part: not re.search(r"[*?\[\\]", part), parts)) or "."


def _deciding_rules(rules: list[Owns]) -> Callable[[str], list[Owns]]:
    """Gives a function from a folder to the last rule of each section that matches it."""
    anchored = defaultdict(list)
    for rule in rules:
        anchored[posixpath.normpath(f"{rule.root}/{_anchor(rule.pattern)}")].append(
            (rule, _matcher(rule.pattern))
        )

    @cache
    def deciding(folder: str) -> list[Owns]:
        by_root: dict[str, dict[str, Owns]] = defaultdict(dict)
        candidates = [pair for above in upwards(folder) for pair in anchored.get(above, ())]
        for rule, matches in sorted(candidates, key=lambda pair: pair[0].place):
            if matches(f"{folder}/{_ANY_FILE}".removeprefix(f"{rule.root}/")):
                by_root[rule.root][rule.section] = rule
        # GitHub and GitLab read only the top file, so a nested one decides just what the outer ones do not.
        outermost = min(by_root, key=lambda root: (root != ".", len(root)), default=".")
        return list(by_root[outermost].values())

    return deciding


def _folders_of(listing: Iterable[str]) -> set[str]:
    folders = {"."}
    for key in listing:
        while not key.endswith("/") and (key := folder_of(key)) not in folders:
            folders.add(key)
    return folders


def declare_owners(claims: Claims, declarations: Declarations) -> None:
    """Call it when every folder is declared."""
    if not claims.of(Owns):
        return
    deciding = _deciding_rules(claims.of(Owns))
    for path in sorted(_folders_of(declarations.context.listing)):
        if deciding(path) and (path == "." or deciding(path) != deciding(folder_of(path))):
            declarations.folder(path, deciding(path)[-1].place)
    for folder, attributes in declarations.nodes("code.folder").items():
        owning = [rule for rule in deciding(attributes["code.folder.path"]) if rule.owners]
        purpose = declarations.purpose_of(folder)
        for rule in owning:
            for owner in rule.owners:
                team = declarations.node("team", {"team.name": owner}, rule.place)
                declarations.edge(folder, "owned_by", team, rule.place, purpose=purpose)
        if owning and all(rule.root == "." and _CATCH_ALL.fullmatch(rule.pattern) for rule in owning):
            declarations.describe(folder, {"code.folder.default_owner": True})
