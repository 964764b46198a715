"""`kgraph.toml` and the `KGRAPH_*` variables that override it."""

import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import AfterValidator, ValidationError
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict, SettingsError

from kgraph_platform.errors import KgraphError

CREDENTIAL_PREFIX = "urn:robos:pass:"
_CREDENTIAL_NAME = re.compile(rf"{CREDENTIAL_PREFIX}\w[\w@+. -]*(/\w[\w@+. -]*)*")

_PATHS = ("home", "registry")
_TABLES = (
    "arango",
    "backup",
    "crawl",
    "dagster",
    "drift",
    "explorer",
    "flink",
    "gremlin",
    "identity",
    "indexer",
    "kafka",
    "lifecycle",
    "monitoring",
    "prometheus",
    "pull",
    "receiver",
    "store",
    "traces",
)


def _checked_credential(name: str) -> str:
    # What was given is left out of the message, since it may be the secret itself.
    if not _CREDENTIAL_NAME.fullmatch(name):
        raise ValueError(f"a credential is the name of a secret, such as {CREDENTIAL_PREFIX}databases/orders")
    return name


CredentialName = Annotated[str, AfterValidator(_checked_credential)]


class Section(BaseSettings):
    """One table of `kgraph.toml`. Its key `k` is also the variable `KGRAPH_<TABLE>_<K>`."""

    table: ClassVar[str]
    # A command imports more sections than it reads, so each one's validator is built on first use.
    model_config = SettingsConfigDict(extra="forbid", frozen=True, env_ignore_empty=True, defer_build=True)

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings

    def __init__(self, **values: Any) -> None:
        super().__init__(_env_prefix=f"KGRAPH_{self.table.upper()}_", **values)


SectionT = TypeVar("SectionT", bound=Section)


@dataclass(frozen=True)
class Settings:
    """The paths of the data folder and the user's registry. Each part reads its own table with `section`."""

    home: Path
    registry: Path | None = None
    file: Path = Path("kgraph.toml")
    tables: dict[str, Any] = field(default_factory=dict, repr=False)

    @classmethod
    def load(cls) -> "Settings":
        named = os.environ.get("KGRAPH_CONFIG")
        file = Path(named or "kgraph.toml").absolute()
        tables = _read(file) if named or file.exists() else {}

        def path(key: str) -> Path | None:
            if value := os.environ.get(f"KGRAPH_{key.upper()}"):
                return Path(value).expanduser().absolute()
            return file.parent / Path(tables[key]).expanduser() if key in tables else None

        return cls(path("home") or file.parent / ".kgraph", path("registry"), file, tables)

    def reread(self, *names: str) -> "Settings":
        """With these tables as the file has them now."""
        current = _read(self.file) if self.file.exists() else {}
        return replace(self, tables=self.tables | {name: current.get(name, {}) for name in names})

    def section(self, model: type[SectionT]) -> SectionT:
        try:
            return model(**self.tables.get(model.table, {}))
        except SettingsError as error:
            raise KgraphError(f"KGRAPH_{model.table.upper()}_*: {error}; write it as JSON") from None
        except ValidationError as error:
            # The rejected value is left out, since it may be a password.
            faults = (
                f"{self._place(model, fault['loc'])}: {_reason(model, fault)}" for fault in error.errors()
            )
            raise KgraphError("\n".join(faults)) from None

    def path(self, written: Path) -> Path:
        """Resolve a path from the settings against the folder of the settings file."""
        return self.file.parent / written.expanduser()

    def _place(self, model: type[Section], location: tuple[int | str, ...]) -> str:
        variable = "_".join(map(str, ("kgraph", model.table, *location[:1]))).upper()
        if variable in os.environ:
            return variable
        return f"{self.file}: {'.'.join(map(str, (model.table, *location)))}"


def _reason(model: type[Section], fault: Mapping[str, Any]) -> str:
    if fault["type"] != "extra_forbidden":
        return str(fault["msg"]).removeprefix("Value error, ")
    key, *inner = fault["loc"]
    # TOML puts a key that follows a table's heading into that table.
    if fault["loc"][-1] in _PATHS:
        return "unknown setting here; write it at the top of the file, before any table"
    return "unknown setting" + ("" if inner else _suggestion(str(key), model.model_fields))


def _suggestion(key: str, known: Iterable[str]) -> str:
    near = get_close_matches(key.lower(), known, n=1)
    return f"; did you mean '{near[0]}'?" if near else ""


def _read(file: Path) -> dict[str, Any]:
    try:
        tables = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise KgraphError(f"{file}: {error}") from None
    for key, value in tables.items():
        if key not in _PATHS + _TABLES:
            raise KgraphError(f"{file}: unknown setting '{key}'{_suggestion(key, _PATHS + _TABLES)}")
        if not isinstance(value, str if key in _PATHS else dict):
            raise KgraphError(f"{file}: '{key}' must be a {'path in quotes' if key in _PATHS else 'table'}")
    return tables
