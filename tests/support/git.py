"""A git repository made for a test."""

import json
import os
import subprocess

from tests.support.crawling import write_files

_VARIABLES = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


class GitRepository:
    def __init__(self, root, *init_options):
        self.root = root
        root.mkdir(parents=True, exist_ok=True)
        self("init", "--quiet", "--initial-branch=main", *init_options)

    def __call__(self, *arguments):
        command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *map(str, arguments)]
        options = {"cwd": self.root, "env": os.environ | _VARIABLES, "capture_output": True, "text": True}
        return subprocess.run(command, check=True, **options).stdout.strip()

    def write(self, files):
        """A file whose text is `None` is deleted."""
        for key in (key for key, text in files.items() if text is None):
            (self.root / key).unlink()
        write_files(self.root, {key: text for key, text in files.items() if text is not None})

    def commit(self, files=None):
        self.write(files or {})
        self("add", "--all")
        self("commit", "--quiet", "--allow-empty", "--message=Change")
        return self("rev-parse", "HEAD")


def compose(**services):
    """Each service is on a line of its own, from line 2. A list stands for the hosts that it calls."""
    lines = ["services:"]
    for name, body in services.items():
        if isinstance(body, list):
            variables = {f"{host.upper()}_URL": f"http://{host}:80" for host in body}
            body = {"image": f"acme/{name}", "environment": variables}
        lines.append(f"  {name}: {json.dumps(body)}")
    return "\n".join(lines) + "\n"


def arrows(rows):
    return [f"{row['from']} -> {row['to']}" for row in rows]


def contents_of(*folders):
    return {
        path: (path.read_bytes() if path.is_file() else None, path.stat().st_mtime_ns)
        for folder in folders
        for path in (folder, *folder.rglob("*"))
    }
