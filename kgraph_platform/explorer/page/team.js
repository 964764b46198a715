// The panel of a team.

import { blindSpotsSection } from "./blind-spots.js";
import { html } from "./dom.js";
import { icon, joined, link, muted, named, nameLink, section, some, tag, teamLink } from "./parts.js";
import { WHOLE_ESTATE } from "./state.js";
import { trafficSection } from "./traffic.js";

export function teamPanel({ name, team, blind_spots: spots }, rows, now) {
  const only = (view, text) => link({ ...WHOLE_ESTATE, team: name, view, name: view ? null : `team/${name}` }, text, { class: "button" });
  const others = team.spellings.filter((spelling) => spelling !== name);
  return [
    html("h2", { tabindex: -1 }, icon("team"), named(name)),
    html("p", { class: "tags" }, tag("team"), others.length > 0 && muted("also ", joined(others.map(named)))),
    html("div", { class: "actions" }, only(null, "Its map"), only("drift", "Its drift"), only("changes", "Its changes")),
    trafficSection(rows, team.services, now),
    section(`Owns (${team.services.length})`, team.services.length ? names(team.services, 12) : muted("Nothing on the map.")),
    teams("Depends on", team.depends_on),
    teams("Used by", team.used_by),
    blindSpotsSection(spots, "Its services may depend on more."),
  ];
}

const names = (all, first) => some(all, (name) => html("li", {}, nameLink(name)), first, "flowing");

function teams(title, others) {
  const item = ({ team, names: owned }) =>
    html("li", { class: "stacked other-team" }, html("strong", {}, team ? teamLink(team) : "No owner"), names(owned, 6));
  return section(title, others.length ? some(others, item) : muted("Nothing outside the team, as far as kgraph knows."));
}
