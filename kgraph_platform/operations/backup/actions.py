"""Takes and restores backups, in either profile."""

import re
import shutil
import time
from importlib.metadata import version
from pathlib import Path
from typing import Protocol

import msgspec

from kgraph_platform.engines.profile import EMBEDDED, STREAMING, cleared_marker, open_store, profile_of
from kgraph_platform.errors import FormatTooNewError, KgraphError, require_extra
from kgraph_platform.operations.backup import archive, crawls, embedded
from kgraph_platform.operations.backup.archive import DamagedBackupError, Manifest
from kgraph_platform.operations.backup.contents import Contents, Progress
from kgraph_platform.operations.backup.settings import BackupSettings
from kgraph_platform.operations.clearing import clear_once
from kgraph_platform.registry.compare import compare
from kgraph_platform.registry.definitions import Registry
from kgraph_platform.registry.resolve import load_registry
from kgraph_platform.settings import Settings
from kgraph_platform.store.base import now_ms

_DATED_NAME = re.compile(r"kgraph-\d{8}T\d{6}Z\.zip")
_ABANDONED_AFTER_SECONDS = 86_400


class _SavedGraph(Protocol):
    contents: Contents

    def would_replace(self, settings: Settings) -> bool: ...

    def restore(self, settings: Settings, registry: Registry, progress: Progress) -> None: ...


def back_up(settings: Settings, file: Path) -> Manifest:
    if file.exists() and not archive.is_backup(file):
        raise KgraphError(f"{file} exists and is no backup, so it is left alone. Name another file.")
    is_streaming, save = profile_of(settings) == STREAMING, embedded.save
    if is_streaming:
        require_extra("streaming", "confluent_kafka")
        from kgraph_platform.operations.backup.streaming import save
    # Without a graph, this fails before any folder is made.
    open_store(settings).close()
    clear_once(settings)
    with archive.scratch_beside(file) as scratch:
        with crawls.paused(settings):
            contents = save(settings, scratch)
            crawls.save(settings, scratch)
        manifest = Manifest(
            kgraph_version=version("kgraph"),
            profile="streaming" if is_streaming else "embedded",
            taken_at_unix_ms=now_ms(),
            elements=dict(sorted(contents.elements.items())),
            sources=contents.sources,
        )
        archive.pack(scratch, manifest, file)
    return manifest


def back_up_to_folder(settings: Settings) -> tuple[Path, Manifest]:
    """Back up under a dated name in `backup.folder`, and only then delete the oldest backups."""
    options = settings.section(BackupSettings)
    if options.folder is None:
        raise KgraphError("Name the file to write, or set backup.folder.")
    folder = settings.path(options.folder)
    file = folder / time.strftime("kgraph-%Y%m%dT%H%M%SZ.zip", time.gmtime())
    manifest = back_up(settings, file)
    others = [other for other in dated_backups(folder) if other != file]
    for old in others[::-1][options.keep - 1 :]:
        old.unlink(missing_ok=True)
    for scratch in folder.glob(f"{archive.SCRATCH_PREFIX}*"):
        if time.time() - scratch.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
            shutil.rmtree(scratch, ignore_errors=True)
    return file, manifest


def dated_backups(folder: Path) -> list[Path]:
    """List the backups with dated names, oldest first."""
    return sorted(file for file in folder.glob("kgraph-*.zip") if _DATED_NAME.fullmatch(file.name))


def verify(file: Path) -> Manifest:
    with archive.unpacked(file) as (manifest, scratch):
        _read(file, manifest, scratch)
    return manifest


def restore(
    settings: Settings, file: Path, *, replace: bool = False, progress: Progress = lambda _: None
) -> Manifest:
    with archive.unpacked(file) as (manifest, scratch):
        registry = load_registry(settings.registry)
        graph, crawled = _read(file, manifest, scratch, registry)
        _check_profile(settings, file, manifest)
        _check_registry(file, graph.contents, registry)
        if (graph.would_replace(settings) or crawled.would_replace(settings)) and not replace:
            raise KgraphError(
                f"There is a graph in {settings.home} already, or the packages of one. "
                "To put the backup in its place, add --replace."
            )
        with crawled.restoring(settings):
            graph.restore(settings, registry, progress)
            # The restored crawls may come from a release that kept secrets, so clear them again.
            cleared_marker(settings).unlink(missing_ok=True)
    clear_once(settings)
    return manifest


def _read(
    file: Path, manifest: Manifest, scratch: Path, registry: Registry | None = None
) -> tuple[_SavedGraph, crawls.Saved]:
    """Parse the backup. Its checksums show only that it is intact, and not that this kgraph can read it."""
    if manifest.profile == STREAMING:
        require_extra("streaming", "confluent_kafka")
    try:
        graph: _SavedGraph
        if manifest.profile == STREAMING:
            from kgraph_platform.operations.backup import streaming

            graph = streaming.Saved(scratch, manifest.taken_at_unix_ms)
        else:
            graph = embedded.Saved(scratch)
        return graph, crawls.Saved(scratch, registry or graph.contents.registry)
    except FormatTooNewError as error:
        error.args = (f"In {file}: {error}".replace(f"{scratch}/", ""),)
        raise
    except (KgraphError, OSError, ValueError, TypeError, KeyError, msgspec.DecodeError) as error:
        raise DamagedBackupError(file, str(error).replace(f"{scratch}/", "")) from None


def _check_profile(settings: Settings, file: Path, manifest: Manifest) -> None:
    profile = profile_of(settings)
    if manifest.profile == EMBEDDED and profile == STREAMING:
        raise KgraphError(
            f"{file} holds an embedded graph, and {settings.home} uses the streaming profile. "
            "Name another data folder with --home, with settings that name no Kafka or ArangoDB."
        )
    if manifest.profile == STREAMING and profile != STREAMING:
        where = " for another data folder" * (profile == EMBEDDED)
        raise KgraphError(
            f"{file} holds a streaming graph. Run `kgraph up --no-job`{where}, and then restore."
        )


def _check_registry(file: Path, contents: Contents, registry: Registry) -> None:
    broken = compare(contents.registry, registry).broken
    faults = [
        f"  {name} ({count:,} saved): {broken.get(name, 'it is unknown')}"
        for name, count in contents.elements.items()
        if name in broken or not registry.knows(name)
    ]
    if faults:
        advice = "Name the folder that it was taken with, by `registry` in kgraph.toml or KGRAPH_REGISTRY."
        raise KgraphError("\n".join([f"The registry does not fit {file}:", *faults, advice]))
