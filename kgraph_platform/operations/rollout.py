"""Decides whether a change of the registry is pending, and whether it may be deployed automatically."""

from hashlib import sha256

from kgraph_platform.engines.profile import STREAMING, migrate_store, open_store, profile_of
from kgraph_platform.errors import KgraphError
from kgraph_platform.flink.deployment import Deployment
from kgraph_platform.operations.checks import change_is_compatible, registry_is_valid
from kgraph_platform.operations.faulty_settings import dagster_options, settings_are_valid
from kgraph_platform.operations.model import stored_registry
from kgraph_platform.operations.probes import flink_link
from kgraph_platform.operations.verdict import CheckFunction, run_check
from kgraph_platform.registry.faults import RegistryError
from kgraph_platform.registry.resolve import load_registry
from kgraph_platform.settings import Settings
from kgraph_platform.stack.job import JobControl

UNCHANGED = "The registry has not changed."


def registry_revision(settings: Settings) -> str:
    """Return a hash that changes with the registry, or with its faults if it is invalid."""
    return sha256(registry_is_valid(settings).marker.encode()).hexdigest()[:12]


def settings_fault(settings: Settings) -> str | None:
    """Nothing is rolled out unasked meanwhile, since the misspelt key may be `auto_deploy`."""
    return _first_fault(settings, settings_are_valid)


def registry_fault(settings: Settings) -> str | None:
    return _first_fault(settings, registry_is_valid, change_is_compatible)


def _first_fault(settings: Settings, *checks: CheckFunction) -> str | None:
    verdicts = (run_check(check, settings) for check in checks)
    return next((verdict.detail for verdict in verdicts if verdict.state != "ok"), None)


def reason_not_to_roll_out(settings: Settings) -> str | None:
    """Return `None` if `deploy` should run now. Only the registry counts; code and settings need a person."""
    if fault := settings_fault(settings) or registry_fault(settings):
        return fault
    try:
        if not _is_pending(settings):
            return UNCHANGED
    except RegistryError as error:
        # A file may have been saved since the checks above read it.
        return str(error)
    if not dagster_options(settings).auto_deploy:
        return "The registry has changed, and dagster.auto_deploy is off. Launch `deploy`."
    return None


def job_may_start_automatically(settings: Settings) -> bool:
    with open_store(settings) as store:
        deployment = Deployment.read(store)
    is_first = not deployment.job_id and dagster_options(settings).start_job
    return deployment.wanted == "running" or is_first


def require_migrated(settings: Settings) -> None:
    """Refuse to deploy a job that is ahead of the store, since that would pause the indexer."""
    stored = stored_registry(settings)
    if stored is None or stored.hash != load_registry(settings.registry).hash:
        changes = "\n".join(migrate_store(settings, only_plan=True))
        raise KgraphError(f"The store must be migrated before the job. Launch `deploy`.\n{changes}")


def job_facts(settings: Settings) -> dict[str, str]:
    """Describe the newest deployment."""
    with open_store(settings) as store:
        deployment = Deployment.read(store)
    return {
        "job_name": JobControl(settings).name,
        "job_id": deployment.job_id,
        "savepoint": deployment.restored_from or "None: it began with empty state.",
        "flink_ui": flink_link(settings, deployment.job_id),
    }


def _is_pending(settings: Settings) -> bool:
    stored = stored_registry(settings)
    if stored is None or stored.hash != load_registry(settings.registry).hash:
        return True
    if profile_of(settings) != STREAMING or not job_may_start_automatically(settings):
        return False
    control = JobControl(settings)
    status = control.status()
    if status.health in ("running", "sick") and status.fingerprint:
        return status.fingerprint.get("registry") != control.spec().fingerprint["registry"]
    # Leave a job that was deployed and has ended to recovery, which has a back-off.
    return status.health == "absent" and not control.is_wanted()
