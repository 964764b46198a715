"""Turns evidence into contributions. Every entity and relationship comes from the registry."""
