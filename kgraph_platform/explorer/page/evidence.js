// Why kgraph believes something: each fact, with its sources and the reasons that tie it in.

import { html } from "./dom.js";
import { joined, moment, named, nameLink, period, some, tag } from "./parts.js";

const SOURCES = { live: "live traces", import: "recording", pull: "pulled", crawl: "declared" };

export function evidence(why) {
  return [
    why.ambiguous.length > 0 &&
      html("p", {}, "Ambiguous between ", joined(why.ambiguous.map(nameLink)), ". An alias in kgraph.toml settles it."),
    why.example_trace && example(why.example_trace),
    some(why.evidence, fact, 6),
  ];
}

function example({ id, url, failed }) {
  const trace = html("code", {}, id);
  return html(
    "p",
    { class: "example" },
    failed ? "Example trace, in which a call failed: " : "Example trace: ",
    url ? html("a", { href: url, target: "_blank", rel: "noreferrer" }, trace) : trace,
  );
}

function fact({ statement, sources, reasons, first_seen_unix_ms: firstSeen }) {
  return html(
    "li",
    { class: "fact" },
    html("strong", {}, named(statement)),
    sources.map(citation),
    reasons.map((reason) => html("div", { class: "muted" }, "because ", named(reason))),
    firstSeen && html("div", { class: "muted" }, `first seen ${moment(firstSeen)}`),
  );
}

function citation(each) {
  return html(
    "div",
    {},
    tag(SOURCES[each.kind], each.kind === "crawl" ? "declared" : "observed"),
    each.kind !== "live" && [" ", named(each.source)],
    each.environment && [" in ", named(each.environment)],
    each.revision && [" at ", html("code", {}, each.revision.slice(0, 12))],
    each.basis && [" ", tag(`basis: ${each.basis}`)],
    each.purpose && [" ", tag(`only in a variant marked ${each.purpose}`)],
    each.telemetry && [" ", tag("telemetry")],
    each.from_unix_ms && html("div", { class: "muted" }, period(each)),
    each.places.map((spot) => html("div", {}, html("code", {}, spot))),
  );
}
