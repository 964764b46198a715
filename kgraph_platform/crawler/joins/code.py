"""Source code, package manifests and Dockerfiles, tied to what is built from their folders."""

from collections import defaultdict
from functools import cache
from pathlib import PurePosixPath

from kgraph_platform.crawler.formats import archives, dockerfile, folder_of, package_manifests
from kgraph_platform.crawler.formats import code as source_code
from kgraph_platform.crawler.formats.code import Code
from kgraph_platform.crawler.formats.package_manifests import Package
from kgraph_platform.crawler.joins import Crawled, Join, Stage
from kgraph_platform.crawler.joins.contracts import builders_by_folder, builders_of
from kgraph_platform.model.elements import type_of
from kgraph_platform.model.provenance import Place


def _project_files(crawled: Crawled) -> dict[str, list[Package]]:
    files = {
        key: file.images for key, file in crawled.documents(dockerfile.MEDIA_TYPE, dockerfile.Dockerfile)
    }
    return files | dict(crawled.documents(package_manifests.MEDIA_TYPE, list[Package]))


def _project_folders(files: dict[str, list[Package]]) -> dict[str, str]:
    """Each with the file that makes it one. A Dockerfile comes before a manifest."""
    return {folder_of(key): key for key in reversed(files) if archives.SEPARATOR not in key}


def _locate_units(crawled: Crawled) -> None:
    """Without a build context, a unit is built from the one project that has its image's name or its own."""
    graph, by_name = crawled.graph, defaultdict[str, dict[str, str]](dict)
    for folder, key in _project_folders(_project_files(crawled)).items():
        folder = folder_of(folder) if PurePosixPath(folder).name in ("src", "docker") else folder
        whole = crawled.remote or crawled.source.location.partition("#")[0]
        by_name[PurePosixPath(whole if folder == "." else folder).name.lower()][folder] = key
    built, taken = dict(graph.edges("built_from")), builders_by_folder(crawled)
    running = dict(graph.edges("runs"))
    for unit, attributes in (graph.nodes("compose.service") | graph.nodes("k8s.container.spec")).items():
        names = (
            attributes.get("container.image.name", "").rpartition("/")[2],
            attributes.get("workload.name", ""),
        )
        folders = next(filter(None, (by_name.get(name.lower()) for name in names)), {})
        # Compose says where it builds, so a service of its own without that only shares a name.
        is_namesake = type_of(unit) == "compose.service" and names[0].lower() not in by_name
        if len(folders) == 1 and not is_namesake and unit not in built and running.get(unit) not in built:
            ((folder, key),) = folders.items()
            if not any(f"{each}/".startswith(f"{folder}/") for each in taken):
                graph.edge(unit, "built_from", crawled.folder(folder, Place(key)), Place(key))


class _Attachment:
    def __init__(self, crawled: Crawled) -> None:
        self._crawled = crawled
        self._graph = crawled.graph
        self._files = _project_files(crawled)
        self._projects = _project_folders(self._files)
        self._builders = builders_by_folder(crawled)
        self._running = dict(self._graph.edges("runs"))
        self._services = self._graph.nodes("service")
        self._holders = cache(self._holders_in)

    def run(self) -> None:
        for key, packages in self._files.items():
            for package in packages:
                attributes = {
                    "code.package.ecosystem": package.ecosystem,
                    "code.package.name": package.name,
                    "code.package.version": package.version,
                }
                self._link("requires", "code.package", attributes, Place(key, package.line))
        ports = defaultdict(set)
        for key, file in self._crawled.documents(dockerfile.MEDIA_TYPE, dockerfile.Dockerfile):
            if file.ports:
                ports[self._crawled.folder(folder_of(key), Place(key))].update(file.ports)
        for folder, exposed in ports.items():
            self._graph.describe(folder, {"code.folder.exposed_ports": sorted(exposed)})
        for key, code in self._crawled.documents(source_code.MEDIA_TYPE, Code):
            self._declare_code(key, code)

    def _project_of(self, folder: str) -> str:
        above = map(str, (PurePosixPath(folder), *PurePosixPath(folder).parents))
        return next((each for each in above if each in self._projects or each in self._builders), ".")

    def _holders_in(self, folder: str) -> tuple[list[str], str]:
        """The services built from it, or units that state none; and the folder of its project."""
        builders = builders_of(f"{folder}/file", self._builders)
        return list(dict.fromkeys(self._running.get(each, each) for each in builders)), self._project_of(
            folder
        )

    def _holders_at(self, place: Place) -> list[str]:
        holders, project = self._holders(folder_of(place.file))
        return holders or [self._crawled.folder(project, Place(self._projects.get(project, place.file)))]

    def _link(self, relationship: str, entity: str, attributes: dict[str, str], place: Place) -> None:
        node = self._graph.node(entity, attributes, place)
        for holder in self._holders_at(place):
            self._graph.edge(holder, relationship, node, place)

    def _declare_code(self, key: str, code: Code) -> None:
        for name, line in code.imports.items():
            module = {"code.language": code.language, "code.module.name": name}
            self._link("imports", "code.module", module, Place(key, line))
        for name, line in code.topics.items():
            topic = {"messaging.system": code.system, "messaging.destination.name": name}
            self._link("mentions_topic", "topic", topic, Place(key, line))
        for method, path, line in code.routes:
            place, route = Place(key, line), {"http.request.method": method, "http.route": path}
            holders = self._holders_at(place)
            for holder in [each for each in holders if each in self._services] or holders:
                if service := self._services.get(holder):
                    names = {name: service.get(name) for name in ("service.namespace", "service.name")}
                    node = self._graph.node("endpoint", names | route, place)
                else:
                    project = self._holders(folder_of(key))[1]
                    where = {"code.repository": self._crawled.repository, "code.folder.path": project}
                    node = self._graph.node("code.route", where | route, place)
                self._graph.edge(holder, "exposes", node, place)


JOINS = [Join(_locate_units, Stage.LOCATE), Join(lambda crawled: _Attachment(crawled).run(), Stage.ATTACH)]
