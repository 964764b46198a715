"""The folders of a source that hold a project, a Dockerfile or a program, and what each is called."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from functools import cache, cached_property

from kgraph_platform.crawler.claims import Claims, EntryPoint, Project, Setting, Stages
from kgraph_platform.crawler.formats import archives, folder_of, upwards
from kgraph_platform.crawler.formats.common.names import squashed
from kgraph_platform.crawler.formats.common.references import interpolate
from kgraph_platform.crawler.formats.common.withheld import Disclosures
from kgraph_platform.crawler.formats.common.word_sets import word_set
from kgraph_platform.crawler.link.variants import is_about_deploying, is_beside_the_code, purpose_of_path
from kgraph_platform.model.provenance import Place
from kgraph_platform.regexes import regex

# Within a project, these hold what its image is built with or from.
_PACKAGING = word_set("""
    bin build container deploy deployment dist docker dockerfiles image jib libs main obj out package publish
    release resources src target
""")
_PORT_KEY = "server.port"
_APPLICATION_KEYS = {
    _PORT_KEY,
    "spring.application.name",
    "quarkus.application.name",
    "micronaut.application.name",
}
# These have a folder for each program.
_LISTS = {"cmd", "services", "apps"}
_MAX_NAMESAKES = 16
_MAIN_FILE = regex(r"(\.go|/(main|__main__|app|index|server|worker|run)\.\w+)$")
_OWN_CONFIG = regex(r"(.*/)?(resources(/config)?)/(application|bootstrap)\.(ya?ml|properties)")


def is_within(path: str, folder: str) -> bool:
    """Whether it is the folder or lies in it."""
    return folder in (".", path) or path.startswith(f"{folder}/")


def parts_below(path: str, folder: str) -> list[str]:
    return [] if path == folder else path.removeprefix(f"{folder}/").split("/")


def is_packaging(name: str) -> bool:
    return name.lower().lstrip("._") in _PACKAGING


class Projects:
    def __init__(self, claims: Claims, disclosures: Disclosures, root_name: str) -> None:
        self.root_name = root_name
        self._claims = claims
        self._disclosures = disclosures
        self.serves, self.programs_in = cache(self._serves), cache(self._programs_in)
        self.dockerfiles = {stages.place.file: stages for stages in claims.of(Stages)}
        self.dockerfiles_in: dict[str, list[str]] = defaultdict(list)
        self.exposing = {project.place.file: project.ports for project in claims.of(Project) if project.ports}
        """The Dockerfiles that name ports, with those."""
        self.packages: dict[str, list[Project]] = {}
        """By folder, those that a package manifest makes."""
        for project in claims.of(Project):
            if archives.SEPARATOR in (file := project.place.file):
                continue
            if file in self.dockerfiles:
                self.dockerfiles_in[folder_of(file)].append(file)
            else:
                self.packages.setdefault(folder_of(file), []).append(project)
        self.entry_points: dict[str, list[EntryPoint]] = defaultdict(list)
        """By the folder of their package."""
        self.mains: dict[str, Place] = {}
        """The folders within a package, or outside any, that lead to an entry point."""
        for entry in claims.of(EntryPoint):
            package = self.package_of(folder := folder_of(entry.place.file))
            self.entry_points[package or "."].append(entry)
            is_script = not (entry.serves or _MAIN_FILE.search(entry.place.file))
            # Java's packages are no places of their own.
            for above in () if is_script or "/src/main/" in f"/{entry.place.file}" else upwards(folder):
                if above in (package, "."):
                    break
                if not is_packaging(name := above.rpartition("/")[2]) and name not in _LISTS:
                    self.mains.setdefault(above, entry.place)

    def package_of(self, folder: str) -> str | None:
        """The nearest one at or above the folder."""
        return next((above for above in upwards(folder) if above in self.packages), None)

    def source_of(self, folder: str) -> str:
        """`orders` for `orders/target` or `orders/src/main/docker`."""
        for above in upwards(folder):
            if above in self.packages:
                return above
            if not is_packaging(above.rpartition("/")[2]):
                return folder if above == "." else above
        return folder

    def own_dockerfile(self, folder: str) -> str:
        """The one that a build of the folder would use, or empty."""
        places = (folder, f"{folder}/docker", f"{folder}/src/main/docker", f"{folder}/src")
        files = next(
            filter(None, (self.dockerfiles_in.get(place.removeprefix("./")) for place in places)), []
        )
        return min(files, key=lambda file: ("prod" not in file and "." in file[-11:], len(file)), default="")

    def place_of(self, folder: str) -> Place:
        """What makes it a project."""
        if dockerfiles := self.dockerfiles_in.get(folder):
            return Place(dockerfiles[0])
        return self.packages[folder][0].place if folder in self.packages else self.mains[folder]

    def name_of(self, folder: str) -> str:
        """The folder's own name, unless that only says what it holds."""
        named = (above.rpartition("/")[2] for above in upwards(folder) if above != ".")
        return next((name for name in named if name not in ("src", "docker")), self.root_name)

    def stated_names(self, folder: str) -> Iterator[tuple[str, Place]]:
        """What its framework's settings call it, and then what its package manifests do."""
        if application := self.application_names.get(folder):
            yield application
        for project in self.packages.get(folder, ()):
            if name := re.sub(r"/v\d+$", "", project.name).rpartition("/")[2]:
                yield name, project.place

    def names_of(self, folder: str) -> set[str]:
        """All of them, squashed."""
        return {squashed(self.name_of(folder)), *(squashed(name) for name, _ in self.stated_names(folder))}

    @cached_property
    def _own_settings(self) -> list[tuple[str, Setting]]:
        """Those that name a JVM application or its port, each with its package."""
        wanted = (setting for setting in self._claims.of(Setting) if setting.key in _APPLICATION_KEYS)
        files = ((setting.place.file, setting) for setting in wanted if not setting.profile)
        return [
            (package, setting)
            for file, setting in files
            if _OWN_CONFIG.fullmatch(file)
            and "src/test/" not in file
            and (package := self.package_of(folder_of(file)))
        ]

    @cached_property
    def application_names(self) -> dict[str, tuple[str, Place]]:
        names: dict[str, tuple[str, Place]] = {}
        for package, setting in self._own_settings:
            if setting.key != _PORT_KEY and re.fullmatch(
                r"[\w.-]+", name := self._disclosures.plain(interpolate(setting.value, {}))
            ):
                names.setdefault(package, (name, setting.place))
        return names

    @cached_property
    def _stated_ports(self) -> dict[str, str]:
        return {
            package: interpolate(setting.value, {})
            for package, setting in self._own_settings
            if setting.key == _PORT_KEY
        }

    def ports_of(self, package: str) -> set[int]:
        """Those that its settings or its Dockerfile name."""
        ports = [self._stated_ports.get(package, ""), *self.exposing.get(self.own_dockerfile(package), ())]
        return {int(number) for port in ports if (number := port.partition("/")[0][:5]).isdecimal()}

    def libraries_of(self, folder: str) -> list[str]:
        """The other projects of the source that it requires or inherits from, however indirectly."""
        found, seen = [folder], {folder}
        for known in found:
            for library in (
                library for project in self.packages.get(known, ()) for library in project.libraries
            ):
                if library not in seen:
                    seen.add(library)
                    found.append(library)
        return found[1:]

    def has_role(self, folder: str, role: str) -> bool:
        return any(project.role == role for project in self.packages.get(folder, ()))

    def has_code(self, folder: str) -> bool:
        return folder in self.packages or folder in self.mains

    def is_written_in(self, folder: str, *manifests: str) -> bool:
        return any(project.place.file.endswith(manifests) for project in self.packages.get(folder, ()))

    def _own_entry_points(self, package: str) -> list[EntryPoint]:
        """A library's examples and tools may be servers too."""
        entries = self.entry_points.get(package, [])
        return [
            entry
            for entry in entries
            if not is_beside_the_code(parts_below(folder_of(entry.place.file), package))
        ]

    def _serves(self, package: str) -> bool:
        """Whether the package is evidently a server or a worker."""
        entries = self._own_entry_points(package)
        is_server = self.has_role(package, "server") or any(entry.serves for entry in entries)
        is_application = bool(entries) and self.has_role(package, "application")
        return (is_server or is_application) and not self.has_role(package, "no service")

    def _programs_in(self, package: str) -> list[str]:
        """The folders of its servers, where it may hold several, as `cmd/orders` and `cmd/billing` are."""
        serving, commands, found = set[str](), set[str](), set[str]()
        for entry in self._own_entry_points(package):
            folder = folder_of(entry.place.file)
            parts = parts_below(folder, package)
            serving.update(parts if entry.serves else ())
            listed = (above for above in upwards(folder) if above in self.mains and _is_listed(above))
            if (program := min(listed, key=len, default="")) and "cmd" in parts[:-1]:
                commands.add(program)
            elif program and entry.serves:
                found.add(program)
            elif entry.serves and entry.place.file.endswith("/main.go"):
                found.add(folder.removesuffix("/cmd"))
        # A command often leaves the listening to a package of its name.
        servers = {command for command in commands if command.rpartition("/")[2] in serving}
        return sorted(servers or found)

    @cached_property
    def _servers_by_library(self) -> dict[str, list[str]]:
        servers = defaultdict(list)
        for package in filter(self.serves, self.packages):
            for library in self.libraries_of(package):
                servers[library].append(package)
        return servers

    def runnable(self, folder: str) -> str:
        """A library may bear the name of the one server beside it, as `Orders` does beside `Orders.Api`."""
        is_library = not (self.serves(folder) or self.entry_points.get(folder) or self.own_dockerfile(folder))
        servers = self._servers_by_library.get(folder, []) if is_library else []
        beside = [server for server in servers if folder_of(server) == folder_of(folder)]
        return beside[0] if len(beside) == 1 else folder

    def without_libraries(self, folders: set[str]) -> set[str]:
        return folders - {library for folder in folders for library in self.libraries_of(folder)}

    def likeliest(self, folders: Collection[str]) -> str | None:
        """The one of several namesakes that is a service's code, if there is just one."""
        signs: tuple[Callable[[str], bool], ...] = (
            lambda path: not purpose_of_path(path) and not self.has_role(path, "no service"),
            lambda path: path in self.packages or not any(map(is_about_deploying, path.split("/"))),
            lambda path: path in self.packages or folder_of(path).endswith("cmd"),
            lambda path: self.serves(path) or bool(self.own_dockerfile(path)),
            lambda path: bool(self.own_dockerfile(path)),
            lambda path: not any(above in folders for above in upwards(folder_of(path)) if above != path),
        )
        left = list(folders) if len(folders) <= _MAX_NAMESAKES else []
        for sign in signs:
            left = (len(left) > 1 and list(filter(sign, left))) or left
        return left[0] if len(left) == 1 else None

    def may_stand_for(self, inner: str, outer: str) -> bool:
        """An application's `web` folder, which holds its pages, is not the service `web`."""
        is_part = inner in self.packages and not self.serves(inner)
        return not (is_part and (outer in self.mains or (outer in self.packages and self.serves(outer))))


def _is_listed(folder: str) -> bool:
    return folder_of(folder).rpartition("/")[2] in _LISTS
