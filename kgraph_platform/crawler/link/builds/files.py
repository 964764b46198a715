"""Which workloads a file belongs to."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import cache, cached_property

from kgraph_platform.crawler.claims import BuiltHere, Claims, Uses, WorkloadKey
from kgraph_platform.crawler.formats import folder_of, upwards
from kgraph_platform.crawler.formats.config.kinds import is_named_as_config
from kgraph_platform.crawler.link.builds.folders import Imaged, module_of
from kgraph_platform.crawler.link.builds.projects import Projects, is_within, parts_below
from kgraph_platform.crawler.link.builds.recipes import BUILT, SOURCE_ENDINGS, BuildFolder
from kgraph_platform.crawler.link.images import is_infrastructure
from kgraph_platform.crawler.link.variants import is_beside_the_code


class Files:
    def __init__(
        self,
        claims: Claims,
        workloads: Iterable[Imaged],
        built: Mapping[WorkloadKey, BuildFolder],
        projects: Projects,
    ) -> None:
        self._claims = claims
        self._projects = projects
        self._folders = built
        self._built: dict[str, list[WorkloadKey]] = defaultdict(list)
        self._by_dockerfile: dict[str, list[WorkloadKey]] = defaultdict(list)
        self._given: dict[str, list[WorkloadKey]] = defaultdict(list)
        self._mounts: dict[WorkloadKey, list[str]] = {}
        self._stock: set[WorkloadKey] = set()
        self._modules: dict[WorkloadKey, str] = {}
        self._handlers: dict[WorkloadKey, tuple[str, ...]] = {}
        with_code = {folder.path for folder in built.values() if not folder.is_infrastructure}
        for workload, image in workloads:
            key, folder = workload.key, built.get(workload.key)
            if folder.is_infrastructure if folder else is_infrastructure(image):
                self._stock.add(key)
            if folder:
                self._add_build(key, folder, with_code)
            self._mounts[key] = workload.mounts
            if workload.handlers:
                self._handlers[key] = tuple(f"/{module}" for module in workload.handlers)
            # The tree that holds its own folder is there for building, and holds the other services too.
            above = set() if not folder or folder.is_infrastructure else set(upwards(folder_of(folder.path)))
            for path in (path for path in workload.mounts if path not in above):
                self._give(path, key)
        self._servers = set(filter(projects.serves, projects.packages))
        self._servers_below = Counter(
            above for path in self._servers - {"."} for above in upwards(folder_of(path))
        )
        self._owners = cache(self._owners_of)

    def _add_build(self, key: WorkloadKey, folder: BuildFolder, with_code: set[str]) -> None:
        self._by_dockerfile[folder.dockerfile].append(key)
        if not (folder.is_infrastructure and folder.path in with_code):
            self._built[folder.path].append(key)
        if module := module_of(folder, self._projects):
            self._modules[key] = module
            self._built[module].append(key)
        for path in folder.copies:
            is_file = "." in path.rpartition("/")[2][1:]
            is_foreign = self._projects.package_of(path) not in (None, ".", folder.path)
            if folder.is_infrastructure or (is_file and not is_foreign):
                self._give(path, key)

    def _give(self, path: str, key: WorkloadKey) -> None:
        """A whole source tree is for building or serving, and not for configuring."""
        source = self._projects.source_of(path)
        if path != "." and (source not in self._projects.packages or path.endswith("resources")):
            self._given[path].append(key)

    def built_into(self, file: str) -> list[WorkloadKey]:
        """The workloads whose own code or configuration it is."""
        if file in self._by_dockerfile:
            return self._by_dockerfile[file]
        owners = self._owners(folder_of(file))
        if file in self._projects.dockerfiles:
            return [
                key for key in owners if not self._folders[key].dockerfile and self._is_at_home(file, key)
            ]
        if functions := self.functions_around(file):
            module = f"/{file.rpartition('.')[0]}"
            return [key for key in owners if key not in functions or module.endswith(functions[key])]
        owners = [key for key in owners if self._may_have(key, file)]
        # A proxy's or a database's file may lie among an application's.
        given = self.mounted_by(file) if owners else []
        if given and self._stock.issuperset(given):
            return [key for key in owners if key in self._stock]
        if len({self._folders[key].dockerfile for key in owners}) > 1:
            # Images of one folder may each take other files from it.
            taking = [
                key for key in owners if any(is_within(file, path) for path in self._folders[key].copies)
            ]
            return [key for key in owners if key in taking or not taking or self._takes_a_build(key)]
        return owners

    def functions_around(self, file: str) -> dict[WorkloadKey, tuple[str, ...]]:
        """Functions that start in different files of one folder each run their own, and what it imports."""
        owners = self._owners(folder_of(file)) if self._handlers and file.endswith(SOURCE_ENDINGS) else ()
        functions = {key: self._handlers[key] for key in owners if key in self._handlers}
        return functions if len({modules[0] for modules in functions.values()}) > 1 else {}

    def _may_have(self, key: WorkloadKey, file: str) -> bool:
        """A build's context may hold much that never reaches the container."""
        folder = self._folders[key]
        if not folder.holds_only_copies or folder.copies_file(file):
            return True
        if any(is_within(file, path) for path in self._mounts[key]):
            return True
        # What lies beside its code, such as `.env.example`, shows what it is given when it starts.
        beside = (folder_of(path) for path in folder.copies if path not in self._projects.packages)
        return folder_of(file) == folder.path and folder.path in beside and not file.endswith(SOURCE_ENDINGS)

    def _takes_a_build(self, key: WorkloadKey) -> bool:
        """Whether its image may hold what is made of any file, or we cannot tell what it holds."""
        copies = self._folders[key].copies
        return not copies or any("*" in path or BUILT.search(path) for path in copies)

    def _is_at_home(self, dockerfile: str, key: WorkloadKey) -> bool:
        return self._projects.own_dockerfile(self._folders[key].path) == dockerfile

    def _owners_of(self, folder: str) -> list[WorkloadKey]:
        nearest = next((above for above in upwards(folder) if above in self._built), None)
        if nearest is None or is_beside_the_code(parts := parts_below(folder, nearest)):
            return []
        owners = self._built[nearest]
        if nearest == "." and self._is_another_service(folder):
            return []
        if len({key.name for key in owners}) > 1 and self._is_one_of_several_servers(folder, nearest):
            return []
        # In a module of several programs, `internal/orders` is that of `cmd/orders`.
        named = [key for key in owners if key in self._modules and self._folder_name(key) in parts[:3]]
        if not named and parts[:1] == ["cmd"] and len(parts) > 1:
            return [key for key in owners if key not in self._modules]
        return named or owners

    def _folder_name(self, key: WorkloadKey) -> str:
        return self._folders[key].path.rpartition("/")[2]

    def _is_another_service(self, folder: str) -> bool:
        """Whether it lies in a project with a Dockerfile of its own, which nothing deploys."""
        projects = self._projects
        inner = (above for above in upwards(folder) if above != "." and projects.dockerfiles_in.get(above))
        return any(
            self._by_dockerfile.keys().isdisjoint(projects.dockerfiles_in[above])
            and (above in projects.packages or projects.source_of(above) != ".")
            for above in inner
        )

    def _is_one_of_several_servers(self, folder: str, built: str) -> bool:
        """Of several services built from a folder of several servers, any may run any."""
        package = self._projects.package_of(folder)
        return package != built and package in self._servers and self._servers_below[built] > 1

    def mounted_by(self, file: str) -> list[WorkloadKey]:
        """The workloads that are given it, alone or with its folder, by a mount or by their Dockerfile."""
        keys = [key for path in upwards(folder_of(file)) for key in self._given.get(path, ())]
        keys = self._given.get(file, []) + keys
        # A web server hands such files out, and does not run them.
        is_served = file.endswith(SOURCE_ENDINGS) and not is_named_as_config(file)
        return [key for key in dict.fromkeys(keys) if not (is_served and key in self._stock)]

    def libraries_of(self, key: WorkloadKey) -> list[str]:
        """The folders of the source's other projects that its own requires or inherits from."""
        folder = self._folders.get(key)
        return self._projects.libraries_of(self._modules.get(key, folder.path)) if folder else []

    def requirements_of(self, key: WorkloadKey) -> list[Uses]:
        """The packages that its projects require, with those that it has through `libraries_of`."""
        by_workload, by_folder = self._requirements
        inherited = (use for library in self.libraries_of(key) for use in by_folder.get(library, ()))
        return [*by_workload.get(key, ()), *inherited]

    @cached_property
    def _requirements(self) -> tuple[dict[WorkloadKey, list[Uses]], dict[str, list[Uses]]]:
        by_workload, by_folder = defaultdict(list), defaultdict(list)
        for use in self._claims.of(Uses):
            if use.relationship == "requires" and isinstance(use.subject, BuiltHere):
                file, folder = use.place.file, use.subject.folder
                if file not in self._projects.dockerfiles:
                    by_folder[folder or folder_of(file)].append(use)
                for key in self._owners(folder) if folder else self.built_into(file):
                    by_workload[key].append(use)
        return by_workload, by_folder
