"""ArangoDB's address, and the account for each role. This module needs no driver."""

from pathlib import Path
from typing import Annotated, ClassVar
from urllib.parse import urlsplit

from pydantic import Field, PositiveInt, SecretStr, field_validator

from kgraph_platform.durations import PositiveSeconds
from kgraph_platform.errors import KgraphError
from kgraph_platform.settings import Section, Settings
from kgraph_platform.store.base import Role

_Name = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,63}$")]


class ArangoSettings(Section):
    table: ClassVar[str] = "arango"

    url: str = Field(
        default="",
        description="ArangoDB's address, such as `https://arango.example.com:8529`. "
        "Without it, the graph is kept in SQLite.",
    )
    database: _Name = Field(default="kgraph", description="The database's name.")
    graph: _Name = Field(default="kgraph", description="The name of the named graph in that database.")
    ca_file: Path | None = Field(
        default=None,
        description="A PEM file of the certificate authorities to trust. "
        "By default the usual public ones are trusted.",
    )
    timeout: PositiveSeconds = Field(default=20, description="The time limit for one request.")
    replication_factor: PositiveInt = Field(
        default=2,
        description="The fewest copies of each collection in a cluster. `kgraph migrate` adds copies and "
        "never removes one. A single server ignores it, and a OneShard database keeps its own.",
    )

    username: str = Field(default="root", description="The account that reads the graph.")
    password: SecretStr = Field(default=SecretStr(""), description="The reader's password.")
    writer_username: str = Field(
        default="", description="The account that writes documents. By default the reader's is used."
    )
    writer_password: SecretStr = Field(default=SecretStr(""), description="The writer's password.")
    migrator_username: str = Field(
        default="",
        description="The account that creates collections and indexes. By default the writer's is used.",
    )
    migrator_password: SecretStr = Field(default=SecretStr(""), description="The migrator's password.")

    @classmethod
    def of(cls, settings: Settings) -> "ArangoSettings":
        """Read the settings, and resolve the CA file against the settings file."""
        arango = settings.section(cls)
        if arango.ca_file is None:
            return arango
        path = settings.path(arango.ca_file)
        if not path.is_file():
            raise KgraphError(f"arango.ca_file: there is no file {path}")
        return arango.model_copy(update={"ca_file": path})

    @field_validator("url")
    @classmethod
    def _is_plain_address(cls, url: str) -> str:
        parts = urlsplit(url)
        if "@" in url:
            raise ValueError("put the account in username and password, not in the URL")
        if url and not (parts.scheme in ("http", "https") and parts.hostname and parts.port != 0):
            raise ValueError("write it like http://127.0.0.1:8529")
        return url.rstrip("/")

    def account(self, role: Role) -> tuple[str, str]:
        """A role without an account of its own uses that of the role below it."""
        if role == "migrator" and self.migrator_username:
            return self.migrator_username, self.migrator_password.get_secret_value()
        if role != "reader" and self.writer_username:
            return self.writer_username, self.writer_password.get_secret_value()
        return self.username, self.password.get_secret_value()
