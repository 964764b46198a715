"""A double of GitHub and GitLab: their APIs as their docs give them, before real git repositories."""

import base64
import json
import os
import re
import subprocess
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlencode

from tests.support.crawling import write_files
from tests.support.needs import need_program
from tests.support.servers import InThread

TOKEN = "t0ken-of-the-double"
_GIT = re.compile(r"/(.+?)(?:\.git)?(/info/refs|/git-upload-pack)")


def without_tokens(monkeypatch):
    """Whoever runs the tests may have real ones."""
    for name in list(os.environ):
        if name.startswith(("GH_", "GITHUB_", "GITLAB_", "CI_SERVER_")):
            monkeypatch.delenv(name)


def with_token(monkeypatch, host):
    without_tokens(monkeypatch)
    monkeypatch.setenv("GH_ENTERPRISE_TOKEN", TOKEN)
    monkeypatch.setenv("GITLAB_TOKEN", TOKEN)
    monkeypatch.setenv("GITLAB_HOST", host.address)


def service(name, **variables):
    """The files of a repository that deploys one service."""
    return {"compose.yaml": json.dumps({"services": {name: {"image": name, "environment": variables}}})}


class Answer(NamedTuple):
    status: int
    body: object = ""
    headers: dict | None = None


class Request(NamedTuple):
    path: str
    token: str | None


@dataclass
class Hosted:
    id: int
    path: str
    folder: Path
    private: bool = False
    archived: bool = False
    fork: bool = False
    disabled: bool = False
    shared_with: str = ""
    is_hidden: bool = False
    """From the token."""

    def git(self, *arguments):
        command = [need_program("git", "git"), "-c", "user.name=t", "-c", "user.email=t@example", *arguments]
        subprocess.run(command, cwd=self.folder, check=True, capture_output=True)

    def commit(self, files):
        write_files(self.folder, files)
        self.git("add", "--all")
        self.git("commit", "--message", "change")


