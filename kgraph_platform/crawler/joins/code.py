"""The folders of workloads that no manifest ties to one."""

from collections import defaultdict
from pathlib import PurePosixPath

from kgraph_platform.crawler.formats import folder_of
from kgraph_platform.crawler.joins import Crawled, Join, Stage
from kgraph_platform.crawler.link.builders import builders_by_folder, project_folders
from kgraph_platform.model.elements import type_of
from kgraph_platform.model.provenance import Place


def _locate_units(crawled: Crawled) -> None:
    """Without a build context, a unit is built from the one project that has its image's name or its own."""
    graph, by_name = crawled.graph, defaultdict[str, dict[str, str]](dict)
    for folder, key in project_folders(crawled.claims).items():
        folder = folder_of(folder) if PurePosixPath(folder).name in ("src", "docker") else folder
        whole = crawled.remote or crawled.source.location.partition("#")[0]
        by_name[PurePosixPath(whole if folder == "." else folder).name.lower()][folder] = key
    built, taken = dict(graph.edges("built_from")), builders_by_folder(graph)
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


JOINS = [Join(_locate_units, Stage.LOCATE)]
