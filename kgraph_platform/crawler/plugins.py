"""A plug-in is a module in one of the crawler's packages that lists what it adds."""

from importlib import import_module
from pkgutil import iter_modules
from typing import Any


def listed_in(package: str, list_name: str) -> list[Any]:
    names = (f"{package}.{module.name}" for module in iter_modules(import_module(package).__path__))
    return [listed for name in names for listed in getattr(import_module(name), list_name, ())]
