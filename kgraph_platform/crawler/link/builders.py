"""Which workloads and services are built from the folder that a file lies in."""

from collections import defaultdict
from collections.abc import Container
from functools import cache

from kgraph_platform.crawler.claims import Claims, Project
from kgraph_platform.crawler.formats import archives, folder_of, upwards
from kgraph_platform.crawler.link.declarations import Declarations
from kgraph_platform.model.elements import type_of
from kgraph_platform.model.provenance import Purpose

Builder = tuple[str, Purpose | None]
"""A workload or a catalog's service, with the purpose of the variants that build it there."""


def project_folders(claims: Claims) -> dict[str, str]:
    """Each with the first file that makes it a project. A Dockerfile comes before a package manifest."""
    keys = (project.place.file for project in reversed(claims.of(Project)))
    return {folder_of(key): key for key in keys if archives.SEPARATOR not in key}


def nearest_folder(folder: str, *among: Container[str]) -> str:
    """The folder itself or the nearest one above it that is among these, or else the root."""
    return next((above for above in upwards(folder) if any(above in known for known in among)), ".")


def builders_by_folder(declarations: Declarations) -> dict[str, list[Builder]]:
    folders, builders = declarations.nodes("code.folder"), defaultdict(list)
    for node, folder in declarations.edges("built_from"):
        purpose = declarations.purpose_of(node) or declarations.purpose_of((node, "built_from", folder))
        builders[folders[folder]["code.folder.path"]].append((node, purpose))
    return dict(builders)


class Builders:
    def __init__(self, declarations: Declarations) -> None:
        self.by_folder = builders_by_folder(declarations)
        self.at = cache(self._at)
        self._has_one_service = self._is_root_alone(dict(declarations.edges("deploys")))

    def _at(self, folder: str) -> list[Builder]:
        """Those of the nearest folder that has any. The root counts only where it is all that is built."""
        nearest = nearest_folder(folder, self.by_folder)
        return self.by_folder.get(nearest, []) if nearest != "." or self._has_one_service else []

    def _is_root_alone(self, deployed: dict[str, str]) -> bool:
        built = [(folder, *builder) for folder, builders in self.by_folder.items() for builder in builders]
        # A test harness that is built beside a service does not take the service's code from it.
        counted = [(folder, node) for folder, node, purpose in built if not purpose]
        counted = counted or [(folder, node) for folder, node, _ in built]
        # One service may be there once as each type of node, such as in Compose and in a catalog.
        services = {(type_of(node), deployed.get(node, node)) for _, node in counted}
        return all(folder == "." for folder, _ in counted) and len(services) == len(dict(services))
