"""Clients of running systems. Each needs an extra, so connectors import them on first use."""
