"""Starting, supervising and finding local processes, and the JVM that some of them need."""
