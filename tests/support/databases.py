"""Real PostgreSQL and MariaDB servers, each with a user `reader` whose password is `PASSWORD`."""

import os
import shutil
import subprocess
import uuid
from functools import cache
from pathlib import Path

from tests.support.needs import need_module
from tests.support.servers import Server, find_program, need_openssl, write_certificate

PASSWORD = "s3cret p@ss/wörd%41"


def _need_client(driver):
    need_module("sqlalchemy", "databases")
    need_module(driver, "databases")
    need_openssl()


def need_postgres():
    """Gives the folder of its programs."""
    _need_client("pg8000")
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    return Path(find_program("initdb", "PostgreSQL", *debian)).resolve().parent


def need_mariadb():
    """Gives the server, its installer and its client."""
    _need_client("pymysql")
    names = ("mariadbd", "mariadb-install-db", "mariadb")
    return [find_program(name, "mariadb-server-core and mariadb-client-core") for name in names]


class DatabaseServer(Server):
    def __init__(self):
        super().__init__()
        self.certificate, self.key = write_certificate(self.folder)

    def url(self, database=""):
        return f"{self.scheme}://reader@127.0.0.1:{self.port}/{database}"

    def _client(self, script, database):
        return subprocess.run(self.client(database), input=script, capture_output=True, encoding="utf-8")

    def is_up(self):
        return self._client("SELECT 1", "").returncode == 0

    def run(self, script, database=""):
        """As the administrator, through the server's own client. Gives the rows."""
        done = self._client(script, database)
        assert done.returncode == 0, done.stderr
        return [tuple(line.split("\t")) for line in done.stdout.splitlines()]

    def create(self, script, name=None):
        name = name or f"d{uuid.uuid4().hex[:8]}"
        self.run(f"CREATE DATABASE {name}")
        self.run(script, name)
        return name


class Postgres(DatabaseServer):
    scheme = "postgresql"

    def __init__(self):
        self._programs = need_postgres()
        super().__init__()
        # PostgreSQL refuses to run as root.
        if os.geteuid() == 0:
            self.process_options = {"user": "nobody", "extra_groups": []}
            for path in (self.folder, self.key, self.certificate):
                shutil.chown(path, "nobody")
        data = self.folder / "data"
        options = "--username=postgres --auth-local=trust --auth-host=scram-sha-256 --no-sync --no-locale"
        initdb = [self._programs / "initdb", data, "--encoding=UTF8", *options.split()]
        subprocess.run(initdb, cwd=self.folder, check=True, capture_output=True, **self.process_options)
        self.command = [
            *(self._programs / "postgres", "-D", data, "-k", self.folder, "-h", "127.0.0.1", "-p", self.port),
            *("--fsync=off", "--dynamic_shared_memory_type=mmap", "--max_locks_per_transaction=1024"),
            *("--ssl=on", f"--ssl_cert_file={self.certificate}", f"--ssl_key_file={self.key}"),
        ]
        self.start()
        # With no grant, so that reading a row would fail.
        self.run(f"CREATE USER reader PASSWORD '{PASSWORD}'")

    def start(self):
        # A killed server leaves these, and its process may not have been reaped yet.
        for lock in (self.folder / "data/postmaster.pid", *self.folder.glob(".s.PGSQL.*")):
            lock.unlink(missing_ok=True)
        return super().start()

    def client(self, database):
        target = f"host={self.folder} port={self.port} user=postgres dbname={database or 'postgres'}"
        options = ["-XqAt", "-F", "\t", "-v", "ON_ERROR_STOP=1"]
        return [self._programs / "psql", *options, f"{target} client_encoding=UTF8"]


class MariaDb(DatabaseServer):
    scheme = "mariadb"

    def __init__(self):
        server, install, self._program = need_mariadb()
        super().__init__()
        options = [
            *("--no-defaults", f"--datadir={self.folder / 'data'}", "--innodb-log-file-size=8M"),
            *(["--user=root"] if os.geteuid() == 0 else []),
        ]
        command = [install, *options, "--auth-root-authentication-method=normal", "--skip-test-db"]
        subprocess.run(command, check=True, capture_output=True)
        self.command = [
            *(server, *options, f"--socket={self.folder / 'socket'}", f"--port={self.port}"),
            *("--bind-address=127.0.0.1", "--character-set-server=utf8mb4", "--innodb-file-per-table=0"),
            *(f"--ssl-cert={self.certificate}", f"--ssl-key={self.key}", "--debug-no-sync"),
        ]
        self.start()
        # REFERENCES shows a table without its rows. The definition of a view also needs SELECT on it.
        self.run(
            f"CREATE USER reader IDENTIFIED BY '{PASSWORD}'; GRANT REFERENCES, SHOW VIEW ON *.* TO reader"
        )

    def client(self, database):
        options = "--no-defaults --user=root --batch --skip-column-names --default-character-set=utf8mb4"
        return [self._program, *options.split(), f"--socket={self.folder / 'socket'}", *database.split()]


@cache
def shared(kind):
    """One of each kind for the whole process."""
    return kind()
