"""The faults. Each does its harm, undoes what only an operator could undo, and says what it did."""

import os
import signal
import struct
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil
from confluent_kafka import Producer

from kgraph_platform.durations import NS_PER_MS, NS_PER_SECOND
from kgraph_platform.engines.streaming.records import DeadLetter
from kgraph_platform.kafka.clients import Writer
from kgraph_platform.processes.running import supervised
from tests.e2e.profiles import calls
from tests.faults.trial import has_succeeded
from tests.support.command import wait_for
from tests.support.kafka import read_topic

PARTS = ("kafka", "jobmanager", "taskmanager", "indexer", "gremlin")
# Flink gives a silent peer up after 50 s, and a lease lasts 30 s.
FREEZE_SECONDS = (5, 20, 40, 60)


def kill(part, trial):
    trial.stack.kill(part)
    trial.ask_status()
    return "SIGKILL"


def freeze(part, trial):
    leader = psutil.Process(trial.stack.pid(part))
    processes, seconds = [leader, *leader.children(recursive=True)], trial.dice.choice(FREEZE_SECONDS)
    end = time.monotonic() + seconds
    try:
        for process in processes:
            process.suspend()
        trial.ask_status()
        time.sleep(max(0, end - time.monotonic()))
    finally:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.resume()
    return f"for {seconds} s or more"


def fill_the_disk(trial):
    """Whatever a part frees is taken again. Kafka ends, if it has not, and so has its logs to recover."""
    filler, seconds = trial.stack.folder / "filler", trial.dice.randrange(15, 40)
    assert os.path.ismount(trial.stack.folder), "only the campaign's own disk may be filled"
    with filler.open("wb", buffering=0) as file:
        for second in range(seconds):
            with suppress(OSError):
                while file.write(bytes(2**20)):
                    pass
            if second == 2 and (kafka := supervised(trial.stack.home)["kafka"]).is_alive():
                os.kill(kafka.pid, signal.SIGKILL)
            if second == seconds // 2:
                trial.ask_status()
            time.sleep(1)
    filler.unlink()
    return f"for {seconds} s"


def skew_the_servers_clock(trial):
    """That of Kafka, Flink and Gremlin, against the receiver's and the indexer's.

    The job restarts while the clock is ahead. Its next restart must not wait for that time to come.
    """
    minutes = trial.dice.randrange(5, 45)
    try:
        set_servers_clock(trial.stack, 60 * minutes)
        trial.stack.kill("taskmanager")
        time.sleep(20)
        set_servers_clock(trial.stack, -60 * minutes)
        time.sleep(10)
    finally:
        set_servers_clock(trial.stack, 0)
    trial.await_recovery()
    trial.stack.kill("taskmanager")
    return f"{minutes} min each way"


def set_servers_clock(stack, seconds):
    with Path(stack.variables["KGRAPH_TEST_SKEW"]).open("r+b") as skew:
        skew.write(struct.pack("q", seconds))


def skew_a_senders_clock(trial):
    """In the evidence, and in the time that Kafka is given for the record."""
    kafka, failures = trial.stack.kafka, []
    producer = Producer(kafka.client_config() | {"on_delivery": lambda error, _: failures.append(error)})
    hours = [-72, -2, 0.5, 2, 24 * 365]
    for offset in trial.dice.sample(hours, len(hours)):
        at_ns = time.time_ns() + round(offset * 3600 * NS_PER_SECOND)
        messages = calls((f"skewed-{trial.dice.random()}", "hub"), at_ns=at_ns)
        for message in messages:
            for partition in range(kafka.partitions):
                producer.produce(
                    kafka.topics.evidence, message, None, partition, timestamp=at_ns // NS_PER_MS
                )
        producer.flush()
        trial.expect(messages)
        time.sleep(1)
    assert not any(failures), f"Kafka refused evidence: {[each for each in failures if each]}"
    return "from three days behind to a year ahead"


def duplicate_records(trial):
    topic = trial.stack.kafka.topics.evidence
    earlier = [value for _, value in read_topic(trial.stack.kafka, topic) if value]
    again = trial.dice.choices(earlier, k=300)
    trial.both.write(topic, again)
    trial.expect(again)
    return f"{len(again)} of {len(earlier)}"


def reorder_records(trial):
    held = []
    for _ in range(100):
        held += trial.new_evidence()
        time.sleep(0.1)
    trial.expect(held)
    trial.both.write(trial.stack.kafka.topics.evidence, trial.dice.sample(held, len(held)))
    return f"{len(held)} held back and shuffled"


def damage_records(trial):
    """Damaged evidence that can still be read counts in both profiles. The rest are dead letters."""
    kafka, dice = trial.stack.kafka, trial.dice

    def damaged(value):
        at = dice.randrange(1, len(value))
        return dice.choice([value[:at], value[:at] + dice.randbytes(1) + value[at + 1 :], value[at:]])

    evidence = [damaged(message) for _ in range(100) for message in trial.new_evidence()]
    trial.both.write(kafka.topics.evidence, evidence)
    trial.expect(evidence)
    cut = set()
    for topic in (kafka.topics.declarations, kafka.topics.events, kafka.topics.records):
        whole = [value for _, value in read_topic(kafka, topic) if value and value.endswith(b"}")]
        values = [value[: dice.randrange(1, len(value))] for value in dice.choices(whole, k=20)]
        Writer(kafka).write(topic, [(f"damaged {dice.random()}", value) for value in values])
        cut.update(values)

    def dead_letters():
        return {DeadLetter.parse(value).payload for _, value in read_topic(kafka, kafka.topics.dead_letters)}

    wait_for(lambda: cut <= dead_letters())
    return f"{len(evidence)} of evidence, and {len(cut)} of the other topics"


def upgrade(trial):
    """New code and another parallelism, with the TaskManager killed at some point of the deploy."""
    stack = trial.stack
    with (stack.code / "flink_jobs" / "lifecycle_job.py").open("a") as source:
        source.write("# A later release.\n")
    others = sorted({"1", "2", "3"} - {stack.variables.get("KGRAPH_FLINK_PARALLELISM", "1")})
    stack.variables["KGRAPH_FLINK_PARALLELISM"] = parallelism = trial.dice.choice(others)
    delay = trial.dice.uniform(1, 25)
    with stack.spawn("job", "deploy") as deploy:
        time.sleep(delay)
        with suppress(ProcessLookupError):
            stack.kill("taskmanager")
        has_succeeded(deploy)
    stack.run("job", "deploy")
    return f"to parallelism {parallelism}, with a kill after {delay:.0f} s"


FAULTS = {
    **{f"kill-{part}": partial(kill, part) for part in PARTS},
    **{f"freeze-{part}": partial(freeze, part) for part in PARTS},
    "full-disk": fill_the_disk,
    "skew-servers": skew_the_servers_clock,
    "skew-sender": skew_a_senders_clock,
    "duplicate": duplicate_records,
    "reorder": reorder_records,
    "damage": damage_records,
    "upgrade": upgrade,
}
