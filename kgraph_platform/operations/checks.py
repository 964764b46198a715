"""Checks that the registry is valid, and that the store, the topics and the job match it."""

from kgraph_platform.engines.profile import STREAMING, migrate_store, open_store, profile_of
from kgraph_platform.errors import KgraphError
from kgraph_platform.kafka.settings import KafkaSettings
from kgraph_platform.operations.model import stored_registry
from kgraph_platform.operations.verdict import Verdict, cannot_tell
from kgraph_platform.registry.resolve import load_registry
from kgraph_platform.settings import Settings
from kgraph_platform.stack.job import JobControl
from kgraph_platform.store.migration import IncompatibleRegistryError, check_compatible


def registry_is_valid(settings: Settings) -> Verdict:
    try:
        registry = load_registry(settings.registry)
    except KgraphError as error:
        return Verdict("failed", str(error), marker=str(error))
    return Verdict("ok", "Every definition is valid.", marker=registry.hash)


def change_is_compatible(settings: Settings) -> Verdict:
    if stored_registry(settings) is None:
        return Verdict("ok", "Nothing is stored yet.")
    try:
        with open_store(settings) as store:
            check_compatible(store, load_registry(settings.registry))
    except IncompatibleRegistryError as error:
        if profile_of(settings) != STREAMING:
            return Verdict("failed", str(error))
        step = (
            "After one of those, launch `deploy`. To keep the change and start the graph afresh, launch "
            "`forget_source` for each source that has such elements, and then `drop_state`."
        )
        return Verdict("failed", str(error), step=step)
    return Verdict("ok", "Every stored element keeps its type and its identity.")


def store_matches_schema(settings: Settings) -> Verdict:
    if changes := migrate_store(settings, only_plan=True):
        detail = "The store differs from the schema."
        return Verdict("warning", detail, {"plan": changes})
    return Verdict("ok", "The store has the registry and the layout that follows from it.")


def topics_have_right_policy(settings: Settings) -> Verdict:
    from kgraph_platform.kafka.admin import KafkaAdmin

    with KafkaAdmin(KafkaSettings.of(settings)) as admin:
        if faults := admin.topic_faults():
            return Verdict("failed", "\n".join(faults))
    return Verdict("ok", "Every topic has the config that it needs.")


def job_has_current_hash(settings: Settings) -> Verdict:
    control = JobControl(settings)
    status, spec = control.status(), control.spec()
    if status.health not in ("running", "sick") or not status.fingerprint:
        return cannot_tell("no job is seen running.")
    facts = {"running_hash": status.hash, "current_hash": spec.hash}
    if changed := status.differs_in(spec.fingerprint):
        detail = f"Changed since the job was deployed: {', '.join(changed)}."
        return Verdict("warning", detail, facts, spec.hash)
    return Verdict("ok", "The job runs the current code, registry and settings.", facts, spec.hash)
