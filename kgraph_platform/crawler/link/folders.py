"""Which folder a workload is built from, and which workloads a file belongs to."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from pathlib import PurePosixPath
from typing import NamedTuple

from kgraph_platform.crawler.claims import Workload
from kgraph_platform.crawler.formats import folder_of, upwards
from kgraph_platform.crawler.link.builders import nearest_folder
from kgraph_platform.crawler.link.images import is_stock, without_registry
from kgraph_platform.crawler.link.variants import home_of
from kgraph_platform.model.provenance import Place


class BuildFolder(NamedTuple):
    path: str
    place: Place
    is_stated: bool
    """A manifest says that the image is built there. Otherwise only a name suggests it."""


class Folders:
    def __init__(
        self, projects: Mapping[str, str], images: Iterable[tuple[Workload, str]], root: str
    ) -> None:
        """Takes each project's folder with its file, each workload with its image, and the root's name."""
        self._projects = projects
        # By name, and then by each folder that they lie in.
        self._named: dict[tuple[str, tuple[str, ...]], dict[str, Place]] = defaultdict(dict)
        for path, file in projects.items():
            folder = PurePosixPath(path)
            folder = folder.parent if folder.name in ("src", "docker") else folder
            for depth in range(len(folder.parts) + 1):
                named = self._named[(folder.name or root).lower(), folder.parts[:depth]]
                named.setdefault(str(folder), Place(file))
        self._by_image: dict[str, dict[str, Place]] = defaultdict(dict)
        built = set()
        for workload, image in images:
            if workload.build:
                built.add(workload.build[0])
                if image and not is_stock(image):
                    self._by_image[without_registry(image)].setdefault(*workload.build)
        self._above_built = {above for path in built for above in upwards(path)} - built

    def of(self, workload: Workload, image: str) -> BuildFolder | None:
        """Its own, that of its image's one build, or the one project with its image's name or its own."""
        if workload.build:
            return BuildFolder(*workload.build, is_stated=True)
        if len(builds := self._by_image.get(without_registry(image), {})) == 1:
            return BuildFolder(*next(iter(builds.items())), is_stated=True)
        names = [image.rpartition("/")[2]]
        if workload.may_be_built_elsewhere:
            names += [workload.name, workload.short_name]
        for name in names:
            home = home_of(workload.key.variant)
            if found := self._named.get((name.lower(), home)) or self._named.get((name.lower(), ())):
                path, place = next(iter(found.items()))
                return (
                    BuildFolder(path, place, False)
                    if len(found) == 1 and path not in self._above_built
                    else None
                )
        return None

    def nearest(self, file: str, built: Container[str]) -> str:
        """The nearest folder above a file that is built or is a project."""
        return nearest_folder(folder_of(file), built, self._projects)
