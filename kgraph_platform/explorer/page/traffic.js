// Rates and failures. They come from Prometheus, so they are asked for apart, and nothing waits for them.

import { ask, isRefusal } from "./api.js";
import { html } from "./dom.js";
import { counted, joined, link, muted, named, section, segments, some, tag, withCode } from "./parts.js";
import { selecting } from "./state.js";

const WINDOWS = [["5m", "5 min"], [null, "15 min"], ["1h", "1 hour"], ["1d", "1 day"]];
const FRESH_MS = 15_000;
// Nearly every busy dependency fails now and then.
const ALARMING_SHARE = 0.01;

let latest = null;

/** Asks unless the last answer is fresh, and calls `onAnswer` when another has come. */
export function watchTraffic(about, now, onAnswer) {
  const question = { ...about, window: now.traffic };
  const key = about && JSON.stringify([question, now.env, now.at, now.live, now.telemetry, now.all_variants]);
  if (key === latest?.key && Date.now() < latest.until) return;
  latest?.asking.abort();
  const report = key === latest?.key ? latest.report : null;
  const mine = (latest = key && { key, about, report, until: Infinity, asking: new AbortController() });
  if (!mine) return;
  ask("traffic", question, mine.asking.signal).then((answer) => {
    if (mine !== latest) return;
    Object.assign(mine, { report: answer, until: Date.now() + FRESH_MS });
    onAnswer();
  });
}

/** It changes with whatever this module would show. */
export const trafficKey = () => latest && [latest.key, latest.report?.message ?? latest.report?.until_unix_ms, latest.report && latest.until];

const report = () => (latest?.report && !isRefusal(latest.report) ? latest.report : null);
const pairOf = (row) => JSON.stringify([row.from, row.to]);

/** These rows, each with its `traffic` once that is known, and the failing ones first. */
export function withTraffic(rows) {
  const found = new Map(report()?.dependencies.map((row, rank) => [pairOf(row), { rank, traffic: row.traffic }]));
  const rank = (row) => found.get(pairOf(row))?.rank ?? found.size;
  return rows.map((row) => ({ ...row, traffic: found.get(pairOf(row))?.traffic })).sort((a, b) => rank(a) - rank(b));
}

export const isFailing = (traffic) => traffic?.failed > 0 && traffic.failed_share >= ALARMING_SHARE;

export function rateText({ rate }) {
  if (!rate) return "idle";
  if (rate < 1) return `${Number((rate * 60).toPrecision(2))}/min`;
  return `${rate.toLocaleString("en", { maximumFractionDigits: rate >= 100 ? 0 : 1 })}/s`;
}

/** Only none is 0%, and only all is 100%. */
export function shareText({ failed_share: share }) {
  if (share > 0 && share < 0.001) return "<0.1%";
  if (share > 0.999 && share < 1) return ">99.9%";
  return `${Number((share * 100).toFixed(1))}%`;
}

export function trafficText(traffic) {
  if (!traffic) return traffic === null && "no counts";
  return traffic.rate ? `${rateText(traffic)}, ${shareText(traffic)} of ${counted(traffic.calls, "call")} failed` : "idle";
}

export function trafficLine(traffic) {
  const tone = isFailing(traffic) ? "failing" : traffic?.rate ? "" : "muted";
  return traffic !== undefined && html("span", { class: `traffic ${tone}` }, trafficText(traffic));
}

const otherFailures = (callers) => report().other_failures.filter((row) => row.from.split(" or ").some((name) => callers.includes(name)));

const problem = () => ["Traffic is not shown. ", withCode(latest.report.message)];

/** What the counts of these rows say, and what they leave open. `names` are the callers that the panel is about. */
export function trafficSection(rows, names, now) {
  if (!latest || !rows.length) return null;
  const windows = segments("In the last", WINDOWS, "traffic", now.traffic === "15m" ? null : now.traffic);
  if (!report()) return section("Traffic", windows, latest.report ? html("p", { class: "caution" }, problem()) : html("p", { class: "muted" }, "Asking Prometheus…"));
  const known = withTraffic(rows);
  const failing = known.filter((row) => isFailing(row.traffic));
  const uncounted = known.filter((row) => !row.traffic).length;
  const others = otherFailures(names);
  const pair = (row) => [named(row.from), " → ", named(row.to)];
  const item = (title, row) => html("li", { class: "stacked" }, html("div", {}, title), trafficLine(row.traffic));
  const remarks = [
    !failing.length && uncounted < rows.length && "Of those with counts, none fails in 1% of its calls or more.",
    uncounted > 0 && `Prometheus has no counts for ${uncounted.toLocaleString("en")} of ${counted(rows.length, "dependency", "dependencies")}. That is no all-clear.`,
    ...report().doubts,
  ];
  return section(
    "Traffic",
    windows,
    now.to ? html("p", {}, trafficLine(known[0].traffic)) : some(failing, (row) => item(link(selecting(row.from, row.to), pair(row)), row), 5),
    others.length > 0 && [html("p", { class: "muted" }, "These calls fail too, and fit no single dependency:"), some(others, (row) => item(pair(row), row), 3)],
    html("p", { class: "muted small" }, joined((now.to ? report().doubts : remarks).filter(Boolean), " ")),
  );
}

/** For the bar above the map. It leads to the worst of what is drawn. */
export function trafficSummary(rows, now) {
  if (!latest?.report) return null;
  if (!report()) return html("span", { class: "tag warning" }, problem());
  const known = withTraffic(rows);
  const failing = known.filter((row) => isFailing(row.traffic));
  const measured = known.filter((row) => row.traffic).length;
  const others = otherFailures(rows.flatMap((row) => [row.from, row.to])).filter((row) => isFailing(row.traffic));
  const period = `in ${now.traffic ?? "15m"}`;
  return [
    failing.length
      ? link(selecting(failing[0].from, failing[0].to), `${failing.length} failing ${period}`, { class: "tag failing", title: "Show the worst" })
      : tag(measured ? `counts for ${measured} of ${rows.length} ${period}, each under 1% failed` : `no counts ${period}`),
    others.length > 0 && html("span", { class: "tag warning", title: others.map((row) => `${row.from} → ${row.to}`).join("\n") }, `${others.length} failing, on no arrow`),
    report().doubts.map((doubt) => tag(doubt, "warning")),
    latest.about.name && known.some((row) => row.traffic === undefined) && muted("Traffic only from and to ", named(latest.about.name)),
  ];
}
