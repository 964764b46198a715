"""A crawl against its parsers alone, a crawl with no change, and the harness's memory."""

import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from kgraph_platform.crawler.connectors import open_connector
from kgraph_platform.crawler.crawl import crawl
from kgraph_platform.crawler.formats import (
    Document,
    NothingToRead,
    may_be_read,
    media_type_of,
)
from kgraph_platform.crawler.runner.harness import Harness
from kgraph_platform.crawler.runner.ledger import Ledger, ledger_path
from kgraph_platform.crawler.runner.processor import Processor
from kgraph_platform.crawler.runner.service.worker import parse
from kgraph_platform.crawler.settings import CrawlSettings, CrawlSource
from kgraph_platform.settings import Settings
from tests.benchmarks.measure import Figure

FILES_PER_SERVICE = 10

DEPLOYMENT = """apiVersion: apps/v1
kind: Deployment
metadata:
  name: {name}
  namespace: shop
  labels: {{app: {name}, tier: backend}}
spec:
  replicas: 2
  selector:
    matchLabels: {{app: {name}}}
  template:
    metadata:
      labels: {{app: {name}, tier: backend}}
    spec:
      containers:
        - name: {name}
          image: example.org/shop/{name}:1.4.2
          ports:
            - {{name: http, containerPort: 8080}}
          envFrom:
            - configMapRef: {{name: {name}}}
          env:
            - {{name: OTEL_SERVICE_NAME, value: {name}}}
            - {{name: OTEL_EXPORTER_OTLP_ENDPOINT, value: "http://collector:4317"}}
            - {{name: NEXT_URL, value: "http://{other}:80/v1"}}
          readinessProbe:
            httpGet: {{path: /ready, port: http}}
          resources:
            requests: {{cpu: 100m, memory: 128Mi}}
            limits: {{cpu: 500m, memory: 256Mi}}
"""
OPERATION = """  /things{number}/{{id}}:
    get:
      summary: One thing
      parameters:
        - {{name: id, in: path, required: true, schema: {{type: string}}}}
      responses:
        "200":
          description: The thing
          content:
            application/json:
              schema: {{$ref: "#/components/schemas/Thing"}}
        "404": {{description: There is none}}
"""
TABLE = """CREATE TABLE {table} (
  id bigint PRIMARY KEY,
  parent_id bigint REFERENCES {parent} (id),
  title varchar(200) NOT NULL,
  amount numeric(10, 2) NOT NULL DEFAULT 0,
  note text,
  created_at timestamp NOT NULL DEFAULT now()
);
"""


def service_files(number):
    """Every one is of a kind that a parser reads, which is the hardest case for the harness."""
    name, other = f"s{number}", f"s{number // 2}"
    head = f"apiVersion: v1\nmetadata: {{name: {name}, namespace: shop}}\n"
    rpcs = "".join(f"  rpc Call{each}(Thing) returns (Thing);\n" for each in range(5))
    return {
        "deployment.yaml": DEPLOYMENT.format(name=name, other=other),
        "service.yaml": f"{head}kind: Service\nspec:\n  selector: {{app: {name}}}\n"
        "  ports: [{port: 80, targetPort: http}]\n",
        "settings.yaml": f"{head}kind: ConfigMap\ndata:\n  DB_URL: postgres://db:5432/{name}\n  LOG: info\n",
        "catalog-info.yaml": "apiVersion: backstage.io/v1alpha1\nkind: Component\n"
        f"metadata: {{name: {name}}}\n"
        f"spec: {{type: service, owner: team{number % 40}, dependsOn: ['component:{other}']}}\n",
        "openapi.yaml": f"openapi: 3.0.3\ninfo: {{title: {name}, version: '1'}}\npaths:\n"
        + "".join(OPERATION.format(number=each) for each in range(10)),
        "api.proto": f'syntax = "proto3";\npackage {name};\nmessage Thing {{ string id = 1; }}\n'
        f"service Things {{\n{rpcs}}}\n",
        "1_tables.sql": "".join(
            TABLE.format(table=f"{name}_{each}", parent=f"{name}_0") for each in range(3)
        ),
        "2_change.sql": f"ALTER TABLE {name}_0 ADD COLUMN archived boolean NOT NULL DEFAULT false;\n",
        "compose.yaml": "services:\n  app:\n    build: .\n    env_file: .env\n"
        "  db:\n    image: postgres:17\n",
        ".env": "DB_HOST=db\nDB_PORT=5432\nLOG=debug\n",
    }


def write_tree(root, files):
    for number in range(files // FILES_PER_SERVICE):
        folder = root / f"group{number // 100}" / f"s{number}"
        folder.mkdir(parents=True)
        for name, text in service_files(number).items():
            (folder / name).write_text(text)
    return root


def plain_loop(root):
    for path in root.rglob("*"):
        if path.is_file() and may_be_read(path.name):
            data = path.read_bytes()
            with suppress(NothingToRead):
                parse(media_type_of(path.name, path.read_bytes), Document(path.name, data))


def seconds(function, *arguments):
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started


def peak_megabytes():
    # Unlike `ru_maxrss`, this does not begin at the size of the parent process.
    status = Path("/proc/self/status")
    if status.exists():
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) / 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def harness_peak(root, home):
    settings = Settings(home)
    source = CrawlSource(path=root).completed(settings)
    with (
        closing(Ledger(ledger_path(home, source.name))) as ledger,
        closing(Processor(open_connector(source, settings), CrawlSettings())) as processor,
    ):
        Harness(processor, ledger).read()
    return peak_megabytes()


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def timed_crawls(root, home):
    settings, source = Settings(home), CrawlSource(path=root)
    first, *again = (seconds(crawl, settings, source) for _ in range(4))
    return first, min(again), peak_megabytes()


def speed(scratch):
    root = write_tree(scratch / "services", 10_000)
    plain = in_new_process(seconds, plain_loop, root)
    first, again, peak = in_new_process(timed_crawls, root, scratch / "home")
    detail = f"{first:.1f} s into the graph with {CrawlSettings().workers} workers, {plain:.1f} s plain"
    yield Figure("crawl of 10,000 files against a plain loop", first / plain, at_most=2, detail=detail)
    yield Figure(
        "crawl with no change against the first", again / first, at_most=0.1, detail=f"{again:.2f} s"
    )
    yield Figure("memory of that crawl, with packages and publishing", peak, "MB")


def memory(scratch):
    root, written = scratch / "small", 0
    for files in (10_000, 100_000):
        for number in range(written, files):
            path = root / str(number // 100) / f"{number}.proto"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"service S{number} {{ rpc Call(Thing) returns (Thing); }}")
        written = files
        peak = in_new_process(harness_peak, root, scratch / f"home{files}")
        yield Figure(f"harness memory at {files:,} parsed files", peak, "MB")


def run():
    with TemporaryDirectory() as scratch:
        yield from speed(Path(scratch))
        yield from memory(Path(scratch))
