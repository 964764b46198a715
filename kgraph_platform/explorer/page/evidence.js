// Why kgraph believes something: each fact, with its sources and the reasons that tie it in.

import { html } from "./dom.js";
import { joined, moment, named, nameLink, period, some, tag } from "./parts.js";

const SOURCES = { live: "live traces", import: "recording", pull: "pulled", crawl: "declared" };

export function evidence(why) {
  return [
    why.ambiguous.length > 0 &&
      html("p", {}, "Ambiguous between ", joined(why.ambiguous.map(nameLink)), ". An alias in kgraph.toml settles it."),
    why.example_trace && example(why.example_trace),
    // Each variant of a service stores its own edge, and these would all read the same.
    some([...Map.groupBy(why.evidence, ({ statement }) => statement)], fact, 6),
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

function distinct(values) {
  return [...new Map(values.map((value) => [JSON.stringify(value), value])).values()];
}

function fact([statement, facts]) {
  const sources = distinct(facts.flatMap(({ sources }) => sources));
  const reasons = distinct(facts.flatMap(({ reasons }) => reasons));
  const [firstSeen] = facts.map(({ first_seen_unix_ms: seen }) => seen).filter(Boolean).sort((a, b) => a - b);
  return html(
    "li",
    { class: "fact" },
    html("strong", {}, named(statement)),
    sources.map(citation),
    reasons.map((reason) => html("div", { class: "muted" }, "because ", named(reason))),
    firstSeen && html("div", { class: "muted" }, `first seen ${moment(firstSeen)}`),
  );
}

function citation(source) {
  return html(
    "div",
    {},
    tag(SOURCES[source.kind], source.kind === "crawl" ? "declared" : "observed"),
    source.kind !== "live" && [" ", named(source.source)],
    source.environment && [" in ", named(source.environment)],
    source.revision && [" at ", html("code", {}, source.revision.slice(0, 12))],
    source.basis && [" ", tag(`basis: ${source.basis}`)],
    source.purpose && [" ", tag(`only in a variant marked ${source.purpose}`)],
    source.telemetry && [" ", tag("telemetry")],
    source.from_unix_ms && html("div", { class: "muted" }, period(source)),
    source.places.map((spot) => html("div", {}, html("code", {}, spot))),
  );
}
