"""What a project is called, and the libraries that it asks for. Lock files are not read."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from fnmatch import fnmatchcase

from msgspec.structs import replace

from kgraph_platform.crawler.claims import Builds, Claim, Project
from kgraph_platform.crawler.formats import Document, Format, NothingToRead, folder_of, is_vendored, upwards
from kgraph_platform.crawler.formats.common.names import module_name, squashed
from kgraph_platform.crawler.formats.facts import Facts
from kgraph_platform.crawler.formats.package_manifests import dotnet, gradle, languages, maven
from kgraph_platform.crawler.formats.package_manifests.manifest import Manifest, Package, requirements_of
from kgraph_platform.model.provenance import Place
from kgraph_platform.regexes import regex

MEDIA_TYPE = "application/vnd.kgraph.package-manifest"

_NAME = regex(r"[\w@./ ~-]{1,200}")
_SERVER_FRAMEWORK = regex(
    r"spring-boot-starter-web|helidon.*(server|microprofile)|micronaut-http-server|ktor-server|vertx-web$"
    r"|dropwizard-core|javalin|^(actix-web|axum|rocket|tonic)$|/(gin-gonic/gin|labstack/echo|gofiber/fiber|go-chi/chi)"
)
_READERS: dict[str, Callable[[str], Manifest]] = {
    "requirements*.txt": languages.requirements,
    "requirements*.in": languages.requirements,
    "pyproject.toml": languages.python_project,
    "pipfile": languages.python_project,
    "package.json": languages.npm,
    "go.mod": languages.go,
    "gemfile": languages.gemfile,
    "composer.json": languages.composer,
    "cargo.toml": languages.cargo,
    "pom.xml": maven.pom,
    "pom.properties": maven.built_jar,
    "build.gradle": gradle.build_script,
    "build.gradle.kts": gradle.build_script,
    "settings.gradle": gradle.settings_script,
    "settings.gradle.kts": gradle.settings_script,
    "libs.versions.toml": gradle.version_catalog,
    "*.csproj": dotnet.project_file,
    "*.fsproj": dotnet.project_file,
}


def _parse(document: Document) -> Manifest:
    if is_vendored(document.key):
        raise NothingToRead("another project's file")
    name, text, lines = document.key.rpartition("/")[2], document.text(), dict[str, int]()
    read = next(read for pattern, read in _READERS.items() if fnmatchcase(name.lower(), pattern))
    manifest = read(text)
    if read is dotnet.project_file:
        manifest.name = module_name(name)
    manifest.name = manifest.name if _NAME.fullmatch(manifest.name) else ""
    if not manifest.role and any(_SERVER_FRAMEWORK.search(package.name) for package in manifest.packages):
        manifest.role = "application"
    for number, line in enumerate(text.split("\n"), 1):
        for word in () if line.lstrip().startswith(("#", "//")) else re.findall(r"[\w@./-]+", line):
            lines.setdefault(word.removeprefix("libs."), number)
    for package in manifest.packages:
        package.line = lines.get(package.name.rpartition(":")[2])
        if package.ecosystem == "pypi":
            package.name = re.sub(r"[-_.]+", "-", package.name).lower()
    return manifest


class _Modules:
    """The projects of one source, which refer to each other by name."""

    def __init__(self, manifests: Mapping[str, Manifest]) -> None:
        # By the kind of file, the name, and each folder that they lie in.
        self._named: dict[tuple[str, str, str], dict[str, None]] = defaultdict(dict)
        self.gradle_below: dict[str, list[str]] = defaultdict(list)
        for key, manifest in manifests.items():
            folder, is_gradle = folder_of(key), "build.gradle" in key.lower()
            name = folder.rpartition("/")[2] if is_gradle else manifest.name
            for above in upwards(folder):
                self._named[_kind(key), squashed(name), above][folder] = None
                if is_gradle and above != folder:
                    self.gradle_below[above].append(folder)

    def find(self, name: str, key: str) -> str | None:
        """The folder of the nearest project of that name, of the same kind as the file's."""
        kind, name = _kind(key), squashed(name)
        found = (self._named.get((kind, name, above)) for above in upwards(folder_of(key)))
        folders = next(filter(None, found), {})
        return next(iter(folders)) if name and len(folders) == 1 else None


def _kind(key: str) -> str:
    name = key.rpartition("/")[2].lower().removesuffix(".kts")
    return "dotnet" if name.endswith("proj") else name


def _with_catalog(key: str, manifest: Manifest, catalogs: Mapping[str, Manifest]) -> Iterator[Package]:
    catalog = next((catalogs[above].catalog for above in upwards(folder_of(key)) if above in catalogs), {})
    for package in manifest.packages:
        if package.ecosystem != gradle.ACCESSOR:
            yield package
            continue
        for listed in catalog.get(package.name, ()):
            yield replace(listed, line=package.line, module=package.module)


def _claims(facts: Facts) -> Iterator[Claim]:
    manifests = dict(facts.of(MEDIA_TYPE, Manifest))
    catalog_keys = [key for key in manifests if key.lower().endswith(".versions.toml")]
    catalogs = {folder_of(folder_of(key)): manifests.pop(key) for key in catalog_keys}
    modules = _Modules(manifests)
    for key, manifest in manifests.items():
        folder, required = folder_of(key), list(_with_catalog(key, manifest, catalogs))
        names = [*manifest.modules, *(package.name.rpartition(":")[2] for package in required)]
        found = dict.fromkeys(modules.find(name, key) for name in names)
        libraries = [library for library in found if library and library != folder]
        yield Project(Place(key), name=manifest.name, libraries=libraries, role=manifest.role)
        yield from (Builds(Place(key), image, folder) for image in manifest.images)
        for package in required:
            if package.module == gradle.ALL_MODULES:
                holders = modules.gradle_below.get(folder, [""])
            else:
                holders = [
                    package.module and (modules.find(package.module, key) or f"{folder}/{package.module}")
                ]
            for holder in holders:
                yield from requirements_of(key, [package], holder.removeprefix("./"))


FORMATS = [Format(MEDIA_TYPE, tuple(_READERS), _parse, priority=5, version=3, claims=_claims)]
