// Small pieces that several views share.

import { html, svg } from "./dom.js";
import { href, known, selecting } from "./state.js";

export const MAP_KINDS = ["service", "database", "topic", "resource", "entry", "unresolved"];

const ICONS = [...MAP_KINDS, "team", "namespace"];
const WEAK_BASES = ["allowed", "shared", "start order"];
const VERBS = { calls: "calls", queries: "queries", publishes_to: "publishes to", consumes_from: "consumes from" };

export const EVIDENCE = { both: "observed and declared", observed: "observed only", declared: "declared only" };

export const evidenceOf = (row) => (row.observed && row.declared ? "both" : row.observed ? "observed" : "declared");

export const isWeak = (row) => !row.observed && WEAK_BASES.includes(row.basis);

export const basisText = (row) => row.basis && `${isWeak(row) ? "weak" : "basis"}: ${row.basis}`;

export const evidenceText = (row) => [EVIDENCE[evidenceOf(row)], basisText(row)].filter(Boolean).join(", ");

export function verbOf(row) {
  if (row.from_kind === "entry") return "routes to";
  const verbs = row.relationships.map((relationship) => VERBS[relationship]).filter(Boolean);
  return verbs.join(" and ") || (row.observed ? "connects to" : "depends on");
}

export const counted = (number, noun, plural = `${noun}s`) =>
  `${number.toLocaleString("en")} ${number === 1 ? noun : plural}`;

export const moment = (unixMs) => `${new Date(unixMs).toISOString().slice(0, 19).replace("T", " ")} UTC`;

export function period({ from_unix_ms: from, until_unix_ms: until }) {
  const [start, end] = [moment(from), moment(until)];
  return `${start.replace(" UTC", "")} to ${end.replace(start.slice(0, 11), "")}`;
}

/** Isolated, so that a right-to-left name does not reorder the words around it. */
export const named = (name) => html("bdi", {}, name);

export const link = (changes, content, attributes = {}) => html("a", { href: href(changes), ...attributes }, content);

export const nameLink = (name) => link(selecting(name), named(name));

export const teamLink = (team, attributes) => link(selecting(`team/${team}`), named(team), attributes);

export const forTeam = ({ team }) => team && [" of ", named(team)];

export const tag = (text, tone) => html("span", { class: `tag ${tone || ""}` }, text);

export const section = (title, ...body) => html("section", {}, html("h3", {}, title), body);

export const muted = (...content) => html("span", { class: "muted" }, content);

export const joined = (items, joint = ", ") => items.flatMap((item, index) => (index ? [joint.cloneNode?.(true) ?? joint, item] : [item]));

/** Many repositories have a `compose.yaml`, so with several, a file comes with its source. */
export const placeIn = (source, spot) =>
  html("code", { title: source }, spot && known.hasManySources && muted(named(source), ": "), spot || source);

export const place = ({ file, line, source }) => placeIn(source, file && [file, line].filter(Boolean).join(":"));

export const icon = (kind) =>
  svg("svg", { class: `icon ${kind}`, "aria-hidden": true }, svg("use", { href: `#${ICONS.includes(kind) ? kind : "resource"}` }));

/** An observed-only arrow carries a diamond, so that it differs from the others in more than weight. */
export const diamond = (x, y) => svg("path", { class: "diamond", d: `M${x - 5} ${y}l5 -5 5 5 -5 5Z` });

export const lineSample = (evidence) =>
  svg(
    "svg",
    { class: `sample dependency ${evidence}`, viewBox: "0 0 38 12", "aria-hidden": true },
    svg("path", { class: "line", d: "M0 6H37" }),
    evidence === "observed" && diamond(15, 6),
  );

export const segments = (label, choices, key, current, changes = {}) =>
  html(
    "div",
    { class: "segments", role: "group", "aria-label": label },
    choices.map(([value, text]) => link({ ...changes, [key]: value }, text, { "aria-current": value === current })),
  );

/** Messages put commands between backticks. */
export const withCode = (text) => text.split("`").map((part, index) => (index % 2 ? html("code", {}, part) : part));

export const notice = (title, ...content) => html("div", { class: "notice" }, html("h1", {}, title), content);

export function refused(refusal, choose = selecting) {
  const isAmbiguous = refusal.status === 409;
  // The choices follow as links.
  const message = withCode(refusal.message.replace(/ Did you mean .*\?$/s, ""));
  return [
    html("p", {}, isAmbiguous ? "Several things have this name." : message),
    refusal.choices.length > 0 && html("h3", {}, isAmbiguous ? "Which one?" : "Similar names"),
    some(refusal.choices, (name) => html("li", {}, link(choose(name), named(name)))),
  ];
}

/** Appends `items` to `container` a page at a time, with a button for the next. */
export function paged(container, items, build, first, size = 200) {
  let count = 0;
  const more = html("button", { class: "more", value: 0, onclick: () => extend(size) });
  function extend(by) {
    container.append(...items.slice(count, (count += by)).map(build));
    more.textContent = `Show more (${(items.length - count).toLocaleString("en")} left)`;
    more.value = Number(more.value) + 1;
    more.hidden = count >= items.length;
  }
  extend(items.length <= first + 2 ? items.length : first);
  return more;
}

export function some(items, build, first = 12, look = "") {
  const list = html("ul", { class: `rows ${look}` });
  return [list, paged(list, items, build, first)];
}

export function table(heads, items, cells) {
  const body = html("tbody");
  const row = (item) => html("tr", {}, cells(item).map((cell, index) => html("td", { "data-head": heads[index] }, cell)));
  const head = html("thead", {}, html("tr", {}, heads.map((text) => html("th", { scope: "col" }, text))));
  return [html("table", {}, head, body), paged(body, items, row, 100)];
}
