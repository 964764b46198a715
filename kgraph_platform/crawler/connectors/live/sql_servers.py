"""Read-only connections to each kind of database, and the databases and schemas that it has."""

import logging
import sqlite3
import ssl
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from struct import error as ShortReadError
from typing import Any, ClassVar

from sqlalchemy import URL, Connection, Engine, NullPool, create_engine, inspect, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, SQLAlchemyError

from kgraph_platform.crawler.connectors.tuples import ItemError, TransientError
from kgraph_platform.crawler.settings import SQLITE
from kgraph_platform.errors import KgraphError, require_extra
from kgraph_platform.settings import Settings

# It logs a traceback when it closes a connection that is already lost.
logging.getLogger("sqlalchemy.pool").setLevel(logging.CRITICAL)

_SSL_MODES = ("disable", "prefer", "require", "verify-ca", "verify-full")
_SQLITE_HINT = "Write sqlite:///relative/path or sqlite:////absolute/path."
# Asking again would not help, and could lock the account. SQLSTATE for PostgreSQL, numbers for MySQL.
_REFUSALS: dict[object, str] = {
    **dict.fromkeys(("28000", "28P01", 1045, 1698), "UNAUTHENTICATED"),
    **dict.fromkeys(("42501", 1044, 1142, 1143), "PERMISSION_DENIED"),
    **dict.fromkeys(("3D000", 1049), "NOT_FOUND"),
}


