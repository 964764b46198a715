"""CODEOWNERS over folders."""

import re
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from itertools import takewhile

from kgraph_platform.crawler.formats import folder_of
from kgraph_platform.crawler.formats.codeowners import MEDIA_TYPE, Rule
from kgraph_platform.crawler.formats.common.patterns import compiled
from kgraph_platform.crawler.joins import Crawled, Join, Stage
from kgraph_platform.model.provenance import Place

# Only the first of these counts.
_LOCATIONS = (".github/codeowners", "codeowners", "docs/codeowners", ".gitlab/codeowners")
_CATCH_ALL = re.compile(r"[*/]+")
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


def _deciding_rules(rules: list[Rule]) -> Callable[[str], list[Rule]]:
    """Gives a function from a folder to the last rule of each section that matches it."""
    anchored = defaultdict(list)
    for rule in rules:
        anchored[_anchor(rule.pattern)].append((rule, _matcher(rule.pattern)))

    @cache
    def candidates(folder: str) -> list[tuple[Rule, Callable[[str], bool]]]:
        above = [] if folder == "." else candidates(folder_of(folder))
        return (
            sorted(above + anchored[folder], key=lambda each: each[0].line) if folder in anchored else above
        )

    @cache
    def deciding(folder: str) -> list[Rule]:
        path = f"{folder}/{_ANY_FILE}".removeprefix("./")
        return list({rule.section: rule for rule, matches in candidates(folder) if matches(path)}.values())

    return deciding


def _listed_folders(crawled: Crawled) -> set[str]:
    folders = {"."}
    for key in crawled.ledger.listing():
        while not key.endswith("/") and (key := folder_of(key)) not in folders:
            folders.add(key)
    return folders


def _declare_owners(crawled: Crawled) -> None:
    files = {key.lower(): (key, rules) for key, rules in crawled.documents(MEDIA_TYPE, list[Rule])}
    if not (found := next(filter(None, map(files.get, _LOCATIONS)), None)):
        return
    key, rules = found
    graph, deciding = crawled.graph, _deciding_rules(rules)
    for path in sorted(_listed_folders(crawled)):
        if deciding(path) and (path == "." or deciding(path) != deciding(folder_of(path))):
            crawled.folder(path, Place(key, deciding(path)[-1].line))
    for folder, attributes in graph.nodes("code.folder").items():
        owning = [rule for rule in deciding(attributes["code.folder.path"]) if rule.owners]
        for rule in owning:
            place = Place(key, rule.line)
            for owner in rule.owners:
                graph.edge(folder, "owned_by", graph.node("team", {"team.name": owner}, place), place)
        if owning and all(_CATCH_ALL.fullmatch(rule.pattern) for rule in owning):
            graph.describe(folder, {"code.folder.default_owner": True})


def _join(crawled: Crawled) -> None:
    if crawled.remote:
        place = Place(".git/config")
        repository = crawled.graph.node("vcs.repository", {"vcs.repository.url.full": crawled.remote}, place)
        crawled.graph.edge(repository, "contains", crawled.folder(".", place), place)
    _declare_owners(crawled)


JOINS = [Join(_join, Stage.FINISH)]
