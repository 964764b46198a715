// The side panel: a thing, its impact, or a dependency.

import { ask, isRefusal } from "./api.js";
import { blindSpotsSection } from "./blind-spots.js";
import { byId, html, show } from "./dom.js";
import { evidence } from "./evidence.js";
import { impact } from "./impact.js";
import {
  basisText, EVIDENCE, evidenceOf, evidenceText, icon, isWeak, joined, lineSample, link, MAP_KINDS, muted, named, nameLink,
  place, refused, section, some, tag, teamLink, verbOf,
} from "./parts.js";
import { known, selecting } from "./state.js";
import { teamPanel } from "./team.js";
import { trafficKey, trafficLine, trafficSection, withTraffic } from "./traffic.js";

const CONTRACTS = ["api.contract", "rpc.service", "endpoint"];
const HOLDING = ["runs", "contains"];
const PLACES = /^(cloud\.|k8s\.|host$|compose\.)/;
const NO_DEPENDENCY = "Nothing shows a direct dependency. An impact finds longer paths, and the options can add telemetry.";

const panel = byId("panel");
let subject = null;
let wantsFocus = false;

export async function loadPanel({ name, to, impact, observed }) {
  if (!name) return null;
  if (to) return { why: await ask("why", { name, to }) };
  const [details, more, spots] = await Promise.all([
    ask("show", { name }),
    impact ? ask("impact", { name, observed }) : ask("why", { name }),
    impact ? ask("blind_spots", { name, impact }) : [],
  ]);
  // A team's details lack the dependencies within it, which may be the failing ones.
  if (details.team) return { details, rows: await ask("deps", { team: details.name }) };
  return { details, [impact ? "hurt" : "why"]: more, spots };
}

/** The display names of what the panel is about, whichever spelling the URL has. */
export function selectionOf(answers) {
  const { details, why, hurt } = Object.fromEntries(Object.entries(answers ?? {}).filter(([, answer]) => !isRefusal(answer)));
  if (!details && !hurt) return { name: why?.dependency?.from, to: why?.dependency?.to, isOnMap: Boolean(why?.dependency) };
  // A host and a Kubernetes node of one name have one impact, but no details in common.
  if (!details) return { name: hurt[0]?.path[0], hurt };
  const rows = [...details.depends_on, ...details.used_by];
  // A database within a server has the kind of that server, and no box.
  const isOfMap = MAP_KINDS.includes(details.kind) && details.type !== "database";
  return { name: details.name, hurt, rows, team: details.team, isOnMap: rows.length > 0 || isOfMap };
}

/** The answer that comes next takes the focus. */
export function focusAnswer() {
  wantsFocus = true;
}

export function showPanel(answers, now, status) {
  panel.hidden = !answers;
  show(panel, [answers, now, known, trafficKey()], () => answers && [
    link(selecting(null), "×", { class: "close", "aria-label": "Close", title: "Close (Esc)" }),
    content(answers, now, status),
  ]);
  const previous = subject;
  subject = JSON.stringify([now.name, now.to, now.impact]);
  if (subject !== previous) panel.scrollTop = 0;
  if (wantsFocus && answers) (panel.querySelector(".verdict") ?? panel.querySelector("h2[tabindex]") ?? panel).focus();
  wantsFocus = false;
}

function content(answers, now, status) {
  const { details, why, hurt } = answers;
  if (details?.team) return teamPanel(details, isRefusal(answers.rows) ? [] : answers.rows, now);
  const main = hurt ?? details ?? why;
  const choose = (name) => (now.to ? selecting(name) : { ...selecting(name), impact: now.impact });
  const title = details && !isRefusal(details) ? heading(details, now) : html("h2", {}, joined([now.name, now.to].filter(Boolean).map(named), " → "));
  if (isRefusal(main)) return [title, refused(main, choose)];
  if (!details) return dependency(why, now);
  return [title, hurt ? impact(isRefusal(details) ? now.name : details.name, answers, now, status) : overview(details, why, now, status)];
}

function heading(details, now) {
  const isOnMap = details.depends_on.length + details.used_by.length > 0;
  return [
    html("h2", { tabindex: -1 }, icon(details.kind), named(details.name)),
    html("p", { class: "tags" }, tag(details.kind), details.environments.map((name) => tag(named(name)))),
    html(
      "div",
      { class: "actions" },
      html(
        "div",
        { class: "segments" },
        link({ impact: null, observed: null }, "Details", { "aria-current": !now.impact }),
        link({ impact: 1, view: null }, "Impact", { "aria-current": Boolean(now.impact), title: "Who is affected if it fails (i)" }),
      ),
      isOnMap && link({ ...selecting(now.name), around: now.name, view: null }, "Neighbourhood", { class: "button" }),
    ),
  ];
}

