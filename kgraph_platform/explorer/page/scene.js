// The boxes and arrows of the map.

import { byId, classes, show, svg } from "./dom.js";
import { groupTitle, opening, sizeOf } from "./overview.js";
import { counted, diamond, EVIDENCE, evidenceOf, evidenceText, isWeak, verbOf } from "./parts.js";
import { go, selecting } from "./state.js";
import { isFailing, rateText, shareText, trafficText } from "./traffic.js";
import { frame, pan, reveal } from "./viewport.js";

const TEXT_LEFT = 34;
const TEXT_RIGHT = 8;
const HEAD_LENGTH = 9;
const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const scene = byId("scene");
let boxes = new Map();
let arrows = new Map();
let extent = null;

const pair = (...ends) => JSON.stringify(ends);
const titleOf = (row) => `${row.from} ${verbOf(row)} ${row.to}: ${evidenceText(row)}`;

export function draw(drawing) {
  show(scene, drawing, () => {
    boxes = new Map(drawing.nodes.map((node) => [node, thing(node)]));
    arrows = new Map(drawing.dependencies.filter((row) => row.route.length).map((row) => [row, arrow(row)]));
    const hostings = drawing.hostings.map(({ topic, broker, route }) =>
      svg("g", { class: "hosting" }, svg("title", {}, `${topic} is on ${broker}`), svg("path", { class: "line", d: curve(route) }), note(route, "is on")),
    );
    return [hostings, [...arrows.values()], [...boxes.values()]];
  });
  extent = drawing;
  fitTexts();
}

export function drawGroups(overview) {
  const { by, groups, links } = overview;
  const group = (node) => {
    const title = groupTitle(by, node.name);
    const look = { kind: by, name: title, label: title === node.name ? node.label : title, remark: sizeOf(node) };
    return box(node, { ...look, description: look.remark }, () => go(opening(by, node.name)));
  };
  const link = ({ from, to, count, route }) =>
    svg(
      "g",
      { class: "dependency both" },
      svg("title", {}, `${groupTitle(by, from)} needs ${groupTitle(by, to)}: ${counted(count, "dependency", "dependencies")}`),
      svg("path", { class: "reach", d: curve(route) }),
      svg("path", { class: "line", d: curve(route) }),
      note(route, count.toLocaleString("en")),
    );
  show(scene, overview, () => {
    boxes = new Map(groups.map((node) => [node, group(node)]));
    arrows = new Map(links.map((row) => [row, link(row)]));
    return [[...arrows.values()], [...boxes.values()]];
  });
  extent = overview;
  fitTexts();
}

function thing(node) {
  const owner = node.owners.map((team) => team.split("/").at(-1)).join(", ");
  const description = [node.kind, EVIDENCE[evidenceOf(node)], owner && `owned by ${node.owners.join(", ")}`].filter(Boolean).join(", ");
  return box(node, { ...node, remark: owner || node.kind, description, isUnseen: !node.observed }, () => go(selecting(node.name)));
}

function box(node, { kind, name, label, remark, description, isUnseen }, open) {
  const [x, y, width, height] = node.box;
  return svg(
    "g",
    {
      class: classes({ node: true, [kind]: true, unseen: isUnseen }),
      transform: `translate(${x} ${y})`,
      role: "button",
      tabindex: -1,
      "aria-label": name,
      onclick: open,
      onkeydown: (event) => steer(event, node, open),
      onfocus: ({ target }) => target.matches(":focus-visible") && reveal(node.box),
      onpointerenter: () => trace(node.name),
      onpointerleave: () => trace(null),
    },
    svg("title", {}, `${name}\n${description}`, node.blind_spots > 0 && `\n${counted(node.blind_spots, "blind spot")}`),
    svg("rect", { class: "ring", x: -4, y: -4, width: width + 8, height: height + 8, rx: 11 }),
    svg("rect", { class: "body", width, height, rx: 7 }),
    svg("use", { class: `icon ${kind}`, href: `#${kind}`, x: 10, y: 14, width: 16, height: 16 }),
    svg("text", { class: "name", x: TEXT_LEFT, y: 19.5 }, label),
    svg("text", { class: "owner", x: TEXT_LEFT, y: 34 }, shortened(remark, width)),
    node.blind_spots > 0 && svg("g", { class: "blind-spot", transform: "translate(3 2)" }, svg("circle", { r: 8 }), svg("text", { y: 4 }, "?")),
    svg("g", { class: "distance", transform: `translate(${width - 3} 1)` }, svg("circle", { r: 10 }), svg("text", { y: 4 })),
  );
}

