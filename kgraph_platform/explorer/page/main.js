// Shows what the URL says, and again whenever the graph changes.

import { abandon, ask, hasToken, isRefusal, useToken } from "./api.js";
import { blindSpotsSheet } from "./blind-spots.js";
import { changesSheet, sinceOf } from "./changes.js";
import { byId, html, show } from "./dom.js";
import { driftSheet, findingsIn } from "./drift.js";
import { showBanner, showHeader } from "./header.js";
import "./keys.js";
import { insteadOfMap, loadMap, showMap } from "./map.js";
import { loadPanel, selectionOf, showPanel } from "./panel.js";
import { link, named, notice, refused, withCode } from "./parts.js";
import { amend, known, selecting, state } from "./state.js";
import { watchTraffic } from "./traffic.js";

const POLL_MS = 2000;
const MAX_POLL_MS = 30_000;
const PATIENCE_MS = 5000;
// Drift and changes name a stretch of time, which moves on even while the graph stays the same.
const RELOAD_MS = 30_000;
const MAX_COUNTED_SERVICES = 300;

let loaded = null;
let findings = null;
let turn = 0;
let timer = null;

function showSheet(data, build) {
  [byId("sheet").hidden, byId("map").hidden] = [false, true];
  show(byId("sheet"), data, () => html("div", { class: "column" }, build()));
}

function showOnly(data, build) {
  loaded = null;
  showPanel(null, state());
  showSheet([data, state()], build);
}

function askForToken() {
  const input = html("input", { type: "password", required: true, autocomplete: "off", "aria-label": "Token" });
  const submit = (event) => {
    event.preventDefault();
    useToken(input.value.trim());
    input.value = "";
    refresh();
  };
  showOnly(["token", hasToken()], () =>
    notice(
      "This explorer needs its token",
      html("p", {}, hasToken() ? "That token was refused. Try again." : "It is kept in this tab until you close it."),
      html("form", { onsubmit: submit }, input, html("button", {}, "Open")),
    ),
  );
  input.focus();
}

/** What to show in place of every view, when no answer would mean anything. */
function obstacle(status, now) {
  if (isRefusal(status)) {
    const back = status.status === 422 && html("p", {}, link({ at: "now" }, "Back to now"));
    return notice(back ? "That time cannot be shown" : "Nothing to show yet", html("p", {}, withCode(status.message)), back);
  }
  if (now.env && !status.environment) {
    const choice = (env, text) => link({ env }, text, { class: "button" });
    return notice(
      ["No environment is named ", named(`“${now.env}”`)],
      html("p", {}, "An answer for it would leave out all that was traced, so none is shown."),
      html("div", { class: "starts" }, choice(null, "All environments"), status.environments.map((name) => choice(name, named(name)))),
    );
  }
  return now.view === null && status.empty_because && notice("Nothing to show yet", html("p", {}, withCode(status.empty_because)));
}

/** Fetches a view, and gives its answer and the function that shows it. */
async function load(now, status, panel) {
  const place = [{ ...now, ...selecting(null) }, status.has_declarations, status.blind_spots, known.hasManySources];
  const sheet = (answer, build, data = answer) => {
    const failure = () => notice("No answer", refused(answer, (team) => ({ team })), now.team && html("p", {}, link({ team: null }, "All teams")));
    return [answer, () => showSheet([data, place], isRefusal(answer) ? failure : build)];
  };
  if (now.view === "drift") {
    const report = await ask("drift", { team: now.team });
    return sheet(report, () => driftSheet(report, status));
  }
  if (now.view === "changes") {
    const report = await ask("changes", { since: sinceOf(now, status), team: now.team });
    const data = [report.changes, report.folded, report.complete, report.message];
    return sheet(report, () => changesSheet(report, now, status), data);
  }
  if (now.view === "blind-spots") {
    const spots = await ask("blind_spots", { name: now.team && `team/${now.team}` });
    return sheet(spots, () => blindSpotsSheet(spots, status));
  }
  const map = await loadMap(now, status, panel.then(selectionOf));
  const present = (selection) => {
    const instead = insteadOfMap(map, status, now);
    if (instead) return showSheet([map, now], () => instead);
    [byId("sheet").hidden, byId("map").hidden] = [true, false];
    showMap(map, selection, status, now);
  };
  return [map.drawing, present, map];
}