class SqlServer(ABC):
    default_port: ClassVar[int] = 0
    has_schemas: ClassVar[bool] = False

    def __init__(self, url: URL, settings: Settings, timeout: float, password: Callable[[], str]) -> None:
        self.system = url.drivername
        self.host = url.host or ""
        self.port = url.port or self.default_port or None
        self.database = url.database or ""
        """Empty for every database of the server."""
        self._url = url
        self._settings = settings
        self._timeout = timeout
        self._password = password

    @property
    def address(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @abstractmethod
    def databases(self) -> list[str]: ...

    def schemas(self, database: str) -> list[str]:
        with self.connection(database) as connection:
            # This fails if the file is not a database.
            inspect(connection).get_view_names()
        return [""]

    @abstractmethod
    def _engine(self, database: str) -> Engine: ...

    def _begin(self, connection: Connection) -> None:  # noqa: B027
        """Makes the session read-only."""

    @contextmanager
    def connection(self, database: str) -> Iterator[Connection]:
        try:
            connection = self._engine(database).connect()
            try:
                self._begin(connection)
                yield connection
            finally:
                # A server that is gone fails here too, which would hide the first cause.
                with suppress(SQLAlchemyError, OSError):
                    connection.close()
        except (SQLAlchemyError, OSError, ShortReadError) as error:
            raise _explained(error) from None

    def _tls(self) -> ssl.SSLContext | bool | None:
        """`False` for no TLS, and `None` for TLS where the server has it."""
        mode, authority = self._url.query.get("sslmode", "prefer"), self._url.query.get("sslrootcert")
        if mode in ("disable", "prefer") and not authority:
            return False if mode == "disable" else None
        file = self._settings.path(Path(str(authority))) if authority else None
        if file and not file.is_file():
            raise ItemError(f"sslrootcert: there is no file {file}", "FAILED_PRECONDITION")
        context = ssl.create_default_context(cafile=file)
        context.check_hostname = mode == "verify-full"
        if mode == "require" and not authority:
            context.verify_mode = ssl.CERT_NONE
        return context

    def _network_engine(self, driver: str, database: str, **arguments: Any) -> Engine:
        url = URL.create(driver, self._url.username, self._password(), self.host, self.port, database or None)
        return create_engine(url, poolclass=NullPool, connect_args=arguments)


class Postgres(SqlServer):
    default_port = 5432
    has_schemas = True

    def databases(self) -> list[str]:
        if self.database:
            return [self.database]
        query = "SELECT datname FROM pg_database WHERE datallowconn AND NOT datistemplate ORDER BY 1"
        with self.connection("postgres") as connection:
            return list(connection.exec_driver_sql(query).scalars())

    def schemas(self, database: str) -> list[str]:
        with self.connection(database) as connection:
            return [name for name in inspect(connection).get_schema_names() if name != "information_schema"]

    def _engine(self, database: str) -> Engine:
        require_extra("databases", "pg8000")
        return self._network_engine(
            "postgresql+pg8000",
            database,
            timeout=self._timeout,
            ssl_context=self._tls(),
            application_name="kgraph",
        )

    def _begin(self, connection: Connection) -> None:
        connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        connection.exec_driver_sql(f"SET LOCAL statement_timeout = {round(self._timeout * 1000)}")
        # The server leaves out the schema of any table on the path, also in a key from another schema.
        connection.exec_driver_sql("SET LOCAL search_path = public")


class MySql(SqlServer):
    default_port = 3306

    def databases(self) -> list[str]:
        if self.database:
            return [self.database]
        own = ("information_schema", "mysql", "performance_schema", "sys")
        with self.connection("") as connection:
            return [name for name in inspect(connection).get_schema_names() if name not in own]

    def _engine(self, database: str) -> Engine:
        require_extra("databases", "pymysql")
        tls = self._tls()
        return self._network_engine(
            "mysql+pymysql",
            database,
            # As text, the driver would send it in Latin-1.
            password=self._password().encode(),
            connect_timeout=self._timeout,
            read_timeout=self._timeout,
            write_timeout=self._timeout,
            ssl=tls or None,
            ssl_disabled=tls is False,
            program_name="kgraph",
        )

    def _begin(self, connection: Connection) -> None:
        connection.exec_driver_sql("SET SESSION TRANSACTION READ ONLY")


class Sqlite(SqlServer):
    def __init__(self, url: URL, settings: Settings, timeout: float, password: Callable[[], str]) -> None:
        super().__init__(url, settings, timeout, password)
        self._file = settings.path(Path(self.database)).resolve()
        if not self._file.is_file():
            raise KgraphError(f"There is no file {self._file}. {_SQLITE_HINT}")
        self.host, self.database = str(self._file), self._file.name

    def databases(self) -> list[str]:
        return [self.database]

    def _engine(self, database: str) -> Engine:
        def connect() -> sqlite3.Connection:
            return sqlite3.connect(f"{self._file.as_uri()}?mode=ro", self._timeout, uri=True)

        return create_engine("sqlite://", creator=connect, poolclass=NullPool)


def sql_server(
    location: str, tls: dict[str, str], settings: Settings, timeout: float, password: Callable[[], str]
) -> SqlServer:
    if location.startswith(SQLITE):
        return Sqlite(
            URL.create("sqlite", database=location.removeprefix(SQLITE)), settings, timeout, password
        )
    try:
        url = make_url(location).update_query_dict(tls)
    except (ArgumentError, ValueError):
        raise KgraphError(f"{location} is not a URL such as postgresql://user@host:5432/database.") from None
    system = url.get_backend_name().lower()
    if system == "sqlite":
        raise KgraphError(f"{location}: {_SQLITE_HINT}")
    if not (url.host and url.username):
        raise KgraphError(f"{location} needs a user and a host, as in {system}://user@host/database.")
    if url.query.keys() - {"sslmode", "sslrootcert"} or url.query.get("sslmode", "prefer") not in _SSL_MODES:
        raise KgraphError(f"{location}: a URL may have sslrootcert, and sslmode={'|'.join(_SSL_MODES)}.")
    if system in ("mysql", "mariadb"):
        return MySql(url.set(drivername=system), settings, timeout, password)
    return Postgres(url.set(drivername="postgresql"), settings, timeout, password)


def _explained(error: BaseException) -> Exception:
    cause = (error.orig if isinstance(error, DBAPIError) else None) or error
    match cause.args:
        case [{"C": code, "M": message}] | [int(code), str(message)] if not isinstance(cause, OSError):
            return ItemError(message, _REFUSALS[code]) if code in _REFUSALS else TransientError(message)
    if isinstance(cause, ShortReadError):
        return TransientError("the server closed the connection")
    beneath = cause.__cause__ or cause
    if isinstance(beneath, OSError):
        return TransientError(f"the connection failed: {beneath.strerror or beneath}")
    return TransientError(str(cause))
