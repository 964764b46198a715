"""The settings that a job was deployed with. A recovery uses them, so only a deploy rolls out new ones."""

from dataclasses import dataclass, field
from typing import Any, cast

from pydantic import TypeAdapter

from kgraph_platform.flink.settings import FlinkSettings
from kgraph_platform.kafka.settings import KafkaSettings
from kgraph_platform.lifecycle.policy import LifecycleSettings
from kgraph_platform.settings import SectionT, Settings

Kept = dict[str, dict[str, Any]]
"""The values of each table."""

# These go into the store, so Kafka's account is left out.
_FLINK = {"state_dir", "python", "parallelism", "checkpoint_interval"}
_KAFKA = {
    "bootstrap_servers",
    "port",
    "tls",
    "ca_file",
    "certificate_file",
    "key_file",
    "sasl_mechanism",
    "max_message_size",
}
# Flink's other options set up the cluster, and may hold its credentials.
_JOB_OPTIONS = ("execution.", "jobmanager.", "pipeline.", "python.", "restart-strategy.", "state.")


def keep(settings: Settings) -> Kept:
    flink = settings.section(FlinkSettings)
    options = {key: value for key, value in flink.options.items() if key.startswith(_JOB_OPTIONS)}
    return {
        LifecycleSettings.table: settings.section(LifecycleSettings).model_dump(mode="json"),
        FlinkSettings.table: flink.model_dump(mode="json", include=_FLINK) | {"options": options},
        KafkaSettings.table: settings.section(KafkaSettings).model_dump(mode="json", include=_KAFKA),
    }


def as_deployed(settings: Settings, kept: Kept | None) -> Settings:
    """Return the settings with the kept values in place of today's."""
    return _Deployed(settings.home, settings.registry, settings.file, settings.tables, kept or {})


@dataclass(frozen=True)
class _Deployed(Settings):
    kept: Kept = field(default_factory=dict)

    def section(self, model: type[SectionT]) -> SectionT:
        values = {
            name: TypeAdapter(model.model_fields[name].rebuild_annotation()).validate_python(value)
            for name, value in self.kept.get(model.table, {}).items()
        }
        if values and model is LifecycleSettings:
            # The whole table is kept, so a fault in today's does not hold a recovery up.
            return cast(SectionT, model.model_construct(**values))
        current = super().section(model)
        if values and isinstance(current, FlinkSettings):
            values["options"] |= {
                key: value for key, value in current.options.items() if not key.startswith(_JOB_OPTIONS)
            }
        return current.model_copy(update=values)
