"""What a change to a git repository does to the architecture. It writes only temporary files."""
