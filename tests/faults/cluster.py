"""More than one of each: three brokers with three replicas, and two TaskManagers at parallelism 2."""

import subprocess
from contextlib import ExitStack, contextmanager

import httpx
from confluent_kafka.admin import AdminClient

from tests.faults.trial import RECOVERY_SECONDS, VARIABLES
from tests.support.command import Kgraph, free_port, wait_for
from tests.support.kafka_cluster import CONTROLLER, running_cluster
from tests.support.stack import Stack

# With three partitions, each broker leads one of every topic.
_KAFKA = {"KGRAPH_KAFKA_PARTITIONS": "3", "KGRAPH_KAFKA_REPLICATION_FACTOR": "3"}
_BROKERS = {"offsets.topic.replication.factor": 3, "broker.session.timeout.ms": 9_000}


class ClusterStack(Stack):
    def __init__(self, folder, brokers):
        servers = ",".join(f"127.0.0.1:{port}" for port, _ in brokers.ports)
        super().__init__(folder, **VARIABLES, **_KAFKA, KGRAPH_KAFKA_BOOTSTRAP_SERVERS=servers)
        self.brokers, self.nodes = brokers, {}
        self.flink_url = f"http://127.0.0.1:{self.variables['KGRAPH_FLINK_PORT']}"
        self.variables |= {
            "KGRAPH_FLINK_URL": self.flink_url,
            "KGRAPH_FLINK_STATE_DIR": str(folder / "state"),
            "KGRAPH_FLINK_PARALLELISM": "2",
        }

    def start_node(self, name, role):
        own = {"KGRAPH_HOME": str(self.folder / name), "KGRAPH_MONITORING_PORT": str(free_port())}
        (self.home / "logs").mkdir(parents=True, exist_ok=True)
        with (self.home / "logs" / f"{name}.log").open("ab") as log:
            kgraph = Kgraph(self.folder / name, **self.variables | own)
            self.nodes[name] = kgraph.spawn("flink", role, stdout=log, stderr=subprocess.STDOUT)

    def ask_flink(self, path):
        return httpx.get(self.flink_url + path, trust_env=False, timeout=60).json()

    def await_taskmanagers(self, count):
        def has_them():
            try:
                return self.ask_flink("/overview").get("taskmanagers") == count
            except httpx.HTTPError:
                return False

        wait_for(has_them, RECOVERY_SECONDS)

    def busy_slots(self):
        """Of each TaskManager."""
        managers = self.ask_flink("/taskmanagers")["taskmanagers"]
        return sorted(manager["slotsNumber"] - manager["freeSlots"] for manager in managers)


@contextmanager
def running(folder):
    with running_cluster(folder / "brokers", **_BROKERS) as brokers, ExitStack() as leaving:
        stack = ClusterStack(folder / "cluster", brokers)
        leaving.callback(lambda: [node.kill_tree() for node in stack.nodes.values()])
        stack.start_node("jobmanager", "jobmanager")
        for name in ("taskmanager-1", "taskmanager-2"):
            stack.start_node(name, "taskmanager")
        stack.await_taskmanagers(2)
        yield leaving.enter_context(stack.running())


def kill_a_leader(trial):
    """The graph must go on filling while the broker is away."""
    stack = trial.stack
    admin = AdminClient(stack.kafka.client_config() | {"log_level": 0})

    def partitions():
        topics = admin.list_topics(timeout=60).topics
        return [partition for name in stack.kafka.topics for partition in topics[name].partitions.values()]

    assert {len(partition.replicas) for partition in partitions()} == {3}
    leaders = [partition.leader for partition in partitions()]
    node = trial.dice.choice(sorted(set(leaders) - {CONTROLLER}))
    stack.brokers.kill(node)
    trial.ask_status()
    wait_for(lambda: all(partition.leader not in (node, -1) for partition in partitions()), RECOVERY_SECONDS)
    trial.await_recovery()
    stack.brokers.start(node)
    wait_for(lambda: all(len(partition.isrs) == 3 for partition in partitions()), RECOVERY_SECONDS)
    return f"SIGKILL of the leader of {leaders.count(node)} partitions"


def kill_a_taskmanager(trial):
    """The other one takes over."""
    stack = trial.stack
    assert stack.busy_slots() == [1, 1]
    name = trial.dice.choice(["taskmanager-1", "taskmanager-2"])
    stack.nodes[name].kill_tree()
    wait_for(lambda: stack.busy_slots() == [2], RECOVERY_SECONDS)
    stack.start_node(name, "taskmanager")
    stack.await_taskmanagers(2)
    return "SIGKILL of one of two"


def rescale(trial):
    stack = trial.stack
    stack.variables["KGRAPH_FLINK_PARALLELISM"] = "1"
    assert "from that savepoint" in stack.run("job", "deploy")
    wait_for(lambda: stack.busy_slots() == [0, 1])
    return "from 2 to 1"


FAULTS = {
    "cluster-kill-leader": kill_a_leader,
    "cluster-kill-taskmanager": kill_a_taskmanager,
    "cluster-rescale": rescale,
}
