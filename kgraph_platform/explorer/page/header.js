// The header: the views, what narrows every answer, and the notices beneath them.

import { byId, html, show } from "./dom.js";
import { link, moment, named, tag, withCode } from "./parts.js";
import { go, selecting, WHOLE_ESTATE } from "./state.js";

const VIEWS = [[null, "Map"], ["drift", "Drift"], ["changes", "Changes"], ["blind-spots", "Blind spots"]];
const FLAGS = {
  live: ["Leave imported recordings out", "without recordings"],
  telemetry: ["Include telemetry back ends", "with telemetry"],
  all_variants: ["Include variants for tests and examples", "with all variants"],
};
const EARLIER = [["15m", "15 minutes"], ["1h", "1 hour"], ["1d", "1 day"], ["7d", "7 days"]];

const toggle = byId("toggle");

export function showHeader(status, findings, now) {
  const counts = { drift: findings, "blind-spots": status.blind_spots };
  const views = VIEWS.filter(([view]) => view !== "blind-spots" || counts[view] > 0 || view === now.view);
  show(byId("views"), [now, counts], () =>
    views.map(([view, text]) =>
      link(
        { view, ...(view && selecting(null)) },
        [text, counts[view] > 0 && tag(counts[view].toLocaleString("en"), view === "drift" && "warning")],
        { "aria-current": view === now.view && "page" },
      ),
    ),
  );
  showChoice(byId("environment"), "All environments", status.environments, now.env && status.environment);
  showChoice(byId("teams"), "All teams", status.teams, now.team && status.team);
  byId("teams").hidden = !status.teams?.length;
  show(byId("options"), now, () => options(now));
  showNarrowing(status, now);
  document.title = [now.name ?? now.around ?? now.team, now.view, "kgraph"].filter(Boolean).join(" · ");
}

function showChoice(select, all, names = [], chosen) {
  show(select, names, () => [html("option", { value: "" }, all), names.map((value) => html("option", { value }, value))]);
  select.value = chosen ?? "";
}

function options(now) {
  const time = html("input", { value: now.at, placeholder: "2h, or 2026-01-31T08:00", required: true, autocomplete: "off" });
  const submit = (event) => {
    event.preventDefault();
    open(false);
    go({ at: time.value.trim() });
  };
  const box = (flag) =>
    html("input", { type: "checkbox", checked: Boolean(now[flag]), "aria-label": FLAGS[flag][0], onchange: () => go({ [flag]: now[flag] ? null : 1 }) });
  return [
    html("form", { onsubmit: submit }, html("label", {}, html("h3", {}, "Go back in time (UTC)"), time), html("button", {}, "Go")),
    html("p", { class: "tags" }, EARLIER.map(([at, text]) => link({ at }, text, { class: "tag", title: `${text} ago` }))),
    Object.entries(FLAGS).map(([flag, [text]]) => html("label", { class: "flag" }, box(flag), text)),
  ];
}

/** Whatever narrows the answers stays in sight, even while its control is folded away. */
function showNarrowing({ at_unix_ms: at, environment, team }, now) {
  const chip = (key, text) => link({ [key]: null }, [text, " ×"], { class: "tag", title: "Remove" });
  const flags = Object.keys(FLAGS).filter((flag) => now[flag]);
  byId("past").hidden = !at;
  show(byId("past"), [at, now], () => at && [
    html("strong", {}, "You are looking at the past."),
    ` This is the graph as it was at ${moment(at)}. `,
    link({ at: "now" }, "Back to now"),
  ]);
  byId("narrowing").hidden = !(flags.length || environment || team);
  byId("narrowing").classList.toggle("repeats-controls", !flags.length);
  show(byId("narrowing"), [environment, team, now], () => [
    environment && chip("env", named(environment)),
    team && chip("team", named(team)),
    flags.map((flag) => chip(flag, FLAGS[flag][1])),
  ]);
}

export function showBanner(title, text) {
  byId("banner").hidden = !title;
  show(byId("banner"), [title, text], () => title && [html("strong", {}, title), " ", withCode(text)]);
}

const open = (isOpen) => toggle.setAttribute("aria-expanded", isOpen);

toggle.addEventListener("click", () => open(toggle.ariaExpanded !== "true"));
document.addEventListener("click", ({ target }) => (target.closest("a") || !target.closest("#toggle, #filters, #options")) && open(false));
document.addEventListener(
  "keydown",
  (event) => {
    if (event.key !== "Escape" || toggle.ariaExpanded !== "true") return;
    event.stopPropagation();
    open(false);
    toggle.focus();
  },
  { capture: true },
);
byId("environment").addEventListener("change", ({ target }) => go({ env: target.value || null }));
byId("teams").addEventListener("change", ({ target }) => go({ ...WHOLE_ESTATE, team: target.value || null }));
