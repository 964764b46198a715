"""The API's OpenAPI description."""

from typing import Any, NotRequired, TypedDict

import msgspec
from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi


class Problem(TypedDict):
    detail: str
    choices: NotRequired[list[str]]


_FAILURES = {
    "401": "A token is set, and the request lacks it.",
    "404": "Nothing has that name. `choices` holds similar ones.",
    "409": "Several things have that name. `choices` holds a name for each.",
    "422": "A parameter is missing or wrong.",
    "502": "Traffic was asked for, and no Prometheus is set or it cannot be asked.",
    "503": "There is no graph yet, or it cannot be read.",
}


def describe(app: FastAPI, answer_types: dict[str, Any]) -> dict[str, Any]:
    """The answers' schemas come from msgspec, since pydantic reads no `typing.TypedDict` on Python 3.11."""
    description = get_openapi(title=app.title, version=app.version, routes=app.routes)
    (problem, *answers), schemas = msgspec.json.schema_components(
        [Problem, *answer_types.values()], ref_template="#/components/schemas/{name}"
    )
    failures = {status: _response(text, problem) for status, text in _FAILURES.items()}
    for path, answer in zip(answer_types, answers, strict=True):
        description["paths"][path]["get"]["responses"] = {"200": _response("The answer.", answer), **failures}
    token = {"token": {"type": "http", "scheme": "bearer"}}
    return description | {
        "components": {"schemas": schemas, "securitySchemes": token},
        "security": [{}, {"token": []}],
    }


def _response(text: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"description": text, "content": {"application/json": {"schema": schema}}}
