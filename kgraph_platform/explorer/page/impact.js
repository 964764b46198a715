// The panel's answer to "who is affected if it fails".

import { isRefusal } from "./api.js";
import { blindSpotsSection } from "./blind-spots.js";
import { html } from "./dom.js";
import { counted, joined, muted, named, nameLink, section, segments, some, tag, teamLink } from "./parts.js";

export function impact(name, { details, hurt, spots }, now, status) {
  const teams = [...new Set(hurt.flatMap((found) => found.owners))].sort();
  const entries = hurt.filter((found) => found.hosts).length;
  const counts = [hurt.length > entries && counted(hurt.length - entries, "service"), entries > 0 && counted(entries, "entry", "entries")];
  const verdict = hurt.length
    ? [html("strong", {}, counts.filter(Boolean).join(" and ")), hurt.length === 1 ? " is" : " are"]
    : "Nothing in the graph is";
  const limits = [status.environment && ["in ", named(status.environment)], now.observed && "along observed paths", now.live && "without recordings"];
  const waiting = (details.neighbours ?? [])
    .filter((group) => group.relationship === "starts_after" && group.direction === "in")
    .flatMap((group) => group.names);
  return [
    html(
      "p",
      { class: "verdict", tabindex: -1 },
      [verdict, " affected if ", named(name), " fails."],
      limits.some(Boolean) && muted(" Counted only ", joined(limits.filter(Boolean)), "."),
    ),
    !hurt.length &&
      html(
        "p",
        { class: "caution" },
        "That is no all-clear: kgraph knows only what was traced or crawled.",
        waiting.length > 0 && [" Compose starts ", joined(waiting.map(named)), " after it, which alone does not show a dependency."],
      ),
    isRefusal(spots) && html("p", { class: "caution" }, `Blind spots may hide more, and could not be listed. ${spots.message}`),
    spots.length > 0 && html("p", { class: "muted" }, `${counted(spots.length, "blind spot")}, listed below, may hide more.`),
    segments("Paths", [[null, "All paths"], ["1", "Observed only"]], "observed", now.observed),
    html(
      "div",
      { class: "answer" },
      teams.length > 0 && section("Teams to tell", some(teams, (team) => html("li", {}, teamLink(team, { class: "tag" })), 12, "tags")),
      hurt.length > 0 && section("By distance", some(hurt, victim, 50)),
    ),
    !isRefusal(spots) && blindSpotsSection(spots, "These may hide who else depends on it."),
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
