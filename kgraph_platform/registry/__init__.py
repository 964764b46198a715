"""The model of the graph: YAML definitions, the `Registry` that they resolve to, and generated files."""
