// Parts of a page that load, try again after a failure, and keep themselves up to date.

import { Problem } from "./api.js";
import { button, explain, fill, h } from "./dom.js";
import { empty, failure, sentence } from "./parts.js";

/** @typedef {import("./dom.js").Child} Child */

export const RETRY_MS = 4000;
const [SHORTEST_REST_MS, LONGEST_REST_MS] = [4000, 30_000];
/** A part that is slow to load rests longer, so that it does not keep the collector busy. */
const REST_FACTOR = 20;
/** A refresh that takes longer is reported while it runs. */
const SLOW_MS = 8000;

/**
 * A part of a page that fills in when it has loaded, or says why not. It tries again by itself while
 * the failure may pass.
 * @param {() => Promise<Child[]>} load
 */
export function later(load) {
  const part = h("div", { class: "stack", "aria-busy": "true" }, empty("Loading…"));
  let timer = 0;
  async function attempt() {
    clearTimeout(timer);
    try {
      fill(part, ...(await load()));
    } catch (error) {
      const isPassing = error instanceof Problem && error.isPassing;
      fill(part, failure(error), isPassing && h("div", {}, button("Try again", attempt, { "data-key": "again" })));
      if (isPassing) timer = setTimeout(() => part.isConnected && attempt(), RETRY_MS);
    }
    part.removeAttribute("aria-busy");
  }
  attempt();
  return part;
}

/**
 * Runs `update` again and again while the page is in view. `status` says when that fails or is slow,
 * since what is shown is then out of date.
 * @param {AbortSignal} signal @param {() => Promise<unknown>} update @param {string} what
 */
export function keepFresh(signal, update, what = "This page") {
  const status = h("div", { class: "stack" });
  /** @param {unknown} why */
  const stale = (why) => status.firstChild || fill(status, failure(`${what} is out of date. ${sentence(explain(why))}`));
  let timer = 0;
  const refresh = async () => {
    const [began, slow] = [performance.now(), setTimeout(stale, SLOW_MS, "The collector is slow to answer.")];
    let rest = SHORTEST_REST_MS;
    try {
      if (!document.hidden) await update().then(() => fill(status));
      rest = Math.min(Math.max(rest, REST_FACTOR * (performance.now() - began)), LONGEST_REST_MS);
    } catch (error) {
      stale(error);
    }
    clearTimeout(slow);
    clearTimeout(timer);
    if (!signal.aborted) timer = setTimeout(refresh, rest);
  };
  timer = setTimeout(refresh, SHORTEST_REST_MS);
  signal.addEventListener("abort", () => clearTimeout(timer));
  return { status, refresh };
}
