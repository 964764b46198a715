"""One crawl shared by workers on several machines, through two Kafka topics."""
