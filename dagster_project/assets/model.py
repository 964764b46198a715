"""The registry, the files generated from it, and the store's schema."""

import re
from collections.abc import Iterator
from hashlib import sha256

import dagster as dg

from dagster_project.checks import REGISTRY_IS_VALID
from dagster_project.metadata import changes, code_block, shown
from dagster_project.resources import DEPLOY_POOL, KgraphResource
from kgraph_platform.engines.profile import migrate_store, uses_arango
from kgraph_platform.operations.model import mermaid, model_diff
from kgraph_platform.registry.generate import artifacts
from kgraph_platform.registry.resolve import load_registry
from kgraph_platform.settings import Settings

_STREAMING_ONLY = ("collector", "gremlin-arangodb")


def generated(file_name: str) -> dg.AssetKey:
    return dg.AssetKey(["generated", re.sub(r"\W", "_", file_name)])


settings_file = dg.AssetSpec(
    "settings",
    group_name="model",
    description="kgraph.toml and the KGRAPH_* variables. They are read again for each poll and each step.",
)


@dg.asset(
    group_name="model",
    kinds={"yaml"},
    description="The model of the graph: the built-in definitions and your own folder, resolved into one.",
    output_required=False,
    check_specs=[
        dg.AssetCheckSpec(
            REGISTRY_IS_VALID.name, asset="registry", description=REGISTRY_IS_VALID.claim, blocking=True
        )
    ],
)
def registry(kgraph: KgraphResource) -> Iterator[dg.MaterializeResult[None] | dg.AssetCheckResult]:
    with kgraph.acting() as settings:
        verdict = REGISTRY_IS_VALID.evaluate(settings)
        if verdict.state == "ok":
            yield _resolved(settings)
        yield REGISTRY_IS_VALID.result(verdict)


def _resolved(settings: Settings) -> dg.MaterializeResult[None]:
    resolved = load_registry(settings.registry)
    metadata = {
        "entities": len(resolved.entities),
        "relationships": len(resolved.relationships),
        "your_folder": settings.registry,
        "diff_to_store": changes(model_diff(settings, resolved)),
        "mermaid": code_block([mermaid(resolved)], "mermaid"),
    }
    return dg.MaterializeResult(data_version=dg.DataVersion(resolved.hash), metadata=shown(metadata))


def generated_files(is_streaming: bool) -> dg.AssetsDefinition:
    by_key = {
        generated(artifact.file_name): artifact
        for artifact in artifacts()
        if is_streaming or not artifact.file_name.startswith(_STREAMING_ONLY)
    }
    specs = [
        dg.AssetSpec(key, deps=[registry], description=artifact.description, group_name="generated")
        for key, artifact in by_key.items()
    ]

    @dg.multi_asset(specs=specs, can_subset=True)
    def generate(
        context: dg.AssetExecutionContext, kgraph: KgraphResource
    ) -> Iterator[dg.MaterializeResult[None]]:
        with kgraph.acting() as settings:
            resolved, folder = load_registry(settings.registry), settings.home / "generated"
            for key in sorted(context.selected_asset_keys):
                artifact = by_key[key]
                is_outdated = not artifact.is_current(resolved, folder)
                path = artifact.write(resolved, folder) if is_outdated else folder / artifact.file_name
                content = path.read_bytes()
                yield dg.MaterializeResult(
                    asset_key=key,
                    data_version=dg.DataVersion(sha256(content).hexdigest()),
                    metadata={"path": path, "bytes": len(content), "rewritten": is_outdated},
                )

    return generate


@dg.asset(
    deps=[generated("store-schema.json"), generated("extraction-tables.json")],
    group_name="platform",
    pool=DEPLOY_POOL,
    description="The store, migrated to the registry. Nothing is ever dropped.",
)
def store_schema(kgraph: KgraphResource) -> dg.MaterializeResult[None]:
    with kgraph.acting() as settings:
        plan = migrate_store(settings)
        return dg.MaterializeResult(
            data_version=dg.DataVersion(load_registry(settings.registry).hash),
            metadata={
                "store": "ArangoDB" if uses_arango(settings) else "SQLite",
                "changes": len(plan),
                "plan": changes(plan),
            },
        )
