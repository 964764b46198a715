// The changes view: dependencies, versions and owners that came or went.

import { isRefusal } from "./api.js";
import { html } from "./dom.js";
import { counted, link, moment, muted, named, nameLink, refused, segments, table, tag } from "./parts.js";
import { selecting } from "./state.js";

const SPANS = [["15m", "15 minutes"], ["2h", "2 hours"], [null, "24 hours"], ["7d", "7 days"]];
const SIGNS = { added: "+", removed: "−", changed: "~" };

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
      { class: "card" },
      html("p", { class: "muted" }, `${counted(report.changes.length, "change")}.`, folded),
      report.changes.length > 0 &&
        table(["When", "Change", "Of", "What", "Evidence"], report.changes.toReversed(), (each) => [
          html("time", {}, moment(each.at_unix_ms)),
          tag(`${SIGNS[each.change]} ${each.change}`, each.change),
          each.subject,
          what(each),
          muted(each.detail),
        ]),
    ),
  ];
}

export function changesSheet(report, now) {
  return [
    html("div", { class: "title" }, html("h1", {}, "Changes"), segments("In the last", SPANS, "since", now.since)),
    html("p", { class: "muted" }, "Services, dependencies, versions and owners that came or went, newest first."),
    isRefusal(report) ? refused(report) : listing(report),
  ];
}
