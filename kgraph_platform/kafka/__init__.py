"""Kafka: its settings, clients and topics, and a local broker."""
