"""The flag that the commands which listen share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

_Command = TypeVar("_Command", bound=Callable[..., Any])


def allow_anonymous_option(lacking: str) -> Callable[[_Command], _Command]:
    return click.option(
        "--allow-anonymous", is_flag=True, help=f"Listen beyond loopback without a {lacking}."
    )
