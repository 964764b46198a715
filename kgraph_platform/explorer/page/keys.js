// Links that stay within the page, and keys that work anywhere on it.

import { byId } from "./dom.js";
import { focusAnswer } from "./panel.js";
import { focusMap } from "./scene.js";
import { choosing } from "./search.js";
import { go, selecting, state, visit } from "./state.js";
import { fit, zoom } from "./viewport.js";

const SHORTCUTS = {
  "/": () => byId("search").focus(),
  "+": () => zoom(1.25),
  "=": () => zoom(1.25),
  "-": () => zoom(0.8),
  0: fit,
  m: () => go({ view: null }),
  d: () => go({ view: "drift" }),
  c: () => go({ view: "changes" }),
  b: () => go({ view: "blind-spots" }),
  i: ({ name, impact }, followsSearch) => {
    if (!name) return;
    focusAnswer();
    go({ ...selecting(name), view: null, impact: impact && !followsSearch ? null : 1 });
  },
  n: ({ name }) => name && go({ ...selecting(name), view: null, around: name }),
  Escape: () => {
    if (byId("panel").contains(document.activeElement)) focusMap();
    go(selecting(null));
  },
};

const isModified = (event) => event.ctrlKey || event.metaKey || event.altKey;

document.addEventListener("keydown", async (event) => {
  if (isModified(event) || event.target.matches("input, select") || !(event.key in SHORTCUTS)) return;
  event.preventDefault();
  const followsSearch = Boolean(choosing);
  if (!followsSearch || (await choosing)) SHORTCUTS[event.key](state(), followsSearch);
});

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href]:not([target])");
  if (link && !isModified(event) && !event.shiftKey) {
    event.preventDefault();
    visit(link.href);
  }
});