function shortened(text, width) {
  const [letters, most] = [[...text], Math.floor((width - TEXT_LEFT - TEXT_RIGHT) / 5.9)];
  return letters.length > most ? `${letters.slice(0, most - 1).join("")}…` : text;
}

/** The server guesses the width of a name, since it does not know the font. */
function fitTexts() {
  const texts = [...boxes].flatMap(([node, element]) =>
    [...element.querySelectorAll(":scope > text")].map((text) => [text, node.box[2] - TEXT_LEFT - TEXT_RIGHT]),
  );
  for (const [text, room] of texts.filter(([text, room]) => text.getComputedTextLength() > room)) {
    text.setAttribute("textLength", room);
    text.setAttribute("lengthAdjust", "spacingAndGlyphs");
  }
}

const isArc = (route) => route.length === 3 && route[0][0] === route[2][0];

function curve(route) {
  if (isArc(route)) {
    const [[x, fromY], [outerX, middleY], [, toY]] = route;
    const headX = x + Math.sign(outerX - x) * HEAD_LENGTH;
    return `M${x} ${fromY}Q${outerX} ${fromY} ${outerX} ${middleY}Q${outerX} ${toY} ${headX} ${toY}H${x}`;
  }
  const points = [...route];
  const [endX, endY] = points.pop();
  // The last stretch is level, so that the head points straight at the box.
  points.push([endX - Math.sign(endX - points.at(-1)[0]) * HEAD_LENGTH, endY]);
  const bends = points.slice(1).map(([x, y], index) => {
    const [fromX, fromY] = points[index];
    return `C${(fromX + x) / 2} ${fromY} ${(fromX + x) / 2} ${y} ${x} ${y}`;
  });
  return `M${points[0].join(" ")}${bends.join("")}H${endX}`;
}

/** The middle of a route's first bend. */
function bendOf(route) {
  if (isArc(route)) return route[1];
  const [[fromX, fromY], [x, y], ...rest] = route;
  return [(fromX + x - (rest.length ? 0 : Math.sign(x - fromX) * HEAD_LENGTH)) / 2, (fromY + y) / 2];
}

function note(route, text) {
  const [x, y] = bendOf(route);
  return svg("text", { class: "note", x, y: y + 4 }, text);
}

function arrow(row) {
  const d = curve(row.route);
  const evidence = evidenceOf(row);
  return svg(
    "g",
    { class: classes({ dependency: true, [evidence]: true, weak: isWeak(row) }), onclick: () => go(selecting(row.from, row.to)) },
    svg("title", {}, titleOf(row)),
    svg("path", { class: "reach", d }),
    svg("path", { class: "line", d }),
    evidence === "observed" && diamond(...bendOf(row.route)),
  );
}

function trace(name) {
  for (const [row, element] of arrows) element.classList.toggle("traced", row.from === name || row.to === name);
}

/**
 * Picks out a thing and its neighbours, a dependency, a team, or the paths of an impact, and brings that into view.
 * `subject` tells drawings apart: a newer one of the same subject keeps the pan and zoom.
 */
