"""The indexer copies events from Kafka to the store."""
