// An estate in groups, each of which opens.

import { html } from "./dom.js";
import { counted, icon, link, muted, named, paged, segments, tag } from "./parts.js";
import { selecting } from "./state.js";

const NONE = "(none)";
const NOUNS = { team: "Teams", namespace: "Namespaces" };

export const groupTitle = (by, name) => (name !== NONE ? name : by === "team" ? "No owner" : "No namespace");

export const sizeOf = ({ services, others }) =>
  [services > 0 && counted(services, "service"), others > 0 && counted(others, services ? "other" : "resource")].filter(Boolean).join(", ");

export function opening(by, name) {
  const part = by === "namespace" ? { namespace: name } : name === NONE ? { unowned: 1 } : { team: name };
  return { ...selecting(null), by: null, ...part };
}

export function groupingChoice({ groupings, overview, too_large: isTooLarge }) {
  const choices = [...(isTooLarge ? [] : [[null, "Services"]]), ...groupings.map((by) => [by, NOUNS[by]])];
  return choices.length > 1 && segments("Group by", choices, "by", overview?.by ?? null, selecting(null));
}

export const overviewSummary = ({ by, groups, services }) =>
  counted(services, "service") + (by ? ` in ${counted(groups.filter((group) => group.name !== NONE).length, by)}` : "");

/** For groups that are too many to draw, or services that nothing divides. */
export function overviewSheet(drawing, crumbs) {
  const { by, groups, services, most_used: mostUsed } = drawing.overview;
  const tile = (changes, kind, name, ...facts) =>
    link(changes, [html("strong", {}, icon(kind), named(name)), facts], { class: "tile" });
  const group = ({ name, services, others, depends_on: dependsOn, used_by: usedBy, blind_spots: spots }) =>
    tile(
      opening(by, name),
      by,
      groupTitle(by, name),
      html("span", {}, sizeOf({ services, others }), spots > 0 && [" ", tag(counted(spots, "blind spot"), "warning")]),
      muted(`needs ${counted(dependsOn, by)} · used by ${usedBy.toLocaleString("en")}`),
    );
  const member = ({ name, kind, users }) => tile(selecting(name), kind, name, muted(`used by ${users.toLocaleString("en")}`));
  const tiles = html("div", { class: "tiles" });
  const advice = by ? `Open a ${by}` : `${mostUsed.length < services ? `These are the ${mostUsed.length} most used` : "The most used come first"}. Open one`;
  return [
    html("p", { class: "crumbs" }, crumbs),
    html("div", { class: "title" }, html("h1", {}, overviewSummary(drawing.overview)), groupingChoice(drawing)),
    html("p", { class: "muted" }, drawing.too_large && "That is too large for one map. ", advice, ", or press ", html("kbd", {}, "/"), " to search."),
    tiles,
    by ? paged(tiles, groups, group, 60) : paged(tiles, mostUsed, member, 60),
  ];
}