export function highlight({ name, to, hurt, rows = [], team }, subject, centre) {
  const paths = (hurt ?? []).map((found) => found.path);
  const steps = new Set(paths.flatMap((path) => path.slice(1).map((step, index) => pair(path[index], step))));
  const distances = new Map((hurt ?? []).map((found) => [found.name, found.distance]));
  const own = new Set(team?.services);
  const listed = new Set(rows.map((row) => pair(row.from, row.to)));
  const lit = new Set([name, to, ...own, ...paths.flat()]);
  const isLit = (row) => {
    // Harm spreads against a dependency, but along with messages.
    const publishes = row.relationships?.includes("publishes_to");
    if (hurt) return steps.has(pair(row.to, row.from)) || (publishes && steps.has(pair(row.from, row.to)));
    // An overview's arrows join groups, and have a count.
    if (row.count) return Boolean(team) && [row.from, row.to].includes(name);
    return to ? row.from === name && row.to === to : listed.has(pair(row.from, row.to)) || own.has(row.from);
  };
  for (const [row, element] of arrows) {
    if (element.classList.toggle("lit", isLit(row))) lit.add(row.from).add(row.to);
  }
  const boxOf = (wanted) => [...boxes.keys()].find((node) => node.name === wanted);
  const chosen = team ? undefined : boxOf(name);
  const entry = chosen ?? [...boxes.keys()].sort((a, b) => a.box[0] - b.box[0] || a.box[1] - b.box[1])[0];
  for (const [node, element] of boxes) {
    element.classList.toggle("lit", lit.has(node.name));
    element.classList.toggle("hurt", distances.has(node.name));
    element.setAttribute("aria-pressed", node === chosen || node.name === to || own.has(node.name));
    element.setAttribute("tabindex", node === entry ? 0 : -1);
    element.querySelector(".distance text").textContent = distances.get(node.name) ?? "";
  }
  scene.setAttribute("class", classes({ picking: chosen || hurt?.length || own.size, impact: hurt }));
  const picked = [...boxes.keys()].filter((node) => lit.has(node.name));
  const anchor = chosen ?? boxOf(centre) ?? picked[0];
  frame(extent, subject, {
    anchor: anchor?.box,
    picked: picked.map((node) => node.box),
    all: [...boxes.keys()].map((node) => node.box),
    name: pair(name, to, Boolean(hurt)),
  });
}

/** A failing arrow carries its share of failures, and a picked one its rate. */
export function markTraffic(rows, picked) {
  const counts = new Map(rows.map((row) => [pair(row.from, row.to), row.traffic]));
  const notes = svg("g", { class: "notes" });
  for (const [row, element] of arrows) {
    const traffic = counts.get(pair(row.from, row.to));
    const fails = element.classList.toggle("failing", isFailing(traffic));
    element.querySelector("title").textContent = [titleOf(row), trafficText(traffic)].filter(Boolean).join("\n");
    if (!fails && !(traffic && element.classList.contains("lit"))) continue;
    // Arrows crowd at the picked box, so a note goes to the other end.
    const startsAtPicked = !isArc(row.route) && (row.from === picked) !== onlyConsumes(row);
    const text = note(startsAtPicked ? row.route.slice(-2) : row.route, fails ? shareText(traffic) : rateText(traffic));
    text.classList.toggle("failing", fails);
    notes[fails ? "append" : "prepend"](text);
  }
  scene.querySelector(".notes")?.remove();
  scene.append(notes);
}

const onlyConsumes = ({ relationships }) => relationships.includes("consumes_from") && !relationships.includes("publishes_to");

export function focusMap() {
  scene.querySelector('[tabindex="0"]')?.focus();
}

function steer(event, node, open) {
  const direction = DIRECTIONS[event.key];
  if (event.altKey || event.metaKey) return;
  if (event.key === "Enter" || event.key === " ") open();
  else if (!direction) return;
  else if (event.shiftKey) pan(-80 * direction[0], -80 * direction[1]);
  else moveFocus(nearest(node, direction));
  event.preventDefault();
}

function moveFocus(to) {
  if (!to) return;
  for (const [node, element] of boxes) element.setAttribute("tabindex", node === to ? 0 : -1);
  boxes.get(to).focus({ preventScroll: true });
}

/** The closest box in a direction, where straying to the side counts more than distance. */
function nearest(from, [right, down]) {
  const candidates = [...boxes.keys()].map((node) => {
    const [x, y] = [node.box[0] - from.box[0], node.box[1] - from.box[1]];
    const [ahead, aside] = [x * right + y * down, Math.abs(x * down + y * right)];
    return { node, ahead, cost: ahead + aside * (down ? 20 : 1) };
  });
  return candidates.filter(({ ahead }) => ahead > 0).sort((a, b) => a.cost - b.cost)[0]?.node;
}
