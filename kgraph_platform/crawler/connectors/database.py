"""The catalog of a PostgreSQL, MySQL, MariaDB or SQLite database. An item is one schema."""

from collections.abc import Iterator
from urllib.parse import quote

import msgspec

from kgraph_platform.crawler.connectors import EXCLUDED, Item, Skip, Unlisted
from kgraph_platform.crawler.connectors.remote import Options, Remote, address_of, key_of, options_of
from kgraph_platform.crawler.connectors.tuples import ItemError, TransientError
from kgraph_platform.crawler.formats.database import SCHEMA, Schema, Server
from kgraph_platform.crawler.settings import CrawlSource
from kgraph_platform.errors import require_extra
from kgraph_platform.settings import Settings


class DatabaseOptions(Options):
    server: str | None = None
    """The host and port by which services know it, if the crawl takes another way there."""
    sslmode: str | None = None
    sslrootcert: str | None = None


class Database(Remote):
    schemes = ("postgresql", "postgres", "mysql", "mariadb", "sqlite")

    def __init__(self, source: CrawlSource, settings: Settings) -> None:
        super().__init__(source, settings)
        require_extra("databases", "sqlalchemy")
        from kgraph_platform.crawler.connectors.live.sql_servers import sql_server

        options = options_of(source, DatabaseOptions)
        tls = options.model_dump(include={"sslmode", "sslrootcert"}, exclude_none=True)
        self._sql = sql = sql_server(
            source.location, tls, settings, options.timeout, lambda: self.secrets.get(source.credential)
        )
        if sql.port is None:
            self._server = Server(sql.system, sql.system, scope=f"file{quote(sql.host)}")
        else:
            self._server = Server(sql.system, *address_of(options.server or sql.address, sql.default_port))

    def listing(self) -> Iterator[Item | Skip | Unlisted]:
        for database in self._sql.databases():
            folder = key_of(database, "")
            if self.is_excluded(folder):
                yield Skip(folder, EXCLUDED)
                continue
            try:
                schemas = self._sql.schemas(database)
            except (TransientError, ItemError) as error:
                if self._sql.database:
                    raise
                yield Unlisted(folder, str(error))
            else:
                yield from (Item(key_of(database, schema or "tables"), None, SCHEMA) for schema in schemas)

    def read(self, *names: str) -> bytes:
        from kgraph_platform.crawler.connectors.live.sql_tables import tables_of

        database, schema = names[0], names[1] if self._sql.has_schemas else ""
        with self._sql.connection(database) as connection:
            tables = tables_of(connection, schema or None)
        return msgspec.json.encode(Schema(self._server, database, schema, tables))


CONNECTORS = [Database]
