"""The streaming profile as its writers see it: what the topics hold, and the engine that writes to them."""
