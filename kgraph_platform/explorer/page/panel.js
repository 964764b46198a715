// The side panel: a thing, its impact, or a dependency.

import { ask, isRefusal } from "./api.js";
import { byId, html, show } from "./dom.js";
import { evidence } from "./evidence.js";
import {
  counted, EVIDENCE, evidenceOf, evidenceText, icon, isWeak, joined, lineSample, link, muted, named, nameLink, place,
  refused, segments, some, tag, verbOf,
} from "./parts.js";
import { selecting } from "./state.js";

const CONTRACTS = ["api.contract", "rpc.service", "endpoint"];
const HOLDING = ["runs", "contains"];
const PLACES = /^(cloud\.|k8s\.|host$|compose\.)/;
const GAPS = {
  "no source": "Its code and config are not in the source",
  "no config": "A ConfigMap or its config server's files are not in the source",
  secret: "Held in a Secret",
  unset: "Left unset",
  "unknown host": "No source defines its host",
  "not rendered": "Not rendered",
  unreadable: "Could not be read",
};

const panel = byId("panel");
let subject = null;

export async function loadPanel({ name, to, impact, observed }) {
  if (!name) return null;
  if (to) return { why: await ask("why", { name, to }) };
  const [details, more, spots] = await Promise.all([
    ask("show", { name }),
    impact ? ask("impact", { name, observed }) : ask("why", { name }),
    impact ? ask("blind_spots", { name, impact }) : [],
  ]);
  return { details, [impact ? "hurt" : "why"]: more, spots };
}

/** The display names of what the panel is about, whichever spelling the URL has. */
export function selectionOf(answers) {
  if (!answers || Object.values(answers).some(isRefusal)) return {};
  const { details, why, hurt } = answers;
  return details ? { name: details.name, hurt } : { name: why.dependency?.from, to: why.dependency?.to };
}

export function showPanel(answers, now) {
  panel.hidden = !answers;
  show(panel, [answers, now], () => answers && [
    link(selecting(null), "×", { class: "close", "aria-label": "Close", title: "Close (Esc)" }),
    content(answers, now),
  ]);
  const previous = subject;
  subject = JSON.stringify([now.name, now.to, now.impact]);
  if (subject !== previous) panel.scrollTop = 0;
}

function content(answers, now) {
  const { details, why, hurt, spots } = answers;
  const refusal = Object.values(answers).find(isRefusal);
  if (refusal) return [html("h2", {}, joined([now.name, now.to].filter(Boolean).map(named), " → ")), refused(refusal)];
  if (!details) return dependency(why);
  return [heading(details, now), hurt ? impact(details, hurt, spots, now) : overview(details, why)];
}

const section = (title, ...body) => html("section", {}, html("h3", {}, title), body);

function heading(details, now) {
  const isOnMap = details.depends_on.length + details.used_by.length > 0;
  return [
    html("h2", {}, icon(details.kind), named(details.name)),
    html("p", { class: "tags" }, tag(details.kind), details.environments.map((each) => tag(named(each)))),
    html(
      "div",
      { class: "actions" },
      html(
        "div",
        { class: "segments" },
        link({ impact: null, observed: null }, "Details", { "aria-current": !now.impact }),
        link({ impact: 1, view: null }, "Impact", { "aria-current": Boolean(now.impact), title: "Who is hurt if it goes (i)" }),
      ),
      isOnMap && link({ ...selecting(now.name), around: now.name, view: null }, "Neighbourhood", { class: "button" }),
    ),
  ];
}

function overview(details, why) {
  const { depends_on: dependsOn, used_by: usedBy, neighbours } = details;
  const contracts = neighbours.filter((each) => CONTRACTS.includes(each.type) && each.direction === "out");
  const places = neighbours.filter((each) => PLACES.test(each.type) && each.direction === "in" && HOLDING.includes(each.relationship));
  const others = neighbours.filter((each) => !contracts.includes(each) && !places.includes(each));
  const hosts = details.attributes["k8s.entry.hosts"] ?? [];
  const versions = neighbours.filter((each) => each.type === "service.version").flatMap((each) => each.names);
  return [
    hosts.length > 0 && section("Public hosts", some(hosts, (host) => html("li", {}, named(host)))),
    section("Owners", owners(details.ownership)),
    dependsOn.length > 0 && section(`Depends on (${dependsOn.length})`, some(dependsOn, (row) => neighbour(row, row.to))),
    usedBy.length > 0 && section(`Used by (${usedBy.length})`, some(usedBy, (row) => neighbour(row, row.from))),
    blindSpots(details.blind_spots, "It may depend on more."),
    places.length + versions.length > 0 &&
      section("Where it runs", facts([...places.map((each) => [placeType(each.type), each.names]), ["version", versions]])),
    contracts.length > 0 &&
      section("Contracts", facts(contracts.map((each) => [each.relationship.replace("_", " "), each.names]))),
    section("Evidence", evidence(why)),
    html(
      "details",
      {},
      html("summary", {}, "Attributes and other links"),
      facts([["id", details.id], ...Object.entries(details.attributes)]),
      facts(others.map((each) => [`${each.relationship} ${each.direction === "out" ? "→" : "←"} ${each.type}`, each.names])),
    ),
  ];
}

function blindSpots(spots, meaning) {
  const item = ({ service, gap, name, places }) =>
    html(
      "li",
      { class: "stacked" },
      html("div", {}, service && [nameLink(service), " "], name && html("code", {}, name)),
      muted(GAPS[gap], places.length > 0 && [": ", named(places[0])]),
    );
  return spots.length > 0 && section(`Blind spots (${spots.length})`, html("p", { class: "muted" }, meaning), some(spots, item, 6));
}

const placeType = (type) => type.replace(/^(k8s|cloud)\./, "").replaceAll(".", " ");

function facts(pairs) {
  const value = (each) => html("li", {}, named(String(each)));
  const rows = pairs.map(([term, values]) => [term, [values].flat()]).filter(([, values]) => values.length);
  return html("dl", {}, rows.map(([term, values]) => [html("dt", {}, term), html("dd", {}, some(values, value, 4))]));
}

function owners({ claims, conflict }) {
  if (!claims.length) return html("p", { class: "muted" }, "Nothing names an owner.");
  return some(claims, (claim) =>
    html(
      "li",
      { class: "stacked" },
      html(
        "div",
        {},
        html("strong", {}, named(claim.team)),
        " ",
        claim.default ? tag("repository-wide default") : conflict && tag("conflict", "warning"),
      ),
      place(claim),
    ),
  );
}

function neighbour(row, name) {
  const kind = evidenceOf(row);
  const label = `Evidence that ${row.from} ${verbOf(row)} ${row.to}: ${evidenceText(row)}`;
  const sample = [kind !== "both" && evidenceText(row), lineSample(isWeak(row) ? "declared weak" : kind)];
  return html("li", {}, nameLink(name), link(selecting(row.from, row.to), sample, { class: "why", "aria-label": label, title: label }));
}

function impact(details, hurt, spots, now) {
  const teams = [...new Set(hurt.flatMap((each) => each.owners))].sort();
  const entries = hurt.filter((each) => each.hosts).length;
  const counts = [hurt.length > entries && counted(hurt.length - entries, "service"), entries > 0 && counted(entries, "entry", "entries")];
  const verdict = hurt.length
    ? [html("strong", {}, counts.filter(Boolean).join(" and ")), hurt.length === 1 ? " is" : " are"]
    : "Nothing in the graph is";
  return [
    html("p", { class: "verdict" }, verdict, " hurt if ", named(details.name), " goes."),
    !hurt.length && html("p", { class: "caution" }, "That is no all-clear: kgraph knows only what was traced or crawled."),
    segments("Paths", [[null, "All paths"], ["1", "Observed only"]], "observed", now.observed),
    teams.length > 0 && section("Teams to tell", html("p", { class: "tags" }, teams.map((team) => tag(named(team))))),
    hurt.length > 0 && section("By distance", some(hurt, victim, 50)),
    blindSpots(spots, "These may hide who else depends on it."),
  ];
}

function victim({ name, distance, path, owners, synchronous, observed, weak_basis: weakBasis, hosts }) {
  const marks = [!synchronous && tag("asynchronous"), !observed && tag("declared only", "declared"), weakBasis && tag(`weak: ${weakBasis}`)];
  return html(
    "li",
    { class: "victim" },
    html("span", { class: "steps", title: `${counted(distance, "step")} away` }, distance),
    html(
      "div",
      {},
      html("div", {}, joined([nameLink(name), ...marks.filter(Boolean)], " ")),
      hosts && html("div", {}, "entry for ", hosts.length ? joined(hosts.map(named)) : "any host"),
      html("div", { class: "muted" }, joined(path.map(named), " › ")),
      owners.length > 0 && muted("owned by ", joined(owners.map(named))),
    ),
  );
}

function dependency(why) {
  const row = why.dependency;
  if (!row) return [html("h2", {}, named(why.name)), html("p", {}, "The graph has no such dependency.")];
  const kind = evidenceOf(row);
  return [
    html("h2", { class: "sentence" }, nameLink(row.from), muted(` ${verbOf(row)} `), nameLink(row.to)),
    html("p", { class: "tags" }, tag(EVIDENCE[kind], kind), isWeak(row) && tag(evidenceText(row), "warning"), row.environments.map((each) => tag(named(each)))),
    section("Evidence", evidence(why)),
  ];
}
