"""Coalesces live evidence into the few sightings that the lifecycle needs.

Time is cut into aligned intervals, and each series and contributor is passed on once in each. Deadlines count
from the interval's end, so a dropped repeat could not have moved one. Nothing is buffered here, so this state
may be lost, or split among subtasks, without changing which elements live and expire.
"""

from typing import NamedTuple

from kgraph_platform.extraction.evidence import decode_evidence
from kgraph_platform.extraction.extractor import Extractor
from kgraph_platform.lifecycle.caps import TypeCaps
from kgraph_platform.lifecycle.policy import Policy
from kgraph_platform.model.contributions import Sighting
from kgraph_platform.model.provenance import LIVE
from kgraph_platform.model.tally import Tally
from kgraph_platform.registry.definitions import Registry

_MAX_REMEMBERED = 2_000_000
_CACHED_INTERVALS = 4


class Accepted(NamedTuple):
    sightings: list[Sighting]
    watermark_ns: int | None
    """The newest time in the message, less the out-of-orderness. It is `None` if there was no evidence."""


class Intake:
    def __init__(self, registry: Registry, policy: Policy, tally: Tally) -> None:
        self._registry = registry
        self._policy = policy
        self._tally = tally
        self._extractor = Extractor(registry, LIVE, policy.ttls_ns, tally)
        self.caps = TypeCaps(registry, policy, tally)
        self._interval = -1
        self._passed_series: set[int] = set()
        self._passed_contributors: set[tuple[str, int]] = set()

    def accept(self, message: bytes, now_ns: int) -> Accepted:
        """Return the message's new sightings. After `UnreadableEvidenceError`, none of it counts as seen."""
        self._begin_interval(now_ns)
        coalesce_ns, passed, counts = self._policy.coalesce_ns, self._passed_series, self._tally.counts
        plausible_ns = now_ns + self._policy.out_of_orderness_ns
        newest_ns = 0
        fresh = {}
        for group in decode_evidence(self._registry, message, self._tally):
            origin = hash((group.source, group.resource))
            counts["points"] += len(group.points)
            for point in group.points:
                if not (point.as_int > 0 or point.as_double > 0):
                    counts["empty_points"] += 1
                    continue
                time_ns = point.time_ns
                if not 0 < time_ns <= plausible_ns:
                    counts["clamped_timestamps"] += 1
                    time_ns = now_ns
                if time_ns > newest_ns:
                    newest_ns = time_ns
                # Without its count and times, a point's bytes identify its series. Reading labels is far
                # slower.
                point.as_int = point.as_double = point.start_ns = point.time_ns = 0
                series = hash((origin, point.SerializeToString(), time_ns // coalesce_ns))
                if series not in passed and series not in fresh:
                    fresh[series] = (group.source, group.labels(point), time_ns)
        passed.update(fresh)

        sightings = []
        for source, labels, time_ns in fresh.values():
            for contribution in self._extractor.extract(source, labels):
                contributor = (contribution.contributor_id, time_ns // coalesce_ns)
                if contributor not in self._passed_contributors and self.caps.admits(
                    contribution.element, now_ns
                ):
                    self._passed_contributors.add(contributor)
                    sightings.append(Sighting(contribution, time_ns))
        return Accepted(sightings, newest_ns - self._policy.out_of_orderness_ns if newest_ns else None)

    def _begin_interval(self, now_ns: int) -> None:
        interval = now_ns // self._policy.coalesce_ns
        if interval != self._interval:
            self.caps.release_lapsed(now_ns)
            if interval // _CACHED_INTERVALS != self._interval // _CACHED_INTERVALS:
                self._extractor.forget()
        elif max(len(self._passed_series), len(self._passed_contributors)) < _MAX_REMEMBERED:
            return
        self._interval = interval
        self._passed_series.clear()
        self._passed_contributors.clear()
