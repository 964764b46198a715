"""Which folder holds the code that a Dockerfile makes an image of."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from typing import NamedTuple

from kgraph_platform.crawler.claims import MAX_LISTED, Recipe, Stage
from kgraph_platform.crawler.formats import folder_of, key_from, upwards
from kgraph_platform.crawler.formats.common.names import name_digest
from kgraph_platform.crawler.formats.common.word_sets import word_set
from kgraph_platform.crawler.link.builds.projects import Projects, is_packaging, is_within, parts_below
from kgraph_platform.crawler.link.images import is_infrastructure, is_runtime, is_stock
from kgraph_platform.crawler.link.variants import is_about_deploying
from kgraph_platform.model.provenance import Place
from kgraph_platform.regexes import regex

SOURCE_ENDINGS = tuple(f".{ending}" for ending in word_set("js mjs jsx ts tsx php py rb go java kt cs rs"))
BUILT = regex(r"(^|/)(target|build|dist|bin|out|publish)(/|$)|\.[jw]ar$|\$")
"""A path that a build makes, or that a variable chooses."""
_WILDCARD = regex(r"[*?]")
_UNKNOWN_STAGE = Stage([], [], [])


class BuildFolder(NamedTuple):
    path: str
    place: Place
    is_stated: bool
    """A manifest says that the image is built there. Otherwise only a name suggests it."""
    dockerfile: str = ""
    copies: tuple[str, ...] = ()
    """The files and folders that the Dockerfile puts into the image."""
    is_infrastructure: bool = False
    """The image is a stock server with some files added."""
    holds_only_copies: bool = False
    """The image gets its code by `copies`, and nothing that is built beforehand from other files."""

    def copies_file(self, file: str) -> bool:
        return any(
            any(fnmatchcase(above, path) for above in upwards(file))
            if _WILDCARD.search(path)
            else is_within(file, path)
            for path in self.copies
        )


def _folders_above(keys: Iterable[str]) -> set[str]:
    return {above for folder in set(map(folder_of, keys)) for above in upwards(folder)}


class Recipes:
    def __init__(self, projects: Projects, listing: Collection[str]) -> None:
        self._projects = projects
        self._listing = listing
        # By the digest of a name, and by each folder above.
        self._named: dict[tuple[str, str], list[str]] = defaultdict(list)
        for folder in {*projects.packages, *projects.mains} - {"."}:
            names = {name_digest(name) for name in projects.names_of(folder) if not is_packaging(name)}
            for above in () if projects.has_role(folder, "no service") else upwards(folder_of(folder)):
                for name in names:
                    self._named[name, above].append(folder)

    @cached_property
    def _paths(self) -> set[str]:
        return {*self._listing, *_folders_above(self._listing)}

    @cached_property
    def _with_code(self) -> set[str]:
        return _folders_above(key for key in self._listing if key.endswith(SOURCE_ENDINGS))

    def _are_all_it_holds(self, copies: Sequence[str]) -> bool:
        """An image without code gets it in some other way, and a path that the source lacks is a build's."""
        fixed = (
            folder_of(_WILDCARD.split(path)[0] + "*") if _WILDCARD.search(path) else path for path in copies
        )
        return (
            len(copies) < MAX_LISTED
            and not any(map(BUILT.search, copies))
            and self._paths.issuperset(fixed)
            and any(
                path.endswith(SOURCE_ENDINGS) or path.removesuffix("/*") in self._with_code for path in copies
            )
        )

    def folder(self, context: str, recipe: Recipe, place: Place) -> BuildFolder:
        projects = self._projects
        dockerfile = self._dockerfile(context, recipe.dockerfile)
        stages = projects.dockerfiles[dockerfile].by_name if dockerfile in projects.dockerfiles else {}
        stage = stages.get(recipe.target) or stages.get("", _UNKNOWN_STAGE)
        copies = tuple(filter(None, (key_from(context, path) for path in stage.copies)))
        is_server = bool(stage.bases) and all(map(is_infrastructure, stage.bases))
        home = folder_of(dockerfile) if dockerfile and is_within(dockerfile, context) else context
        if is_server:
            # A proxy's folder, `docker/` in an application's, is not the application.
            path = home if projects.source_of(home) == "." else projects.source_of(home)
        else:
            words = [recipe.target, *re.split(r"\.|[_-]?Dockerfile[_-]?", posixpath.basename(dockerfile))]
            stated = [recipe.arguments, [name_digest(word) for word in words if word]]
            path = self._code(projects.source_of(context), home, copies, stated, stage.programs)
        # A context may be only a guess, and a base image of the team's own may hold the rest of the code.
        is_selective = "." not in stage.copies and any(
            is_stock(base) or is_runtime(base) for base in stage.bases
        )
        holds_only_copies = is_selective and self._are_all_it_holds(copies)
        return BuildFolder(path, place, True, dockerfile, copies, is_server, holds_only_copies)

    def _dockerfile(self, context: str, named: str) -> str:
        projects, usual = self._projects, posixpath.normpath(f"{context}/Dockerfile")
        if not named:
            return (
                usual
                if usual in projects.dockerfiles
                else projects.own_dockerfile(projects.source_of(context))
            )
        # One that is absent from a service's own folder has been renamed, or is made from the one there.
        beside = projects.dockerfiles_in.get(folder_of(named), [])
        is_replaced = named not in self._listing and folder_of(named) != context and len(beside) == 1
        return beside[0] if is_replaced else named

    def _code(
        self,
        source: str,
        home: str,
        copies: Collection[str],
        stated: list[Sequence[str]],
        programs: list[str],
    ) -> str:
        """`source` is the context's project, and `home` the Dockerfile's folder."""
        projects = self._projects
        beside = projects.source_of(home) if is_within(projects.source_of(home), source) else source
        parts = [part for part in parts_below(beside, source) if part != "src"]
        is_kept_apart = any(is_packaging(part) or is_about_deploying(part) for part in parts)
        if beside != source:
            is_mostly_copied = beside in copies or 2 * sum(is_within(path, beside) for path in copies) > len(
                copies
            )
            is_program = not is_kept_apart and (is_mostly_copied or beside in projects.mains)
            if is_program or beside in projects.packages:
                return beside
            stated = [*stated, [name_digest(projects.name_of(beside))]]
        # An application may build a project of its own on the way, such as its pages.
        for digests in (*stated, () if self._is_application(source) else programs):
            named = {folder for digest in digests for folder in self._named.get((digest, source), ())}
            if (only := projects.likeliest(named)) and projects.may_stand_for(only, source):
                return projects.runnable(only)
        packages = (projects.package_of(path) for path in copies)
        copied = {package if package and is_within(package, source) else source for package in packages}
        if len(copied := projects.without_libraries(copied)) == 1 and copied <= projects.packages.keys():
            return copied.pop()
        folders = {path for path in copies if path in self._paths and path not in self._listing}
        if len(folders) == 1 and not projects.has_code(source) and (home != source or source == "."):
            only = projects.source_of(folders.pop())
            return source if is_packaging(only.rpartition("/")[2]) else only
        has_own_files = all(is_within(path, beside) for path in copies)
        return source if is_kept_apart and not has_own_files else beside

    def _is_application(self, folder: str) -> bool:
        """A module of several commands is not one application."""
        projects = self._projects
        return (
            folder in projects.packages and projects.serves(folder) and len(projects.programs_in(folder)) < 2
        )

    def guessed(self, dockerfile: str) -> BuildFolder:
        """For a Dockerfile whose context is not stated: it is the nearest folder that has what it copies."""
        home, copies = folder_of(dockerfile), self._projects.dockerfiles[dockerfile].by_name[""].copies
        starts = {path.partition("/")[0] for path in copies} - {"."}

        def count(folder: str) -> int:
            return sum(key_from(folder, start) in self._paths for start in starts)

        context = max(upwards(home), key=count)
        if not count(context) and any(map(is_about_deploying, home.split("/"))):
            stage = self._projects.dockerfiles[dockerfile].by_name[""]
            context = "." if stage.programs or "." in copies else context
        return self.folder(context, Recipe(dockerfile), Place(dockerfile))._replace(is_stated=False)
