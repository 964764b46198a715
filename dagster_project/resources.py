"""The resource through which steps and sensors reach kgraph."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import dagster as dg
from pydantic import Field

from kgraph_platform.errors import KgraphError
from kgraph_platform.operations.advice import in_ui_terms
from kgraph_platform.operations.clearing import clear_once
from kgraph_platform.settings import Settings
from kgraph_platform.store.lease import LeaseHeldError

DEPLOY_POOL = "deploy"

_LEASE_WAIT_SECONDS = 5
_LEASE_RETRIES = 120


class KgraphResource(dg.ConfigurableResource):  # type: ignore[type-arg]
    """A data folder. Its settings are read again for each step and each poll."""

    home: str = Field(description="The data folder.")

    def settings(self) -> Settings:
        return replace(Settings.load(), home=Path(self.home))

    @contextmanager
    def acting(self) -> Iterator[Settings]:
        """Yield the settings.

        Retry the step while the lease is held, and show kgraph's errors without a trace.
        """
        try:
            clear_once(settings := self.settings())
            yield settings
        except LeaseHeldError as error:
            dg.get_dagster_logger().info(f"Waiting for its turn. {error}")
            raise dg.RetryRequested(_LEASE_RETRIES, _LEASE_WAIT_SECONDS) from error
        except KgraphError as error:
            raise dg.Failure(in_ui_terms(str(error))) from None
