"""The settings of the running command, which are read only once."""

from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from kgraph_platform.settings import Settings


def loaded_settings() -> "Settings":
    from kgraph_platform.settings import Settings

    shared = click.get_current_context().meta
    if __name__ not in shared:
        shared[__name__] = Settings.load()
    settings: Settings = shared[__name__]
    return settings