/** Whose traffic is needed, if any. A small estate's is asked for whole, so that every arrow has it. */
function trafficSubject(now, status, selection, map) {
  const isDrawn = map?.drawing.dependencies?.length > 0;
  if (!status.has_prometheus || now.impact || !(isDrawn || selection.isOnMap)) return null;
  if (status.services <= MAX_COUNTED_SERVICES) return {};
  const name = selection.isOnMap ? now.name : now.around;
  return name ? { name } : { team: now.team };
}

const hasFailed = (answer) => isRefusal(answer) && (answer.status === 0 || answer.status >= 500);

/** Gives the banner that is due afterwards. */
async function update(isCurrent) {
  const status = await ask("status", { team: state().team });
  if (!isCurrent()) return;
  // A link may say "an hour ago", which must not move on while someone looks at it.
  if (status.at_unix_ms && /^[\d.\swdhms]+$/i.test(state().at ?? "")) amend({ at: new Date(status.at_unix_ms).toISOString() });
  const now = state();
  if (status.status === 401) return askForToken();
  if (hasFailed(status) && (loaded || status.status !== 503)) {
    document.body.classList.toggle("is-outdated", loaded?.view !== JSON.stringify(now));
    return ["Not up to date.", `${status.message} This page keeps trying.`];
  }
  document.body.classList.remove("is-outdated");
  const banner = status.stale && !status.at_unix_ms ? ["The graph is stale:", `${status.stale_because}.`] : [];
  const instead = obstacle(status, now);
  if (instead) findings = null;
  showHeader(status, findings, now);
  if (instead) {
    showOnly([status.message, status.empty_because, status.environments], () => instead);
    return banner;
  }

  // With nothing declared, an arrow that is only observed is no disagreement to point at.
  document.body.classList.toggle("has-declarations", status.has_declarations);
  known.hasManySources = status.crawled_sources > 1;
  const view = JSON.stringify(now);
  if (loaded?.view === view && loaded.revision === status.revision && Date.now() - loaded.at < RELOAD_MS) return banner;
  const loadingPanel = loadPanel(now);
  const [[answer, present, map], panel] = await Promise.all([load(now, status, loadingPanel), loadingPanel]);
  if (!isCurrent()) return;
  loaded = { view, revision: status.revision, at: [answer, ...Object.values(panel ?? {})].some(hasFailed) ? 0 : Date.now() };
  known.centre = map?.centre;
  const selection = selectionOf(panel);
  loaded.show = () => {
    showPanel(panel, now, status);
    present(selection);
  };
  watchTraffic(trafficSubject(now, status, selection, map), now, () => loaded?.view === JSON.stringify(state()) && loaded.show());
  loaded.show();
  document.body.setAttribute("aria-busy", false);

  // Drift resolves the whole estate, so a large one's findings are counted only in their own view.
  const isCheap = status.services <= MAX_COUNTED_SERVICES && status.has_declarations;
  const report = now.view === "drift" ? answer : isCheap && (await ask("drift", { team: now.team }));
  if (!isCurrent()) return;
  findings = report && !isRefusal(report) ? findingsIn(report) : null;
  showHeader(status, findings, now);
  return banner;
}

async function refresh() {
  const [mine, started] = [++turn, Date.now()];
  const isCurrent = () => mine === turn;
  clearTimeout(timer);
  abandon();
  const complain = () => isCurrent() && showBanner("Not up to date.", "kgraph does not answer yet. This page keeps waiting.");
  const watchdog = setTimeout(complain, PATIENCE_MS);
  try {
    const banner = await update(isCurrent);
    if (isCurrent()) showBanner(...(banner ?? []));
  } finally {
    clearTimeout(watchdog);
    if (isCurrent()) {
      document.body.setAttribute("aria-busy", false);
      // A slow answer is asked for less often, so that an open tab takes a small share of the server.
      timer = setTimeout(() => document.hidden || refresh(), Math.min(MAX_POLL_MS, Math.max(POLL_MS, 4 * (Date.now() - started))));
    }
  }
}

function navigate() {
  document.body.setAttribute("aria-busy", true);
  if (loaded) loaded.at = 0;
  refresh();
}

document.addEventListener("visibilitychange", () => document.hidden || refresh());
addEventListener("popstate", navigate);
navigate();
