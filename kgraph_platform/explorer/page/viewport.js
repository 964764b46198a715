// Pan and zoom.

import { byId } from "./dom.js";

const MARGIN = 16;
const SCALES = { least: 0.04, readable: 0.86, fitted: 1.2, most: 3 };
const DRAG_PIXELS = 4;
const MIN_OVERVIEW_WIDTH = 600;

const canvas = byId("canvas");
let view = { x: 0, y: 0, scale: 1 };
let content = { width: 0, height: 0 };
let subject = null;
let focus = {};
// Once someone has moved the map or asked for all of it, it stays so.
let mode = "automatic";

function apply(next) {
  view = next;
  byId("scene").setAttribute("transform", `translate(${view.x} ${view.y}) scale(${view.scale})`);
  // The page itself chose this crop, so it must say what that leaves out.
  const wanted = focus.picked?.length ? focus.picked : (focus.all ?? []);
  const frame = canvas.getBoundingClientRect();
  const count = mode === "automatic" ? wanted.filter((box) => !isInside(box, frame)).length : 0;
  Object.assign(byId("out-of-view"), { hidden: !count, textContent: `${count} out of view` });
}

function isInside(box, { width, height }) {
  const [left, top] = [view.x + box[0] * view.scale, view.y + box[1] * view.scale];
  return left >= 0 && top >= 0 && left + box[2] * view.scale <= width && top + box[3] * view.scale <= height;
}

/** Whether these boxes can be read together in a frame of that size. */
export function canRead(boxes, { width, height }) {
  const span = (axis) => Math.max(...boxes.map((box) => box[axis] + box[axis + 2])) - Math.min(...boxes.map((box) => box[axis]));
  return [width, height].every((room, axis) => span(axis) * SCALES.readable <= room - 2 * MARGIN);
}

function scaleToFit() {
  const { width, height } = canvas.getBoundingClientRect();
  const scale = Math.min((width - 2 * MARGIN) / content.width, (height - 2 * MARGIN) / content.height);
  return clamped(scale, SCALES.least, SCALES.fitted);
}

function centre([x, y, width, height], scale) {
  const frame = canvas.getBoundingClientRect();
  apply({ x: frame.width / 2 - (x + width / 2) * scale, y: frame.height / 2 - (y + height / 2) * scale, scale });
}

export function fit() {
  mode = "fitted";
  settle();
}

function settle() {
  if (mode === "moved") return;
  const { width, height } = canvas.getBoundingClientRect();
  // With nothing picked out, the whole shape says more than a corner, except on a phone.
  const anchor = focus.anchor ?? (width < MIN_OVERVIEW_WIDTH ? busiest(focus.all ?? []) : null);
  if (mode === "fitted" || !anchor || scaleToFit() >= SCALES.readable) return centre([0, 0, content.width, content.height], scaleToFit());
  const boxes = [anchor, ...focus.picked];
  const offset = (axis, room, size) => {
    const scale = SCALES.readable;
    const [start, end] = [(box) => box[axis] * scale, (box) => (box[axis] + box[axis + 2]) * scale];
    if (size * scale <= room - 2 * MARGIN) return (room - size * scale) / 2;
    const centred = (room - Math.min(...boxes.map(start)) - Math.max(...boxes.map(end))) / 2;
    // The anchor keeps away from the edges, so that its nearest neighbours show on both sides.
    const aside = (room - end(anchor) + start(anchor)) / 4;
    const withAnchor = canRead(boxes, { width, height }) ? centred : clamped(centred, aside - start(anchor), room - aside - end(anchor));
    return clamped(withAnchor, room - MARGIN - size * scale, MARGIN);
  };
  apply({ x: offset(0, width, content.width), y: offset(1, height, content.height), scale: SCALES.readable });
}

/** The box with the most others around it. */
function busiest(boxes) {
  const company = ([x, y]) => boxes.filter((other) => Math.abs(other[0] - x) < 250 && Math.abs(other[1] - y) < 300).length;
  return boxes.map((box) => [company(box), box]).sort(([a], [b]) => b - a)[0]?.[1];
}

const clamped = (value, least, most) => Math.max(least, Math.min(most, value));

/** Shows all of `drawing` or, if its names would be too small, as much of what is picked out as can be read. */
export function frame(drawing, nextSubject, nextFocus) {
  const isAnotherPick = nextFocus.name !== focus.name && nextFocus.anchor;
  if (nextSubject !== subject || (isAnotherPick && (mode === "fitted" || view.scale < SCALES.readable))) mode = "automatic";
  [content, subject, focus] = [drawing, nextSubject, nextFocus];
  settle();
  if (isAnotherPick) reveal(focus.anchor);
}

export function reveal(box) {
  if (!isInside(box, canvas.getBoundingClientRect())) centre(box, view.scale);
}

export function zoom(factor, x = canvas.clientWidth / 2, y = canvas.clientHeight / 2) {
  const scale = clamped(view.scale * factor, SCALES.least, SCALES.most);
  mode = "moved";
  apply({ x: x - ((x - view.x) * scale) / view.scale, y: y - ((y - view.y) * scale) / view.scale, scale });
}

export function pan(right, down) {
  mode = "moved";
  apply({ ...view, x: view.x + right, y: view.y + down });
}

canvas.addEventListener(
  "wheel",
  (event) => {
    event.preventDefault();
    const { left, top } = canvas.getBoundingClientRect();
    // A pinch on a touchpad arrives as a wheel with Ctrl, in small steps.
    const steps = clamped(event.deltaY * (event.ctrlKey ? 5 : 1), -100, 100);
    zoom(Math.exp(-steps / 500), event.clientX - left, event.clientY - top);
  },
  { passive: false },
);

const held = new Map();
let wasDragged = false;

const distance = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);

canvas.addEventListener("pointerdown", (event) => {
  if (event.isPrimary) held.clear();
  if (event.button === 0) held.set(event.pointerId, event);
  wasDragged = held.size > 1;
});

canvas.addEventListener("pointermove", (event) => {
  const before = held.get(event.pointerId);
  if (!before || !event.buttons || (!wasDragged && distance(before, event) < DRAG_PIXELS)) return;
  canvas.setPointerCapture(event.pointerId);
  held.set(event.pointerId, event);
  wasDragged = true;
  const other = [...held.values()].find((pointer) => pointer !== event);
  if (!other) return pan(event.clientX - before.clientX, event.clientY - before.clientY);
  const { left, top } = canvas.getBoundingClientRect();
  zoom(distance(event, other) / (distance(before, other) || 1), other.clientX - left, other.clientY - top);
});

for (const type of ["pointerup", "pointercancel"]) addEventListener(type, ({ pointerId }) => held.delete(pointerId));
canvas.addEventListener("click", (event) => wasDragged && event.stopImmediatePropagation(), { capture: true });

byId("zoom-in").addEventListener("click", () => zoom(1.25));
byId("zoom-out").addEventListener("click", () => zoom(0.8));
byId("zoom-fit").addEventListener("click", fit);
byId("out-of-view").addEventListener("click", () => {
  fit();
  byId("zoom-fit").focus();
});
new ResizeObserver(settle).observe(canvas);
