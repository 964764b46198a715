"""Merges and expires an element's contributors, and makes one event for each change."""

from collections.abc import Callable

from kgraph_platform.lifecycle.policy import Policy
from kgraph_platform.lifecycle.state import Contributor, Deadlines, ElementState, Head, Winners
from kgraph_platform.model.contributions import Sighting
from kgraph_platform.model.elements import Attributes, Element, payload_hash
from kgraph_platform.model.events import Event
from kgraph_platform.model.provenance import LIVE
from kgraph_platform.model.tally import Tally

# Contributors past the cap share one slot, so the element stays alive. No pinned source can take this name.
_OVERFLOW_ID = LIVE.name


class Lifecycle:
    def __init__(self, policy: Policy, tally: Tally, run_id: str = "") -> None:
        """With a new `run_id`, each element's first refresh publishes it again, changed or not."""
        self._policy = policy
        self._tally = tally
        self._run_id = run_id

    def observe(self, state: ElementState, sighting: Sighting, now_ns: int) -> Event | None:
        (element, contributor_id, ttl_ns), observed_ns = sighting
        if frame := state.read_head():
            head = Head.from_frame(frame)
            earlier = state.read_contributor(contributor_id)
        else:
            head = Head(element.with_attributes({}), now_ns if ttl_ns is None else observed_ns, {})
            earlier = None
        if earlier is None and ttl_ns is not None and head.contributor_count >= self._policy.max_contributors:
            self._warn_of_cap(head, element)
            contributor_id, earlier = _OVERFLOW_ID, state.read_contributor(_OVERFLOW_ID)
        before = Contributor.from_frame(earlier) if earlier else None
        after = self._renewed(before, sighting, now_ns)
        state.write_contributor(contributor_id, after.to_frame())

        if head.contributor_count == 1:
            # Most work is the renewal of an only contributor, which wins every attribute whatever its time.
            # So leave its time in the head as it is, until a second contributor comes.
            if before is None:
                _catch_up(state, head)
            elif self._is_only_renewal(head, before, after):
                return None
        if before and (before.observed_ns > after.observed_ns or before.attributes.keys() - after.attributes):
            # The contributor may no longer win some attributes, so merge all contributors again.
            return self._rebuild(state, head, lambda *_: False, now_ns)
        head.contributor_count += before is None
        changed = _merge(head, contributor_id, after)
        _move_timers(state, head, _earliest(head.timers, after.deadlines))
        return self._save(state, head, changed, observed_ns or now_ns, now_ns)

    def retract(self, state: ElementState, contributor_id: str, now_ns: int) -> Event | None:
        frame = state.read_head()
        if not frame or state.read_contributor(contributor_id) is None:
            return None
        return self._rebuild(
            state, Head.from_frame(frame), lambda other_id, _: other_id == contributor_id, now_ns
        )

    def expire(self, state: ElementState, horizon: Deadlines, now_ns: int) -> Event | None:
        """Remove the contributors that have reached either deadline, and set the timers for the next."""

        def has_lapsed(_: str, contributor: Contributor) -> bool:
            due = contributor.deadlines
            return due is not None and (
                due.event_ns <= horizon.event_ns or due.processing_ns <= horizon.processing_ns
            )

        frame = state.read_head()
        return self._rebuild(state, Head.from_frame(frame), has_lapsed, now_ns) if frame else None

    def _renewed(self, before: Contributor | None, sighting: Sighting, now_ns: int) -> Contributor:
        (element, _, ttl_ns), observed_ns = sighting
        attributes = element.attributes
        if ttl_ns is None:
            return Contributor(attributes, observed_ns, None)
        if before and before.observed_ns > observed_ns:
            attributes, observed_ns = before.attributes, before.observed_ns
        deadline = self._policy.deadline
        return Contributor(
            attributes, observed_ns, Deadlines(deadline(observed_ns, ttl_ns), deadline(now_ns, ttl_ns))
        )

    def _is_only_renewal(self, head: Head, before: Contributor, after: Contributor) -> bool:
        return (
            after.deadlines is not None
            and before.attributes == after.attributes
            and head.published_in_run == self._run_id
            and _earliest(head.timers, after.deadlines) == head.timers
        )

    def _rebuild(
        self, state: ElementState, head: Head, is_gone: Callable[[str, Contributor], bool], now_ns: int
    ) -> Event | None:
        head.element, head.winners, head.contributor_count = head.element.with_attributes({}), {}, 0
        timers = None
        for contributor_id, frame in list(state.contributors()):
            contributor = Contributor.from_frame(frame)
            if is_gone(contributor_id, contributor):
                state.write_contributor(contributor_id, None)
            else:
                _merge(head, contributor_id, contributor)
                head.contributor_count += 1
                timers = _earliest(timers, contributor.deadlines)
        _move_timers(state, head, timers)
        if head.contributor_count:
            return self._save(state, head, True, now_ns, now_ns)
        state.write_head(None)
        self._tally.counts["deletes"] += 1
        return Event.of(
            head.element.id, None, payload_hash(None), observed_ns=now_ns, now_ns=now_ns, first_seen_ns=None
        )

    def _save(
        self, state: ElementState, head: Head, may_differ: bool, at_ns: int, now_ns: int
    ) -> Event | None:
        element = head.element
        current = payload_hash(element) if may_differ or not head.published_hash else head.published_hash
        is_changed = (current, self._run_id) != (head.published_hash, head.published_in_run)
        head.published_hash, head.published_in_run = current, self._run_id
        state.write_head(head.to_frame())
        if not is_changed:
            return None
        self._tally.counts["upserts"] += 1
        return Event.of(
            element.id, element, current, observed_ns=at_ns, now_ns=now_ns, first_seen_ns=head.first_seen_ns
        )

    def _warn_of_cap(self, head: Head, element: Element) -> None:
        merged = head.element.attributes
        varying = ", ".join(
            sorted(name for name, value in element.attributes.items() if merged.get(name) != value)
        )
        self._tally.warn(
            "contributors_over_cap",
            element.type,
            f"{element.id} has {head.contributor_count:,} contributors, the most allowed, "
            f"because {varying or 'an attribute'} keeps changing.",
        )


