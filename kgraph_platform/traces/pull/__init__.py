"""Reads traces and service graphs from the back ends that already hold them."""