class GitHost(InThread):
    """GitHub's API is below /api/v3, as on an Enterprise Server, and GitLab's below /api/v4."""

    def __init__(self, folder, page_size=2):
        self.folder, self.page_size = folder, page_size
        self.repositories, self.users, self.requests = [], {"ada"}, []
        self.base_path = ""
        self.extra_headers = {}
        self._faults, self._ids = [], count(1)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.host = self
        self.address = f"127.0.0.1:{self._server.server_port}"

    def add(self, path, files=None, **traits):
        number = next(self._ids)
        hosted = Hosted(number, path, self.folder / str(number), **traits)
        hosted.folder.mkdir(parents=True)
        hosted.git("init", "--initial-branch=trunk", "--template=")
        if files:
            hosted.commit(files)
        self.repositories.append(hosted)
        return hosted

    def intercept(self, pattern, *answers):
        """The next requests that match get these. A function is called, and may give None to pass."""
        self._faults += [(pattern, answer) for answer in answers]

    def asked(self, pattern):
        return [request for request in self.requests if re.search(pattern, request.path)]

    def answer(self, target, token, handler):
        self.requests.append(Request(target, token))
        if fault := next((fault for fault in self._faults if re.search(fault[0], target)), None):
            self._faults.remove(fault)
            if answer := fault[1]() if callable(fault[1]) else fault[1]:
                return answer
        path, _, query = target.removeprefix(self.base_path).partition("?")
        if token not in (None, TOKEN):
            return Answer(
                401, {"message": f"Bad credentials: {token}"}, {"WWW-Authenticate": "Basic realm=git"}
            )
        seen = [each for each in self.repositories if not each.is_hidden and (token or not each.private)]
        if git := _GIT.fullmatch(path):
            return self._git(
                next((each for each in seen if each.path == git[1]), None), git[2], query, handler
            )
        api = self._github if path.startswith("/api/v3/") else self._gitlab
        words, query = [unquote(word) for word in path.split("/")[3:]], dict(parse_qsl(query))
        found = api(words, query, seen, token)
        if found is None:
            return Answer(404, {"message": "Not Found"})
        return self._page(path, query, found) if isinstance(found, list) else Answer(200, found)

    def _page(self, path, query, entries):
        page, size = int(query.get("page", 1)), min(self.page_size, int(query.get("per_page", 20)))
        links = {"first": 1} | ({"next": page + 1} if entries[page * size :] else {})
        url = f"http://{self.address}{self.base_path}{path}"
        link = ", ".join(
            f'<{url}?{urlencode(query | {"page": to})}>; rel="{rel}"' for rel, to in links.items()
        )
        return Answer(200, entries[(page - 1) * size : page * size], {"Link": link})

    def _holds(self, account):
        return any(each.path.lower().startswith(f"{account.lower()}/") for each in self.repositories)

    def _github(self, words, query, seen, token):
        def of(owner):
            return [_as_github(each) for each in seen if each.path.lower().startswith(f"{owner.lower()}/")]

        match words:
            case ["users", name] if self._holds(name):
                return {"login": name, "type": "User" if name in self.users else "Organization"}
            case ["orgs", name, "repos"] if name not in self.users:
                return of(name)
            case ["users", name, "repos"]:
                return [each for each in of(name) if not each["private"]]
            case ["user"] if token:
                return {"login": "ada", "type": "User"}
            case ["user", "repos"] if token:
                return of("ada")
            case ["repos", owner, name]:
                return next((_as_github(each) for each in seen if each.path == f"{owner}/{name}"), None)
        return None

    def _gitlab(self, words, query, seen, token):
        def is_listed(each, group):
            depth = ".+" if query.get("include_subgroups") == "true" else "[^/]+"
            is_shared = each.shared_with == group and query.get("with_shared") != "false"
            is_asked = query.get("archived") in (None, str(each.archived).lower())
            return is_asked and (is_shared or re.fullmatch(f"{group}/{depth}", each.path))

        match words:
            case ["groups", name] if self._holds(name) and name not in self.users:
                return {"id": 1, "full_path": name}
            case ["users"]:
                return [{"id": 1, "username": name} for name in self.users & {query["username"]}]
            case ["groups" | "users" as kind, name, "projects"] if (kind == "users") == (name in self.users):
                return [_as_gitlab(each, token) for each in seen if is_listed(each, name)]
            case ["projects", number]:
                return next((_as_gitlab(each, token) for each in seen if each.id == int(number)), None)
        return None

    def _git(self, hosted, path, query, handler):
        if hosted is None:
            return Answer(404 if handler.token else 401, "", {"WWW-Authenticate": "Basic realm=git"})
        variables = {
            "GIT_PROJECT_ROOT": str(hosted.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": handler.headers.get("Git-Protocol", ""),
            "HTTP_CONTENT_ENCODING": handler.headers.get("Content-Encoding", ""),
            "CONTENT_TYPE": handler.headers.get("Content-Type", ""),
            "REQUEST_METHOD": handler.command,
            "PATH_INFO": f"/.git{path}",
            "QUERY_STRING": query,
        }
        if b"command=fetch" in handler.body:
            self.requests.append(Request(f"clone {hosted.path}", handler.token))
        backend = ["git", "http-backend"]
        done = subprocess.run(backend, input=handler.body, env=os.environ | variables, capture_output=True)
        head, _, body = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return Answer(int(headers.pop("Status", "200")[:3]), body, headers)


def _as_github(hosted):
    traits = {name: getattr(hosted, name) for name in ("id", "private", "archived", "fork", "disabled")}
    return traits | {"full_name": hosted.path, "clone_url": "unused"}


def _as_gitlab(hosted, token):
    simple = {"id": hosted.id, "path_with_namespace": hosted.path, "http_url_to_repo": "unused"}
    if not token:
        return simple
    return (
        simple
        | {"visibility": "private" if hosted.private else "public", "archived": hosted.archived}
        | {"repository_access_level": "disabled" if hosted.disabled else "enabled"}
        | ({"forked_from_project": {"id": 0}} if hosted.fork else {})
    )


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        host = self.server.host
        kind, _, given = self.headers.get("Authorization", "").partition(" ")
        self.token = base64.b64decode(given).decode().partition(":")[2] if kind == "Basic" else given or None
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, body, headers = host.answer(self.path, self.token, self)
        body = (
            body
            if isinstance(body, bytes)
            else (body if isinstance(body, str) else json.dumps(body)).encode()
        )
        self.send_response_only(status)
        usual = {"Date": self.date_time_string(time.time()), "Content-Length": len(body)}
        for name, value in (usual | host.extra_headers | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET
