// What the page shows is all in its URL.

const FLAGS = ["impact", "observed", "unowned", "live", "telemetry", "all_variants"];
const KEYS = ["view", "env", "team", "namespace", "by", "around", "depth", "only", "name", "to", ...FLAGS, "since", "at", "traffic"];
const VIEWS = ["drift", "changes", "blind-spots"];

/** What the last answers told, and links depend on. `centre` is that of a map which follows the selection. */
export const known = { centre: null, hasManySources: false };

export function state() {
  const query = new URLSearchParams(location.search);
  const now = Object.fromEntries(KEYS.map((key) => [key, query.get(key) || null]));
  for (const flag of FLAGS) now[flag] = /^(1|true|yes|on)$/i.test(now[flag]) ? "1" : null;
  return { ...now, view: VIEWS.includes(now.view) ? now.view : null };
}

export function queryOf(parameters) {
  return new URLSearchParams(Object.entries(parameters).filter(([, value]) => value != null)).toString();
}

/** The URL of the present view with these changes. `null` removes a key. */
export function href(changes) {
  const query = queryOf({ ...state(), ...changes });
  return query ? `?${query}` : "./";
}

export function visit(url) {
  if (new URL(url, location).href !== location.href) history.pushState(null, "", url);
  dispatchEvent(new PopStateEvent("popstate"));
}

/** Changes the URL without a step in the history. */
export const amend = (changes) => history.replaceState(null, "", href(changes));

export const go = (changes) => visit(href(changes));

/** A map that follows the selection moves on to a name, and stays where it is for a dependency. */
export const selecting = (name, to = null) => ({
  name,
  to,
  impact: null,
  observed: null,
  ...(name && known.centre && { around: to ? known.centre : null }),
});

export const WHOLE_ESTATE = { ...selecting(null), around: null, depth: null, team: null, unowned: null, namespace: null, by: null };