function overview(details, why, now, status) {
  const { depends_on: dependsOn, used_by: usedBy, neighbours } = details;
  const contracts = neighbours.filter((group) => CONTRACTS.includes(group.type) && group.direction === "out");
  const places = neighbours.filter((group) => PLACES.test(group.type) && group.direction === "in" && HOLDING.includes(group.relationship));
  const others = neighbours.filter((group) => !contracts.includes(group) && !places.includes(group));
  const hosts = details.attributes["k8s.entry.hosts"] ?? [];
  const versions = neighbours.filter((group) => group.type === "service.version").flatMap((group) => group.names);
  const namesakes = status.teams.filter((team) => team.split(/[/@]/).at(-1).toLowerCase() === details.name.toLowerCase());
  return [
    namesakes.length > 0 && html("p", { class: "muted" }, "A team has this name too: ", joined(namesakes.map((team) => teamLink(team)))),
    trafficSection([...dependsOn, ...usedBy], [details.name], now),
    hosts.length > 0 && section("Public hosts", some(hosts, (host) => html("li", {}, named(host)))),
    section("Owners", owners(details.ownership)),
    dependencies("Depends on", dependsOn, (row) => neighbour(row, row.to)),
    Object.entries(users(details)).map(([title, rows]) => dependencies(title, rows, (row) => neighbour(row, row.from, row.to !== details.name))),
    MAP_KINDS.includes(details.kind) && !dependsOn.length && !usedBy.length && section("Dependencies", muted("None from or to it is known.")),
    blindSpotsSection(details.blind_spots, "It may depend on more."),
    places.length + versions.length > 0 &&
      section("Where it runs", facts([...places.map((group) => [placeType(group.type), group.names]), ["version", versions]])),
    contracts.length > 0 &&
      section("Contracts", facts(contracts.map((group) => [group.relationship.replace("_", " "), group.names]))),
    section("Evidence", isRefusal(why) ? muted(why.message) : evidence(why)),
    html(
      "details",
      {},
      html("summary", {}, "Attributes and other links"),
      facts([["id", details.id], ...Object.entries(details.attributes)]),
      facts(others.map((group) => [`${group.relationship} ${group.direction === "out" ? "→" : "←"} ${group.type}`, group.names])),
    ),
  ];
}

const dependencies = (title, rows, item) => rows.length > 0 && section(`${title} (${rows.length})`, some(withTraffic(rows), item));

/** One that both sends and reads is listed twice. */
function users({ used_by: rows }) {
  const having = (relationship) => rows.filter((row) => row.to_kind === "topic" && row.relationships.includes(relationship));
  const [Producers, Consumers] = [having("publishes_to"), having("consumes_from")];
  const messaging = new Set([...Producers, ...Consumers]);
  return { Producers, Consumers, "Used by": rows.filter((row) => !messaging.has(row)) };
}

const placeType = (type) => type.replace(/^(k8s|cloud)\./, "").replaceAll(".", " ");

function facts(pairs) {
  const value = (stated) => html("li", {}, named(String(stated)));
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
        html("strong", {}, teamLink(claim.team)),
        " ",
        claim.default ? tag("repository-wide default") : conflict && tag("conflict", "warning"),
      ),
      place(claim),
    ),
  );
}

/** The users of a broker depend on one of its topics, which is then named. */
function neighbour(row, name, namesTarget) {
  const label = `Evidence that ${row.from} ${verbOf(row)} ${row.to}: ${evidenceText(row)}`;
  const remark = [namesTarget && [`${verbOf(row)} `, named(row.to)], evidenceText(row), row.ambiguous && "ambiguous"];
  return html(
    "li",
    { class: "neighbour" },
    nameLink(name),
    link(selecting(row.from, row.to), lineSample(isWeak(row) ? "declared weak" : evidenceOf(row)), { class: "why", "aria-label": label, title: label }),
    trafficLine(row.traffic),
    muted(joined(remark.filter(Boolean), " · ")),
  );
}

function dependency(why, now) {
  const row = why.dependency;
  if (!row) return [html("h2", {}, named(why.name)), html("p", {}, NO_DEPENDENCY)];
  const kind = evidenceOf(row);
  return [
    html("h2", { class: "sentence" }, nameLink(row.from), muted(` ${verbOf(row)} `), nameLink(row.to)),
    html(
      "p",
      { class: "tags" },
      tag(EVIDENCE[kind], kind),
      row.basis && tag(basisText(row), isWeak(row) && "warning"),
      row.environments.map((name) => tag(named(name))),
    ),
    trafficSection([row], [], now),
    section("Evidence", evidence(why)),
  ];
}
