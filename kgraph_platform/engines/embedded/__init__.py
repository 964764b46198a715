"""The embedded profile: the lifecycle runs in this process, with its state beside the graph."""
