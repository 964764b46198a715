"""The logic behind Dagster's checks, roll-outs, recovery and alerts. Nothing here imports Dagster."""
