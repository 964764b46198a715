// The drift view: where what runs and what was declared disagree.

import { blindSpotsLink } from "./blind-spots.js";
import { html } from "./dom.js";
import {
  basisText, EVIDENCE, evidenceOf, forTeam, isWeak, joined, lineSample, link, muted, named, nameLink, period, place, table, tag, withCode,
} from "./parts.js";
import { selecting } from "./state.js";

export const findingsIn = (report) =>
  report.nothing_to_compare ? 0 : [...report.undeclared, ...report.unseen, ...report.unresolved].filter((row) => !isWeak(row)).length;

const dependency = (row) =>
  link(selecting(row.from, row.to), [named(row.from), lineSample(evidenceOf(row)), html("span", { class: "spoken" }, " to "), named(row.to)], {
    class: "pair",
    title: "Show the evidence",
  });

const places = (spots = []) => [
  spots.slice(0, 3).map((spot) => html("div", {}, place(spot))),
  spots.length > 3 && muted(`and ${spots.length - 3} more`),
];

function group(title, meaning, heads, rows, cells) {
  return html(
    "section",
    { class: "card", "aria-label": title },
    html("h2", {}, title, " ", tag(rows.length.toLocaleString("en"))),
    html("p", { class: "muted" }, meaning),
    rows.length > 0 && table(heads, rows, cells),
  );
}

function verdict(report) {
  if (findingsIn(report)) return "Where what runs and what was declared disagree.";
  const rest = [...report.unseen, ...report.unresolved, ...report.waived, ...report.ignored];
  return rest.length ? "What disagrees is only weakly declared, or was set aside." : "What was traced and what was declared agree.";
}

const basis = (row) => row.basis && [" ", tag(basisText(row))];

export function driftSheet(report, status) {
  const windows = (report.unseen[0]?.looked_at ?? []).map((covered) => [named(covered.source), `, ${period(covered)}`]);
  const aside = [...report.waived, ...report.ignored];
  const unused = [
    ...report.unused_aliases.map((alias) => [`alias ${alias.name} → ${alias.to}`, alias.problem]),
    ...report.unused_waivers.map((waiver) => [`waiver ${waiver.from} → ${waiver.to}`, "no finding matches it"]),
  ];
  const missing = report.nothing_to_compare;
  return [
    html("h1", {}, "Drift", forTeam(status)),
    missing
      ? html("p", { class: "caution" }, withCode(`There is nothing to compare. ${missing}`))
      : html("p", { class: "muted" }, verdict(report), status.blind_spots > 0 && [" ", blindSpotsLink(status.blind_spots), " may hide more."]),
    (!missing || report.undeclared.length > 0) && group("Undeclared", "Seen in traces, and declared nowhere.", ["Dependency", "Declare it at"], report.undeclared, (row) => [
      dependency(row),
      row.declare_in.length ? places(row.declare_in) : muted("Nothing declares ", named(row.from), " itself"),
    ]),
    (!missing || report.unseen.length > 0) && group(
      "Unseen",
      ["Declared, but in no trace.", windows.length > 0 && [" Looked at ", joined(windows, "; "), "."]],
      ["Dependency", "Declared at", "Caller"],
      report.unseen,
      (row) => [
        [dependency(row), basis(row)],
        places(row.declared_in),
        row.caller_sends_traces ? muted("sends traces") : tag("sends no traces", "warning"),
      ],
    ),
    (!missing || report.unresolved.length > 0) && group("Unresolved", "Nothing says what is behind the address.", ["Dependency", "Evidence", "Could be"], report.unresolved, (row) => [
      [dependency(row), basis(row)],
      row.declared ? places(row.declared_in) : muted(EVIDENCE.observed),
      joined((row.ambiguous ?? []).map(nameLink)),
    ]),
    report.likely_aliases.length > 0 &&
      group(
        "Likely aliases",
        ["If they are the same, say so under ", html("code", {}, "[[identity.aliases]]"), " in kgraph.toml."],
        ["Declared as", "Seen as"],
        report.likely_aliases,
        (alias) => [nameLink(alias.name), nameLink(alias.to)],
      ),
    unused.length > 0 &&
      group("Unused settings", "Aliases and waivers in kgraph.toml that match nothing.", ["Setting", "Problem"], unused, (row) => row.map((text) => named(text))),
    aside.length > 0 &&
      group("Set aside", "Waived or ignored under [drift] in kgraph.toml.", ["Dependency", "Reason"], aside, (row) => [
        dependency(row),
        row.reason ? named(row.reason) : muted("on the list of ignored addresses"),
      ]),
  ];
}