def _merge(head: Head, contributor_id: str, contributor: Contributor) -> bool:
    return merge_attributes(
        head.element.attributes, head.winners, contributor_id, contributor.attributes, contributor.observed_ns
    )


def _catch_up(state: ElementState, head: Head) -> None:
    """Give the winners the latest time of their contributor."""
    for contributor_id in {contributor_id for _, contributor_id in head.winners.values()}:
        if frame := state.read_contributor(contributor_id):
            observed_ns = Contributor.from_frame(frame).observed_ns
            head.winners = dict.fromkeys(head.winners, (observed_ns, contributor_id))


def merge_attributes(
    merged: Attributes, winners: Winners, contributor_id: str, attributes: Attributes, observed_ns: int
) -> bool:
    """Merge one contributor into `merged` and `winners`, and return whether a value changed.

    For each attribute the newest observation wins, and then the smaller contributor id. So the order in
    which contributors are merged does not matter.
    """
    changed = False
    for name, value in attributes.items():
        winner = winners.get(name)
        if winner is None or (-observed_ns, contributor_id) <= (-winner[0], winner[1]):
            changed = changed or winner is None or merged[name] != value
            merged[name], winners[name] = value, (observed_ns, contributor_id)
    return changed


def _earliest(one: Deadlines | None, other: Deadlines | None) -> Deadlines | None:
    if one and other and (other.event_ns < one.event_ns or other.processing_ns < one.processing_ns):
        return Deadlines(*map(min, one, other))
    return one or other


def _move_timers(state: ElementState, head: Head, timers: Deadlines | None) -> None:
    if timers != head.timers:
        state.move_timers(head.timers, timers)
        head.timers = timers
