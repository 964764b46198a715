"""The arguments that tools share, read as assistants write them."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema, model_validator

from kgraph_platform.durations import parse_duration, parse_moment
from kgraph_platform.estate.filter import Filter
from kgraph_platform.store.base import now_ms

# The year 9999, which is the last that can be written out.
LATEST_MS = 253_370_764_800_000
# As milliseconds, these would lie between 1970 and 1973.
_UNIX_SECONDS = range(10**9, 10**11)
_NUMBER_OR_TEXT = WithJsonSchema({"anyOf": [{"type": "string"}, {"type": "integer"}]})


def _moment(value: object) -> object:
    if isinstance(value, str):
        # A date without hyphens has eight digits.
        is_number = value.isdecimal() and len(value) != 8
        # Answers end their own times with "UTC".
        text = "0s" if value == "now" else value.removesuffix(" UTC")
        value = int(value) if is_number else parse_moment(text, now_ms())
    if isinstance(value, int) and value in _UNIX_SECONDS:
        raise ValueError(f"{value} looks like seconds. Give milliseconds, or text like 2h")
    return value


def _duration(value: object) -> object:
    if isinstance(value, str) and not value.isdecimal():
        return round(min(parse_duration(value) * 1000, LATEST_MS))
    return value


Moment = Annotated[int, Field(ge=0, le=LATEST_MS), BeforeValidator(_moment), _NUMBER_OR_TEXT]
Duration = Annotated[int, Field(gt=0), BeforeValidator(_duration), _NUMBER_OR_TEXT]

MOMENT = "How long ago ('2h', '7d'), an ISO 8601 time (UTC by default), or Unix milliseconds."
NAME = "A name as answers show it, in any letter case, such as 'checkout', 'blue/api' or 'db:5433'."
TEAM = "Only what concerns the services that this team owns, such as 'payments' or '@org/payments'."


class Arguments(BaseModel):
    # A misspelt filter that was ignored would give the answer to another question.
    model_config = ConfigDict(extra="forbid", frozen=True, validate_default=True)

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Some assistants fill in every argument, with a blank for those that they do not mean."""
        return {key: value for key, value in given.items() if value not in (None, "")}


class Page(Arguments):
    limit: int = Field(100, ge=1, description="The most items of each list. Fewer come if they are large.")
    offset: int = Field(0, ge=0, description="For the rest of an answer that was cut: see `cut[].next`.")
    part: str = Field("", description="For the rest of an answer that was cut: see `cut[].next`.")


class Filters(Arguments):
    env: str | None = Field(None, description="Only this environment, and what is declared for all.")
    at_unix_ms: Moment | None = Field(None, description=f"The graph as it was then. {MOMENT}")
    live: bool = Field(False, description="Leave imported recordings out.")
    telemetry: bool = Field(False, description="Include dependencies on telemetry back ends.")
    all_variants: bool = Field(False, description="Include variants for tests, examples and local work.")

    @property
    def filter(self) -> Filter:
        return Filter(self.env, self.live, self.telemetry, self.all_variants)
