"""The embedded and streaming engines, and the choice between them."""
