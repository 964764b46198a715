"""GitHub organisations and GitLab groups, whose repositories are crawled as sources."""
