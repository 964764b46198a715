"""kgraph's Dagster code location. It holds only wiring; the logic is in `kgraph_platform.operations`."""
