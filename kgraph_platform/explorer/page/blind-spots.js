// What crawls could not read, and so what an answer may lack.

import { html } from "./dom.js";
import { counted, forTeam, link, muted, nameLink, placeIn, section, some, table, tag } from "./parts.js";
import { selecting } from "./state.js";

const GAPS = {
  "no source": "Its code and config are not in the source",
  "no config": "A ConfigMap or its config server's files are not in the source",
  secret: "Held in a Secret",
  unset: "Left unset",
  "unknown host": "No source defines its host",
  "not rendered": "Not rendered",
  unreadable: "Could not be read",
};

const subject = ({ service, name }) => [service && [nameLink(service), " "], name !== service && name && html("code", {}, name)];

function where({ sources, places }) {
  const source = sources.join(", ");
  return places.length ? [placeIn(source, places[0]), places.length > 1 && muted(` and ${places.length - 1} more`)] : placeIn(source);
}

export function blindSpotsSection(spots, meaning) {
  const item = (spot) => html("li", { class: "stacked" }, html("div", {}, subject(spot)), muted(GAPS[spot.gap] ?? spot.gap, ": ", where(spot)));
  return spots.length > 0 && section(`Blind spots (${spots.length})`, html("p", { class: "muted" }, meaning), some(spots, item, 6));
}

export const blindSpotsLink = (count) =>
  link({ ...selecting(null), view: "blind-spots" }, counted(count, "blind spot"), { title: "They may hide more dependencies" });

export const blindSpotsSheet = (spots, status) => [
  html("h1", {}, "Blind spots", forTeam(status)),
  html("p", { class: "muted" }, "What crawls could not read. There may be more dependencies behind each."),
  html(
    "section",
    { class: "card" },
    spots.length
      ? table(["What", "Gap", "Where"], spots, (spot) => [[subject(spot), spot.traced && [" ", tag("traced", "both")]], GAPS[spot.gap] ?? spot.gap, where(spot)])
      : html("p", {}, status.team ? ["None is noted for this team's services. ", link({ team: null }, "See those of all teams")] : "No crawl has noted a blind spot."),
  ),
];
