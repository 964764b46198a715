"""The streaming profile's records, and the engine that writes them to Kafka."""
