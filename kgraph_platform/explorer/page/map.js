// The map view: which part of the estate to draw, and the bars around it.

import { ask, isRefusal } from "./api.js";
import { blindSpotsLink } from "./blind-spots.js";
import { byId, html, show } from "./dom.js";
import { groupingChoice, groupTitle, overviewSheet, overviewSummary } from "./overview.js";
import { counted, EVIDENCE, joined, lineSample, link, muted, named, notice, refused, segments, tag, teamLink, withCode } from "./parts.js";
import { draw, drawGroups, highlight, markTraffic } from "./scene.js";
import { selecting, WHOLE_ESTATE } from "./state.js";
import { trafficKey, trafficSummary, withTraffic } from "./traffic.js";
import { canRead } from "./viewport.js";

const DEPTHS = [[null, "1 step"], ["2", "2"], ["3", "3"]];
const SHOWN = [[null, "All"], ["observed", "Observed"], ["declared", "Declared"]];
const LEGEND = { ...EVIDENCE, "declared weak": "weakly declared" };
// Among more boxes than these, a selection's neighbours are too far apart to be read together.
const MAX_BOXES_BESIDE_PANEL = 40;
// What the panel and the bars take of the window. The map is chosen before they are on the screen.
const TAKEN = { width: 370, height: 150 };

byId("legend").append(...Object.entries(LEGEND).map(([key, text]) => html("span", {}, lineSample(key), text)));

/** What the URL asks for or, if that cannot show the selection, the selection's neighbourhood or impact. */
export async function loadMap(now, status, comingSelection) {
  const { around, depth, only, team, unowned, namespace, by, name, observed } = now;
  const scope = around ? { around, depth, only } : { only, team, unowned, namespace, by };
  const [drawing, selection, centre] = await Promise.all([ask("layout", scope), comingSelection, around && ask("owners", { name: around })]);
  const title = around && (centre[0]?.name ?? around);
  const asked = { drawing, scope, title, centre: status.services > MAX_BOXES_BESIDE_PANEL ? around : null };
  if (isRefusal(drawing) || !selection.name || selection.team || canShow(drawing, selection, now)) return asked;
  const own = selection.hurt ? { impact: name, observed } : { around: name, depth, only };
  const followed = await ask("layout", own);
  // A folder or a document has nothing to draw.
  return followed.status === 422 ? asked : { drawing: followed, scope: own, title: selection.name, centre: name };
}

function canShow({ nodes, hidden, overview }, { name, to, hurt, rows = [], isOnMap }, { around }) {
  const drawn = new Set(nodes.map((node) => node.name));
  const isCrowded = overview || nodes.length > MAX_BOXES_BESIDE_PANEL;
  const hasAll = (names) => names.every((wanted) => drawn.has(wanted));
  if (hurt) {
    const names = [...(isOnMap ? [name] : []), ...hurt.map((found) => found.name)];
    const boxes = nodes.filter((node) => names.includes(node.name)).map((node) => node.box);
    const room = { width: innerWidth - TAKEN.width, height: innerHeight - TAKEN.height };
    return !isCrowded && !around && !hidden && hasAll(names) && canRead(boxes, room);
  }
  if (!isOnMap) return !overview;
  if (around) return hasAll([name, to ?? name]);
  return !isCrowded && hasAll([name, to ?? name, ...(hidden ? [] : rows.flatMap((row) => [row.from, row.to]))]);
}

/** The way back from a part of the estate. */
function crumbs({ scope, title }, status, now) {
  const part = [
    now.team && (title ? named(status.team ?? now.team) : teamLink(status.team ?? now.team)),
    now.unowned && groupTitle("team", "(none)"),
    now.namespace && named(groupTitle("namespace", now.namespace)),
  ].filter(Boolean);
  const steps = [
    part.length > 0 && (title ? link({ ...selecting(null), around: null, depth: null }, joined(part, " in ")) : html("strong", {}, joined(part, " in "))),
    title && html("strong", {}, scope.impact ? "Impact of " : "Around ", named(title)),
  ].filter(Boolean);
  return steps.length > 0 && html("span", {}, joined([link(WHOLE_ESTATE, "Whole estate"), ...steps], muted(" › ")));
}

/** What to show in place of a map that cannot be drawn. */
export function insteadOfMap(map, status, now) {
  const { drawing, scope } = map;
  const back = html("p", {}, link({ ...WHOLE_ESTATE, only: null, env: null, live: null }, "Show everything"));
  if (isRefusal(drawing)) {
    const choose = (name) => (scope.team ? { team: name } : { ...selecting(name), around: scope.around && name });
    return notice("Nothing to draw", refused(drawing, choose), back);
  }
  if (drawing.overview) return !drawing.overview.width && overviewSheet(drawing, crumbs(map, status, now));
  const reason = scope.impact
    ? "No service is known to be affected."
    : drawing.hidden
      ? `No dependency here is ${now.only}. The filter hides ${drawing.hidden.toLocaleString("en")}.`
      : "No service is in this part of the graph.";
  return !drawing.nodes.length && notice("Nothing to draw", html("p", {}, reason), back);
}

export function showMap(map, selection, status, now) {
  const { drawing, scope, title } = map;
  const { overview, left_out: leftOut, hidden } = drawing;
  const text = overview ? overviewSummary(overview) : summary(drawing);
  show(byId("scope"), [text, leftOut, hidden, drawing.notes, drawing.groupings, title, status.blind_spots, trafficKey(), now], () => [
    crumbs(map, status, now),
    html("span", { class: "muted summary" }, text, status.blind_spots > 0 && !title && [" · ", blindSpotsLink(status.blind_spots)]),
    drawing.notes.map((note) => html("span", {}, withCode(note))),
    overview && muted(drawing.too_large && "That is too large for one map. ", `Click a ${overview.by} to open it.`),
    !overview && leftOut > 0 && tag(`${leftOut.toLocaleString("en")} more not drawn`, "warning"),
    hidden > 0 && tag(`${counted(hidden, "dependency", "dependencies")} hidden by the filter`, "warning"),
    drawing.dependencies.length > 0 && trafficSummary(drawing.dependencies, now),
    html(
      "div",
      { class: "choices" },
      scope.around && segments("Steps", DEPTHS, "depth", now.depth === "1" ? null : now.depth),
      groupingChoice(drawing),
      !scope.impact && !overview && segments("Dependencies", SHOWN, "only", now.only),
    ),
  ]);
  byId("legend").hidden = Boolean(overview);
  const subject = JSON.stringify([scope, now.env]);
  if (overview) drawGroups(overview);
  else draw(drawing);
  highlight(selection, subject, title);
  if (!overview) markTraffic(withTraffic(drawing.dependencies), selection.name);
}

function summary({ nodes, dependencies }) {
  const count = (kind) => nodes.filter((node) => node.kind === kind).length;
  const parts = [
    ...["service", "database", "topic", "resource"].map((kind) => count(kind) && counted(count(kind), kind)),
    count("entry") && counted(count("entry"), "entry", "entries"),
    count("unresolved") && `${count("unresolved")} unresolved`,
    counted(dependencies.length, "dependency", "dependencies"),
  ];
  return parts.filter(Boolean).join(" · ");
}
