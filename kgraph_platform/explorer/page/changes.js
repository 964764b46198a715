// The changes view: dependencies, versions and owners that came or went.

import { html } from "./dom.js";
import { counted, forTeam, link, moment, muted, named, nameLink, period, segments, table, tag } from "./parts.js";
import { selecting } from "./state.js";

const SPANS = [["15m", "15 minutes"], ["2h", "2 hours"], [null, "24 hours"], ["7d", "7 days"]];
const SPAN_MINUTES = { "15m": 15, "2h": 120, "24h": 1440, "7d": 10_080 };
const SIGNS = { added: "+", removed: "−", changed: "~" };

/** The server counts a duration from the present, and the page from the time that it shows. */
export function sinceOf({ since }, { at_unix_ms: at }) {
  const minutes = SPAN_MINUTES[since ?? "24h"];
  return at && minutes ? new Date(at - minutes * 60_000).toISOString() : since;
}

function what({ change, subject, name, value }) {
  const isGone = change === "removed";
  if (subject === "service") return isGone ? named(name) : nameLink(name);
  if (subject !== "dependency") return [nameLink(name), " ", html("code", {}, value)];
  const pair = [named(name), " → ", named(value)];
  return isGone ? pair : link(selecting(name, value), pair);
}

function listing(report) {
  const folded = report.folded > 0 && ` Left out: ${counted(report.folded, "change")} to pods, processes and the like.`;
  return [
    !report.complete && html("p", { class: "caution" }, `The log reaches back only to ${moment(report.log_starts_unix_ms)}.`),
    html(
      "section",
      { class: "card changes" },
      html("p", { class: "muted" }, `${counted(report.changes.length, "change")}, ${period({ from_unix_ms: report.since_unix_ms, until_unix_ms: report.until_unix_ms })}.`, folded),
      report.changes.length > 0 &&
        table(["When", "Change", "Of", "What", "Evidence"], report.changes.toReversed(), (change) => [
          link({ view: null, at: new Date(change.at_unix_ms).toISOString() }, html("time", {}, moment(change.at_unix_ms)), { title: "The map at that time" }),
          tag(`${SIGNS[change.change]} ${change.change}`, change.change),
          change.subject,
          what(change),
          muted(change.detail),
        ]),
    ),
  ];
}

export function changesSheet(report, now, status) {
  return [
    html("div", { class: "title" }, html("h1", {}, "Changes", forTeam(status)), segments("In the last", SPANS, "since", now.since)),
    html("p", { class: "muted" }, "Services, dependencies, versions and owners that came or went, newest first."),
    listing(report),
  ];
}
