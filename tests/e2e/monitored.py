"""A real Prometheus, with the shipped rules, on the parts of a stack."""

import re
from contextlib import closing

from kgraph_platform.processes.running import supervised
from tests.e2e.profiles import calls
from tests.support.command import Kgraph, free_port, wait_for
from tests.support.manual import PAGES
from tests.support.monitoring import RULES, Prometheus, selectors, status_of

# These need a crawl or spans, and are seen in tests/monitoring.
ELSEWHERE = {
    "kgraph_parser_documents_total",
    "kgraph_receiver_last_span_timestamp_seconds",
    "kgraph_receiver_pairing_ratio",
}


def named_metrics():
    documented = {each.partition("{")[0] for each in PAGES["monitoring.md"].code}
    documented = {each for each in documented if re.fullmatch(r"kgraph_\w+", each)} - ELSEWHERE
    return documented.union(*(selectors(rule["expr"]) for rule in RULES.values()))


def assert_monitored(both):
    stack, port = both.stack, free_port()
    urls = stack.kgraph.json("status")["monitoring"]
    assert urls.keys() == supervised(stack.home).keys() - {"kafka", "jobmanager", "taskmanager"}
    assert f"{urls['indexer']}/metrics" in stack.kgraph("status").stdout
    missing = {each for each in named_metrics() if "gremlin" in urls or "gremlin" not in each}
    both.submit(calls(("prometheus", "indexer")))

    urls["crawl-worker"] = f"http://127.0.0.1:{port}"
    own_port = Kgraph(stack.home, **stack.variables, KGRAPH_MONITORING_PORT=str(port))
    with closing(Prometheus(urls)) as prometheus, own_port.spawn("crawl-worker", cwd=stack.folder) as worker:

        def has_every_metric():
            missing.difference_update([each for each in missing if prometheus.query(each)])
            return not missing

        try:
            prometheus.start()
            wait_for(lambda: all(status_of(f"{url}/readyz") == 200 for url in urls.values()))
            wait_for(has_every_metric, 120)
            wait_for(lambda: prometheus.query('kgraph_job_state{state="running"} == 1'))
            wait_for(lambda: prometheus.query("min(kgraph_probe_success) == 1"))
            wait_for(lambda: prometheus.rule_health() == dict.fromkeys(RULES, "ok"))
        finally:
            print("Not exported:", sorted(missing))
            worker.terminate()
        wait_for(lambda: prometheus.query('ALERTS{alertname="KgraphPartDown", job="kgraph-crawl-worker"}'))
