"""The explorer's web application, and serving it."""

import mimetypes
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles

from kgraph_platform.engines.profile import open_store
from kgraph_platform.errors import KgraphError
from kgraph_platform.estate.snapshot import BeforeLogError, check_reach
from kgraph_platform.explorer import routes
from kgraph_platform.explorer.guard import Guard
from kgraph_platform.explorer.openapi import Problem, describe
from kgraph_platform.explorer.reader import Reader
from kgraph_platform.explorer.settings import ExplorerSettings
from kgraph_platform.questions.impact import NoImpactError
from kgraph_platform.questions.prometheus import TrafficError
from kgraph_platform.questions.view import AmbiguousNameError, UnknownNameError
from kgraph_platform.serving import bind, serving_http
from kgraph_platform.settings import Settings

_PAGE = Path(__file__).with_name("page")


@contextmanager
def serving_explorer(
    settings: Settings,
    host: str | None = None,
    port: int | None = None,
    *,
    allow_anonymous: bool = False,
    at_unix_ms: int | None = None,
) -> Iterator[str]:
    """Serves from a thread, and gives the URL. The data folder need not hold a graph yet.

    `at_unix_ms` is the time of each answer that is asked for no other.
    """
    if at_unix_ms is not None:
        with open_store(settings) as store:
            check_reach(store, at_unix_ms)
    explorer = settings.section(ExplorerSettings).with_flags(
        host=host, port=port, allow_anonymous=allow_anonymous
    )
    with (
        bind(explorer, explorer.port, "port") as listener,
        closing(Reader(settings)) as reader,
        serving_http(explorer_app(reader, explorer, at_unix_ms), explorer, listener) as url,
    ):
        yield url


def explorer_app(reader: Reader, explorer: ExplorerSettings, at_unix_ms: int | None = None) -> FastAPI:
    # FastAPI's own documentation pages load their scripts from the internet.
    app = FastAPI(title="kgraph explorer", version=version("kgraph"), openapi_url=None)
    app.state.reader, app.state.max_nodes, app.state.at_ms = reader, explorer.max_nodes, at_unix_ms
    app.include_router(routes.router)
    app.add_route("/api/openapi.json", lambda _: JSONResponse(describe(app, routes.ANSWER_TYPES)))
    app.add_route("/healthz", lambda _: PlainTextResponse("ok\n"))
    # Windows may know another type for scripts, with which a browser runs no module.
    mimetypes.add_type("text/javascript", ".js")
    app.mount("/", StaticFiles(directory=_PAGE, html=True))
    app.add_exception_handler(KgraphError, _explain)
    app.add_exception_handler(RequestValidationError, _explain)
    app.add_middleware(Guard, explorer)
    return app


def _explain(_: Request, error: Exception) -> JSONResponse:
    status, problem = 503, Problem(detail=str(error))
    if isinstance(error, UnknownNameError):
        status, problem["choices"] = 404, error.suggestions
    elif isinstance(error, NoImpactError | BeforeLogError):
        status = 422
    elif isinstance(error, TrafficError):
        status = 502
    elif isinstance(error, AmbiguousNameError):
        status, problem["choices"] = 409, error.choices
    elif isinstance(error, RequestValidationError):
        faults = (f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors())
        status, problem["detail"] = 422, "; ".join(faults)
    return JSONResponse(problem, status)
