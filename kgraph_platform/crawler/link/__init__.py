"""From what a source's files say to its nodes and edges."""
