// Asking the server. The token stays in this tab, and travels only in a header.

import { queryOf, state } from "./state.js";

const TIMEOUT_MS = 60_000;

export class Refusal extends Error {
  constructor(status, { detail, choices = [] }) {
    super(detail);
    Object.assign(this, { status, choices, detail });
  }
}

export const hasToken = () => sessionStorage.getItem("token") !== null;

export function useToken(token) {
  // A header holds bytes, not characters.
  sessionStorage.setItem("token", String.fromCharCode(...new TextEncoder().encode(token)));
}

let asking = new AbortController();

/** Gives up all open questions. A browser makes only six connections, and a hung server would hold them all. */
export function abandon() {
  asking.abort();
  asking = new AbortController();
}

/** An answer or, if there is none, a `Refusal`. It is abandoned with the view, unless it has a `signal`. */
export async function ask(question, parameters = {}, signal = asking.signal) {
  const headers = hasToken() ? { Authorization: `Bearer ${sessionStorage.getItem("token")}` } : {};
  const { env, at, live, telemetry, all_variants } = state();
  try {
    const response = await fetch(`api/${question}?${queryOf({ ...parameters, env, at, live, telemetry, all_variants })}`, {
      headers,
      signal: AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]),
    });
    const body = await response.json().catch((error) => (error instanceof SyntaxError ? null : Promise.reject(error)));
    if (response.ok && body) return body;
    return new Refusal(response.status, body ?? { detail: `kgraph answered with status ${response.status}.` });
  } catch {
    return new Refusal(0, { detail: "kgraph does not answer." });
  }
}

export const isRefusal = (answer) => answer instanceof Refusal;
