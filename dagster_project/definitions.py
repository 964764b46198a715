"""The entry point that workspace.yaml names."""

import warnings

import dagster as dg

from dagster_project.location import definitions_for
from kgraph_platform.operations.faulty_settings import readable_settings

# Dagster passes this parameter itself when it copies a sensor, and would warn of it in every run's log.
warnings.filterwarnings("ignore", "Parameter `owners` of initializer", dg.BetaWarning)


@dg.definitions
def defs() -> dg.Definitions:
    return definitions_for(readable_settings())
