"""Answers, laid out for people."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

import click

from kgraph_platform.cli.output import counted, moment, one_line, print_table, say, some

if TYPE_CHECKING:
    from kgraph_platform.estate.model import OwnerClaim
    from kgraph_platform.questions.blind_spots import BlindSpot
    from kgraph_platform.questions.changes import Changes
    from kgraph_platform.questions.deps import Row
    from kgraph_platform.questions.details import Details
    from kgraph_platform.questions.drift import Drift, Finding, Spot
    from kgraph_platform.questions.impact import Hurt
    from kgraph_platform.questions.owners import Ownership
    from kgraph_platform.questions.team_details import TeamDetails
    from kgraph_platform.questions.why import Citation, Explanation, Fact

_VERBS = {
    "calls": "calls",
    "queries": "queries",
    "publishes_to": "publishes to",
    "consumes_from": "consumes from",
}


def _heading(text: str) -> None:
    click.secho(one_line(text), bold=True)


def _verb(row: "Row") -> str:
    if row["from_kind"] == "entry":
        return "routes to"
    verbs = [_VERBS[name] for name in row["relationships"] if name in _VERBS]
    return ", ".join(verbs) or ("connects to" if row["observed"] else "depends on")


def _evidence(row: "Row") -> str:
    return " + ".join(["observed"] * row["observed"] + ["declared"] * row["declared"]) + _weakness(row)


def _weakness(row: "Row") -> str:
    from kgraph_platform.questions.deps import is_weak

    return f" (weak: {row['basis']})" if is_weak(row) else ""


def _remark(row: "Row") -> str:
    if candidates := row.get("ambiguous"):
        return f"ambiguous: {'held by' if row['to_kind'] == 'topic' else 'could be'} {some(candidates, 4)}"
    return "" if row["to_kind"] == "service" else row["to_kind"]


def _period(from_ms: int, until_ms: int) -> str:
    start, end = moment(from_ms), moment(until_ms)
    return f"{start.removesuffix(' UTC')} to {end.removeprefix(start[:11])}"


def _traffic(row: "Row") -> tuple[str, str]:
    from kgraph_platform.questions.deps import failures_of

    if not (traffic := row.get("traffic")):
        return "no counts" * ("traffic" in row), ""
    if not (rate := traffic["rate"]):
        return "idle", ""
    failed = failures_of(traffic)
    return f"{rate:,.{0 if rate >= 100 else 1}f}/s" if rate >= 1 else f"{rate * 60:.2g}/min", failed


def print_deps(rows: "list[Row]") -> None:
    print_table(
        ["from", "", "to", "rate", "failed", "evidence", ""],
        ((row["from"], _verb(row), row["to"], *_traffic(row), _evidence(row), _remark(row)) for row in rows),
    )


def _print_section(title: str, rows: Sequence[Sequence[object]]) -> None:
    if rows:
        say()
        _heading(title)
        print_table([], rows, "  ")


def _print_team(details: "Details", team: "TeamDetails") -> None:
    _print_section("Owns", [(name,) for name in team["services"]] or [("no service",)])
    rows = details["depends_on"]
    _print_section("Depends on", [(row["from"], _verb(row), row["to"], _evidence(row)) for row in rows])
    for title, others in (
        ("Teams that it depends on", team["depends_on"]),
        ("Teams that depend on it", team["used_by"]),
    ):
        _print_section(title, [(other["team"] or "no owner", some(other["names"])) for other in others])


def _print_thing(details: "Details") -> None:
    print_table(
        [],
        [
            ("id", details["id"]),
            *(
                (key, some(value) if isinstance(value, list) else value)
                for key, value in details["attributes"].items()
            ),
            *((key, some(details[key])) for key in ("environments", "sources") if details[key]),
            *([("owners", some(owners))] if (owners := details["ownership"]["owners"]) else []),
        ],
        indent="  ",
    )
    _print_section("Depends on", [(row["to"], _verb(row), _evidence(row)) for row in details["depends_on"]])
    _print_section("Used by", [(row["from"], _verb(row), _evidence(row)) for row in details["used_by"]])


def print_details(details: "Details") -> None:
    from kgraph_platform.questions.blind_spots import summary_lines

    _heading(f"{details['name']} ({details['kind']})")
    if team := details.get("team"):
        _print_team(details, team)
    else:
        _print_thing(details)
    for line in summary_lines("\nBlind spots", details["blind_spots"]):
        click.echo(line)
    arrows = {"out": "-{}->", "in": "<-{}-"}
    _print_section(
        "In the graph",
        [
            (arrows[group["direction"]].format(group["relationship"]), group["type"], some(group["names"]))
            for group in details["neighbours"]
        ],
    )


def _marks(hurt: "Hurt") -> str:
    marks = ["asynchronous"] * (not hurt["synchronous"]) + ["declared only"] * (not hurt["observed"])
    if "weak_basis" in hurt:
        marks.append(f"weak: {hurt['weak_basis']}")
    if "hosts" in hurt:
        marks.append(f"entry for {some(hurt['hosts']) or 'any host'}")
    return ", ".join(marks)


def _place(source: str, place: str, with_source: bool) -> str:
    """Many repositories have a `compose.yaml`, so with several, a file comes with its source."""
    return f"{source}: {place}" if place and with_source else place or source


def _line(spot: "Spot | OwnerClaim", with_source: bool) -> str:
    return _place(spot["source"], ":".join(map(str, filter(None, (spot["file"], spot["line"])))), with_source)


def print_blind_spots(spots: "list[BlindSpot]", *, with_sources: bool) -> None:
    print_table(
        ["service", "gap", "name", "where", ""],
        (
            (
                spot["service"] or "",
                spot["gap"],
                spot["name"],
                _place(some(spot["sources"], 2), some(spot["places"], 2), with_sources),
                "traced" * spot["traced"],
            )
            for spot in spots
        ),
    )


def print_impact(hurt: "list[Hurt]") -> None:
    print_table(
        ["distance", "service", "owners", "", "path"],
        (
            (
                service["distance"],
                service["name"],
                ", ".join(service["owners"]),
                _marks(service),
                " > ".join(service["path"]),
            )
            for service in hurt
        ),
    )


def print_owners(found: "list[Ownership]", *, with_sources: bool) -> None:
    rows = []
    for owned in found:
        rows += [(owned["name"], "nobody", "", "")] * (not owned["claims"])
        for claim in owned["claims"]:
            remark = (
                "repository-wide default" if claim["default"] else "conflict" if owned["conflict"] else ""
            )
            rows.append((owned["name"], claim["team"], _line(claim, with_sources), remark))
    print_table(["name", "owner", "said in", ""], rows)


def _arrow(finding: "Finding") -> str:
    return f"{finding['from']} -> {finding['to']}"


def print_drift(report: "Drift", *, with_sources: bool = False) -> None:
    from kgraph_platform.questions.deps import is_weak
    from kgraph_platform.questions.drift import unused_settings

    def places(spots: "Iterable[Spot]") -> str:
        return some([_line(spot, with_sources) for spot in spots], 2)

    def unseen(*, traced: bool) -> list[tuple[str, ...]]:
        return [
            (_arrow(finding) + _weakness(finding), places(finding["declared_in"]))
            for finding in report["unseen"]
            if finding["caller_sends_traces"] == traced
        ]

    sections: dict[str, list[tuple[str, ...]]] = {
        "Undeclared: seen in traces, declared nowhere": [
            (
                _arrow(finding),
                f"declare it at {places(spots)}"
                if (spots := finding["declare_in"])
                else f"nothing declares {finding['from']} itself",
            )
            for finding in report["undeclared"]
        ],
        "Unseen: declared, but in no trace": unseen(traced=True),
        "Unseen: declared, but the caller sends no traces at all": unseen(traced=False),
        "Unresolved: nothing says what this is": [
            (
                _arrow(finding),
                _evidence(finding),
                places(finding.get("declared_in", [])),
                _remark(finding) if "ambiguous" in finding else "",
            )
            for finding in report["unresolved"]
        ],
        "Likely aliases: if the two are one service, add them under [[identity.aliases]] in kgraph.toml": [
            (f'name = "{alias["name"]}"', f'to = "{alias["to"]}"') for alias in report["likely_aliases"]
        ],
        "Unused settings: they match nothing in this answer": [(line,) for line in unused_settings(report)],
    }
    # With one side missing, the first three sections would only repeat the other side.
    for title, rows in list(sections.items())[3 if report["nothing_to_compare"] else 0 :]:
        if rows:
            _heading(title)
            print_table([], rows, indent="  ")
            say()
    if missing := report["nothing_to_compare"]:
        say(f"There is nothing to compare. {missing}")
        return
    for window in report["unseen"][0]["looked_at"] if report["unseen"] else ():
        say(f"Looked at {window['source']}: {_period(window['from_unix_ms'], window['until_unix_ms'])}")
    totals = [f"{len(report[key]):,} {key}" for key in ("undeclared", "unseen", "unresolved")]
    aside = [f"{len(report[key]):,} {key}" for key in ("waived", "ignored") if report[key]]
    say(", ".join(totals) + (f" ({', '.join(aside)})." if aside else "."))
    if weak := sum(map(is_weak, (*report["unseen"], *report["unresolved"]))):
        say(f"Of these, {weak:,} {'is' if weak == 1 else 'are'} weak, which does not fail --check.")


def _citation(citation: "Citation") -> str:
    parts = [
        "live traces" if citation["kind"] == "live" else f"{citation['kind']} {citation['source']}",
        f"in {citation['environment']}" if citation["environment"] else "",
        f"only in a variant marked {citation['purpose']}" if "purpose" in citation else "",
        f"at revision {citation['revision'][:12]}" if "revision" in citation else "",
        _period(citation["from_unix_ms"], citation["until_unix_ms"]) if "from_unix_ms" in citation else "",
        some(citation["places"], 4),
        f"basis: {citation['basis']}" if "basis" in citation else "",
        "telemetry" * ("telemetry" in citation),
    ]
    return ", ".join(filter(None, parts))


def print_explanation(explanation: "Explanation") -> None:
    row = explanation["dependency"]
    _heading(f"{row['from']} {_verb(row)} {row['to']}: {_evidence(row)}" if row else explanation["name"])
    # Each variant of a service stores its own edge, and these would all read the same.
    alike: dict[str, list[Fact]] = {}
    for fact in explanation["evidence"]:
        alike.setdefault(fact["statement"], []).append(fact)
    for statement, facts in alike.items():
        say(f"\n{one_line(statement)}")
        lines = [("from", _citation(source)) for fact in facts for source in fact["sources"]]
        if seen := [seen_ms for fact in facts if (seen_ms := fact["first_seen_unix_ms"])]:
            lines.append(("first seen", moment(min(seen))))
        lines += [("because", reason) for fact in facts for reason in fact["reasons"]]
        print_table([], list(dict.fromkeys(lines)), indent="  ")
    if example := explanation["example_trace"]:
        say(f"\nExample trace{', in which a call failed' * example['failed']}: {example['id']}")
        if example["url"]:
            say(example["url"])
    if explanation["ambiguous"]:
        choices = one_line(some(explanation["ambiguous"]))
        say(f"\nAmbiguous between {choices}. An alias in kgraph.toml settles it.")


def print_changes(report: "Changes") -> None:
    signs = {"added": "+", "removed": "-", "changed": "~"}
    joints = {"service": "", "dependency": " -> ", "version": " ", "owner": ": "}
    for when, group in groupby(report["changes"], lambda change: moment(change["at_unix_ms"] or 0)):
        _heading(when)
        print_table(
            [],
            (
                (
                    signs[change["change"]],
                    change["subject"],
                    change["name"] + joints[change["subject"]] + change["value"],
                    change["detail"],
                )
                for change in group
            ),
            indent="  ",
        )
    folded = f" {counted(report['folded'], 'change')} to pods, processes and the like left out." * bool(
        report["folded"]
    )
    period = _period(report["since_unix_ms"], report["until_unix_ms"])
    say(f"{counted(len(report['changes']), 'change')}, {period}.{folded}")
