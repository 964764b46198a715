"""A config server's files, given to the services that fetch them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from kgraph_platform.crawler.claims import Setting
from kgraph_platform.crawler.formats import folder_of
from kgraph_platform.crawler.formats.common.withheld import Disclosures
from kgraph_platform.crawler.link.builds.files import Files
from kgraph_platform.crawler.link.settings.contents import Contents
from kgraph_platform.crawler.link.settings.layers import Delivery, Received, is_local_value
from kgraph_platform.crawler.link.settings.profiles import SPRING, ConfigName
from kgraph_platform.regexes import regex

_FILE = regex(r"(?:(?:.*/)?([^/]*)/)?([^/]+)\.(?:ya?ml|properties)")
_TO_ALL = "application"
# A program's own files lie directly in these.
_OWN_FILE = regex(r"(.*/)?resources/([^/]*|config/(application|bootstrap)[^/]*)")
_CONFIG_REPOSITORY = regex(r".*(config-?(repo|files|data)|central.*config)[^/]*")


def serve_config(
    everyone: Sequence[Contents], settings: Sequence[Setting], files: Files, disclosures: Disclosures
) -> None:
    """A served file is its clients' config, and not that of the server that it is built into."""
    has_server = any(kind.serves_config for contents in everyone for kind in contents.serves)
    clients = [contents for contents in everyone if _fetches_config(contents, has_server)]
    if not clients:
        return
    named = {contents: _fetched_names(contents, disclosures) for contents in clients}
    servers = {
        contents.running.workload.key
        for contents in everyone
        if any(convention.serves_config for convention in contents.serves)
    }
    by_file = defaultdict(list)
    for setting in settings:
        if setting.layer == "file" and _FILE.fullmatch(setting.place.file):
            by_file[setting.place.file].append(setting)
    # What is built into a service that serves no config is its own.
    candidates = [file for file in by_file if servers.issuperset(files.built_into(file))]
    served = _served_files(candidates, {name for names in named.values() for name in names}, files)
    by_application: dict[str, list[Received]] = defaultdict(list)
    for file, (application, profile) in served.items():
        delivery = Delivery.SERVED_TO_ALL if application == _TO_ALL else Delivery.SERVED
        by_application[application] += [
            Received(setting, delivery, ConfigName(SPRING, setting.profile.lower() or profile, False))
            for setting in by_file[file]
        ]
    for contents in everyone:
        names = named.get(contents)
        own = [item for item in contents.received if item.setting.place.file not in served]
        fetched = (
            [item for name in (_TO_ALL, *names) for item in by_application[name]] if names is not None else []
        )
        contents.lacks_config = names is not None and not served
        if fetched or len(own) < len(contents.received):
            contents.receive(own + fetched)


def _fetches_config(contents: Contents, has_server: bool) -> bool:
    if any(convention.serves_config for convention in contents.serves):
        return False
    has_client = any(convention.serves_config for convention in contents.uses)
    uri = contents.settings.get("spring.cloud.config.uri")
    return has_client or bool(uri and (has_server or not is_local_value(uri.value)))


def _fetched_names(client: Contents, disclosures: Disclosures) -> list[str]:
    stated = client.settings.get("spring.cloud.config.name")
    names = disclosures.plain(stated.value).lower() if stated and "$" not in stated.value else ""
    return names.split(",") if names else list(client.registered_names(disclosures))


def _readings(file: str) -> Iterator[tuple[str, str]]:
    """The applications and profiles that a file may be for, the longest name first."""
    folder, stem = _FILE.fullmatch(file.lower()).groups()  # type: ignore[union-attr]
    parts = stem.split("-")
    if parts[0] == _TO_ALL and folder:
        yield folder, "-".join(parts[1:])
    for length in range(len(parts), 0, -1):
        yield "-".join(parts[:length]), "-".join(parts[length:])


def _served_files(candidates: Sequence[str], names: set[str], files: Files) -> Mapping[str, tuple[str, str]]:
    """Each with its application and profile. One for an application that is not here has neither."""
    known = names | {_TO_ALL}
    readings = {
        file: next((pair for pair in _readings(file) if pair[0] in known), ("", "")) for file in candidates
    }
    folders = set()
    for file, (application, _) in readings.items():
        folder = folder_of(file)
        if application in names:
            folders |= {folder, folder_of(folder)} if folder.endswith(f"/{application}") else {folder}
        elif application and (
            _CONFIG_REPOSITORY.fullmatch(folder.lower())
            or ("/resources/" in folder and files.built_into(file))
        ):
            folders.add(folder)
    return {
        file: reading
        for file, reading in readings.items()
        if folder_of(file) in folders and not (reading[0] not in names and _OWN_FILE.fullmatch(file))
    }
