"""Backups. Each part is copied to a scratch folder, which is then packed as the archive."""
