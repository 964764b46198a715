// The search box.

import { ask, isRefusal } from "./api.js";
import { byId, html } from "./dom.js";
import { counted, icon, muted, named } from "./parts.js";
import { focusAnswer } from "./panel.js";
import { go, selecting, state, WHOLE_ESTATE } from "./state.js";

const MAX_SHOWN = 12;
const MAX_COUNTED = 100;

const input = byId("search");
const list = byId("matches");
let matches = [];
let active = null;
let searching = Promise.resolve();
let asking = new AbortController();

/** It settles once the match that Enter chose is in the URL. Keys that follow at once wait for it. */
export let choosing = null;

function open(isOpen) {
  list.hidden = !isOpen;
  input.setAttribute("aria-expanded", isOpen);
  if (!isOpen) input.removeAttribute("aria-activedescendant");
}

function activate(index) {
  active = index;
  list.querySelectorAll("[role=option]").forEach((option, position) => option.setAttribute("aria-selected", position === index));
  byId(`match-${index}`).scrollIntoView({ block: "nearest" });
  input.setAttribute("aria-activedescendant", `match-${index}`);
}

async function search() {
  asking.abort();
  const { signal } = (asking = new AbortController());
  const text = input.value;
  const answer = text.trim() ? await ask("search", { text, limit: MAX_COUNTED }, signal) : [];
  if (signal.aborted) return;
  matches = isRefusal(answer) ? [] : answer.slice(0, MAX_SHOWN);
  const options = matches.map((match, index) =>
    html("li", { id: `match-${index}`, role: "option", onclick: () => choose(match) }, icon(match.kind), named(match.name), muted(match.kind)),
  );
  const nothing = html("li", { class: "muted" }, isRefusal(answer) ? answer.message : "Nothing has that in its name.");
  const rest = `${answer.length === MAX_COUNTED ? "At least " : ""}${counted(answer.length - MAX_SHOWN, "more match", "more matches")}.`;
  const more = answer.length > MAX_SHOWN ? [html("li", { class: "muted rest" }, `${rest} Type more of the name.`)] : [];
  // A command refuses a name that several things have, so Enter must not guess one either.
  const isAmbiguous = matches.filter(({ exact, kind }) => exact && kind === matches[0].kind).length > 1;
  const question = isAmbiguous ? [html("li", { class: "muted" }, "Several things have this name. Choose one.")] : [];
  list.replaceChildren(...(options.length ? [...question, ...options, ...more] : [nothing]));
  active = null;
  input.removeAttribute("aria-activedescendant");
  if (options.length && !isAmbiguous) activate(0);
  open(Boolean(text.trim()) && document.activeElement === input);
}

function choose(match) {
  [input.value, matches] = ["", []];
  // A host or a table is not on the map, and what people want to know of one is its impact.
  const isOnMap = match.ask_as === match.name;
  focusAnswer();
  if (match.kind === "team") go({ ...WHOLE_ESTATE, view: null, team: match.name, name: match.ask_as });
  else go({ around: isOnMap && state().around ? match.ask_as : null, ...selecting(match.ask_as), view: null, impact: isOnMap ? null : 1 });
  input.blur();
}

input.addEventListener("input", () => (searching = search()));
input.addEventListener("focus", () => input.value && (searching = search()));
input.addEventListener("blur", () => open(false));
list.addEventListener("mousedown", (event) => event.preventDefault());

input.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step && matches.length) {
    event.preventDefault();
    activate(((active ?? (step > 0 ? -1 : 0)) + step + matches.length) % matches.length);
  } else if (event.key === "Escape") {
    [input.value, matches] = ["", []];
    asking.abort();
    input.blur();
  } else if (event.key === "Enter" && !event.isComposing) {
    input.blur();
    choosing = searching.then(() => {
      choosing = null;
      if (matches[active]) choose(matches[active]);
      else input.focus();
      return document.activeElement !== input;
    });
  }
});
