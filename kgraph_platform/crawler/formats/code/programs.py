"""Whether a program starts in a file, and which features of its framework the file switches on."""

import re

from kgraph_platform.crawler.formats.code.nodes import last_name, line_of
from kgraph_platform.crawler.formats.code.syntax import Source
from kgraph_platform.crawler.formats.common.word_sets import word_set
from kgraph_platform.regexes import regex

_FEATURES = word_set("LoadBalanced SpringCloudApplication RefreshScope")
# By language: the calls that make a server or a worker, as `receiver.name` or as a name alone.
_JVM = word_set("""
    SpringBootApplication SpringCloudApplication EnableAutoConfiguration SpringApplication.run runApplication
    Micronaut.run Micronaut.build
    Quarkus.run QuarkusMain ApplicationPath embeddedServer ServerBuilder.forPort Javalin.create
    HttpServer.create createHttpServer
""")
_SERVERS = {
    "java": _JVM,
    "kotlin": _JVM,
    "python": word_set("""
        Flask FastAPI Sanic Quart Starlette Litestar Celery get_wsgi_application get_asgi_application run_app
        uvicorn.run grpc.server serve_forever start_consuming run_forever app.listen
    """),
    "go": word_set("""
        ListenAndServe ListenAndServeTLS Serve net.Listen grpc.NewServer gin.Default gin.New echo.New
        fiber.New micro.NewService kratos.New
    """),
    "javascript": word_set("""
        app.listen server.listen fastify.listen http.listen createServer NestFactory.create express Koa
        fastify Fastify NestFactory.createMicroservice bindAsync Bun.serve Deno.serve Hapi.server
    """),
    "csharp": word_set("""
        WebApplication.CreateBuilder WebApplication.CreateSlimBuilder Host.CreateDefaultBuilder WebHostBuilder
        Host.CreateApplicationBuilder WebHost.CreateDefaultBuilder
    """),
    "php": word_set("AppFactory.create Request.capture Request.createFromGlobals handleRequest"),
    "ruby": word_set("run_till_terminated run_till_terminated_or_interrupted application.initialize! run!"),
    "rust": word_set(
        "HttpServer.new axum.serve Server.bind Server.builder TcpListener.bind rocket.build warp.serve"
    ),
}
_SERVER_CALLS = {
    language: {call.rpartition(".")[2] for call in calls} for language, calls in _SERVERS.items()
}
_PYTHON_MAIN = regex(r"""^if __name__ == ["']__main__""", re.MULTILINE)


def features(source: Source) -> dict[str, int]:
    """Each with its line."""
    calls = source.calls.values() if source.grammar in ("java", "kotlin") else ()
    return {
        call.name: line_of(call.node)
        for call in calls
        if (call.name.startswith("Enable") or call.name in _FEATURES) and (call.node.text or b"")[:1] in b"@E"
    }


def entry_point(source: Source, language: str, key: str) -> tuple[int, bool] | None:
    """Its line, and whether it is evidently a server or a worker."""
    main = next(
        (line_of(function.node) for function in source.functions if function.name in ("main", "Main")), 0
    )
    if language == "python":
        found = _PYTHON_MAIN.search(source.text)
        main = source.text.count("\n", 0, found.start()) + 1 if found else 0
    elif language in ("javascript", "php", "ruby"):
        main = 0
    for call in source.calls.values():
        if call.name in _SERVER_CALLS[language] and (
            call.name in _SERVERS[language] or f"{last_name(call.receiver)}.{call.name}" in _SERVERS[language]
        ):
            return main or line_of(call.node), True
    if key.endswith("config.ru") or (language == "ruby" and "sinatra" in dict(source.imports)):
        return 1, True
    return (main or 1, False) if main or key.rpartition("/")[2] == "Program.cs" else None
