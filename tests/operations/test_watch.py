from threading import Event

import pytest
from pydantic import SecretStr

from kgraph_platform.errors import FormatTooNewError, KgraphError
from kgraph_platform.operations import webhook
from kgraph_platform.operations.advice import in_ui_terms
from kgraph_platform.operations.recovery import SETTLED_MS, Recovery
from kgraph_platform.operations.settings import DagsterSettings
from kgraph_platform.operations.verdict import Verdict, cannot_tell, run_checks, unanswered
from kgraph_platform.operations.watch import Watch
from tests.support.dagster import Webhook

ENDED = Verdict("failed", "It ended.", {"needs_recovery": True})
SICK = Verdict("failed", "It is sick.")
RUNNING = Verdict("ok", "It runs.")
STOPPED = Verdict("warning", "It is stopped.")
UNKNOWN = cannot_tell("no answer")
OPTIONS = DagsterSettings(recovery_backoff=60, recovery_attempts=4)


def attempts(verdict_at):
    """The seconds of a day at which recovery is tried."""
    recovery, times = Recovery(), []
    for second in range(0, 86_400, 30):
        job, now = verdict_at(second), (10**9 + second) * 1000
        recovery = recovery.after(job, now)
        if recovery.is_due(job, OPTIONS, now):
            recovery = recovery.attempted(now)
            times.append(second)
    return times


def test_recovery_backs_off_and_gives_up():
    assert attempts(lambda _: ENDED) == [0, 60, 180, 420]
    assert "no attempt left" in Recovery(4).annotate(ENDED, OPTIONS).detail


@pytest.mark.parametrize("job", [SICK, STOPPED, UNKNOWN, RUNNING])
def test_only_a_job_that_ended_by_itself_is_recovered(job):
    assert attempts(lambda _: job) == []


def test_a_job_that_keeps_ending_reaches_the_cap():
    assert len(attempts(lambda second: RUNNING if second % 300 else ENDED)) == 4


def test_a_job_that_had_settled_gets_new_attempts():
    period = 2 * SETTLED_MS // 1000
    assert attempts(lambda second: RUNNING if second % period else ENDED) == list(range(0, 86_400, period))


def test_a_change_and_the_heartbeat_are_recorded():
    cursor, recorded = None, []
    for second in range(0, 2_000, 30):
        watch = Watch.parse(cursor)
        if watch.should_record("check", "bad" if 300 <= second < 360 else "good", second * 1000, 900):
            recorded.append(second)
        cursor = watch.to_cursor()
    assert recorded == [0, 300, 360, 1_260]


def test_a_failure_and_its_end_are_each_news_once():
    watch, told = Watch(), []
    for verdict in (UNKNOWN, RUNNING, STOPPED, ENDED, UNKNOWN, SICK, UNKNOWN, RUNNING, UNKNOWN, RUNNING):
        if news := watch.news("check", verdict):
            told.append((news, verdict))
            watch.announced("check")
    assert told == [("failure", ENDED), ("recovery", RUNNING)]


def test_only_a_check_that_stays_unanswered_fails():
    cursor, states, silent = None, [], unanswered("the store is down")
    for minute, verdict in enumerate([silent, silent, RUNNING, silent, silent, silent, *[UNKNOWN] * 3]):
        watch = Watch.parse(cursor)
        states.append(watch.with_deadline("check", verdict, minute * 60_000, 120).state)
        cursor = watch.to_cursor()
    assert states == ["unknown", "unknown", "ok", "unknown", "unknown", "failed", *["unknown"] * 3]


def test_a_check_that_raises_or_hangs_costs_only_itself(settings):
    released = Event()
    try:
        checks = [lambda _: {}["s3cret"], lambda _: released.wait(), lambda _: RUNNING]
        raised, hung, well = run_checks(checks, settings, seconds=0.3)
    finally:
        released.set()
    assert raised.is_unanswered and raised.detail == "Cannot tell: the check raised KeyError."
    assert hung.is_unanswered and well == RUNNING


@pytest.mark.parametrize(
    ("text", "worded"),
    [
        ("Run `kgraph migrate`.", "Launch `deploy`."),
        ("Otherwise run `kgraph rebuild`.", "Otherwise launch `rebuild`."),
        ("afresh with `kgraph job drop-state`", "afresh with the job `drop_state`"),
        ("`kgraph forget shop` removes it", "the job `forget_source` removes it"),
        (
            "`kgraph job deploy --from PATH`",
            "the job `deploy` with `restore_from` in the config of `flink_job`",
        ),
        ("Run `kgraph up`.", "Run `kgraph up`."),
        ("or add --even-if-empty.", "or set `even_if_empty: true` for `rebuild_store` in the Launchpad."),
        ("Try a longer --since.", "Give the source a longer `since` in kgraph.toml."),
        ("Raise --limit.", "Raise the source's `limit` in kgraph.toml."),
        ("`kgraph up` creates it.", "Launch `deploy` to create it."),
        ("git checkout --force failed", "git checkout --force failed"),
    ],
)
def test_advice_names_the_job_in_place_of_its_command(text, worded):
    assert in_ui_terms(text) == worded


def test_a_cursor_of_a_later_release_is_refused():
    with pytest.raises(FormatTooNewError, match="cursor"):
        Watch.parse('{"version": 2}')


def test_the_webhook_gets_the_detail_as_text():
    with Webhook() as hook:
        verdict = Verdict("failed", "<!here>", step="Start it.")
        webhook.post(SecretStr(hook.url), "failure", "indexer", "is_keeping_up", verdict, "runbook.md#a")
    assert hook.posts == [
        {
            "version": 1,
            "event": "failure",
            "asset": "indexer",
            "check": "is_keeping_up",
            "detail": "<!here>",
            "next_step": "Start it.",
            "runbook": "runbook.md#a",
            "text": "kgraph: indexer failed its check is_keeping_up. &lt;!here&gt;\n"
            "Next: Start it.\nRunbook: runbook.md#a",
        }
    ]


def test_a_failed_post_does_not_name_the_url():
    with Webhook() as hook:
        hook.status = 500
        with pytest.raises(KgraphError, match="status 500") as refused:
            webhook.post(SecretStr(hook.url), "failure", "a", "b", SICK, "")
    with pytest.raises(KgraphError, match="cannot be reached") as unreached:
        webhook.post(SecretStr(hook.url), "failure", "a", "b", SICK, "")
    assert "s3cret" not in f"{refused.value} {unreached.value}"
