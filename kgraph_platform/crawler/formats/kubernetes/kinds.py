"""The table of the kinds that run pods."""

from importlib.resources import files
from zlib import crc32

import msgspec


class WorkloadKind(msgspec.Struct, forbid_unknown_fields=True):
    kind: str
    group: str | list[str]
    template: str
    serves: bool = False


def read_kinds(table: bytes) -> dict[tuple[str, str], WorkloadKind]:
    """By API group and kind."""
    return {
        (group, row.kind): row
        for row in msgspec.yaml.decode(table, type=list[WorkloadKind])
        for group in ([row.group] if isinstance(row.group, str) else row.group)
    }


_TABLE = files(__package__).joinpath("workload_kinds.yaml").read_bytes()
KINDS = read_kinds(_TABLE)
FACTS_VERSION = 4 + crc32(_TABLE)
"""Of manifests, charts and overlays. It follows the table, so that a new row has files parsed again."""
