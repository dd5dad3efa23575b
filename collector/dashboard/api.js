// The collector's API, and the token that this tab holds for it.

import { h } from "./dom.js";

/** @typedef {Record<string, any>} Row */
/** @typedef {{columns: string[], rows: Row[], sums: Row | null, total: number, next: string | null, notes: string[], warnings: string[]}} Answer */
/** @typedef {Record<string, string | string[] | number | null | undefined>} Parameters */

// Relative, so that a proxy may serve the dashboard under a path of its own.
const BASE = "api/v1/";
const TOKEN_KEY = "roost-token";
const LARGEST_PAGE = 10_000;
const BUSY_RETRIES = 3;
const READ_MS = 60_000;
/** Past the collector's own limit on a read, so that its word on a large download is heard first. */
const DOWNLOAD_MS = 300_000;

export class Problem extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
    /** Whether asking again may help. */
    this.isPassing = status === 0 || status === 429 || status >= 500;
  }
}

export const token = {
  get: () => sessionStorage.getItem(TOKEN_KEY),
  /** @param {string} value */
  set: (value) => sessionStorage.setItem(TOKEN_KEY, value),
  forget: () => sessionStorage.removeItem(TOKEN_KEY),
};

/** Fires "refused" when the collector does not know the caller. */
export const session = new EventTarget();

/** A query string of the parameters that have a value. @param {Parameters} parameters */
export function query(parameters) {
  const pairs = Object.entries(parameters).flatMap(([name, values]) => [values].flat().map((value) => [name, String(value ?? "")]));
  const given = pairs.filter(([, value]) => value);
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

/** @param {unknown} error What a request, or the reading of its answer, threw. @returns {never} */
function unanswered(error) {
  const isLate = error instanceof DOMException && error.name === "TimeoutError";
  throw new Problem(0, isLate ? "The collector took too long to answer." : "The collector does not answer.");
}

/** @param {string} path @param {{method?: string, body?: string, signal?: AbortSignal}} options */
async function request(path, options, patience = READ_MS) {
  const headers = new Headers(options.body ? { "Content-Type": "application/json" } : {});
  if (token.get()) headers.set("Authorization", `Bearer ${token.get()}`);
  const late = new AbortController();
  setTimeout(() => late.abort(new DOMException("", "TimeoutError")), patience);
  options.signal?.throwIfAborted();
  options.signal?.addEventListener("abort", () => late.abort(), { signal: late.signal });
  for (let retry = 0; ; retry++) {
    const response = await fetch(BASE + path, { ...options, headers, signal: late.signal }).catch(unanswered);
    if (response.ok) return response;
    const pause = Number(response.headers.get("Retry-After"));
    if (pause && !options.body && retry < BUSY_RETRIES) {
      await new Promise((resume) => setTimeout(resume, pause * 1000));
      continue;
    }
    const body = await response.json().catch(() => ({}));
    if (response.status === 401) session.dispatchEvent(new Event("refused"));
    throw new Problem(response.status, body.error ?? `The collector answered ${response.status}.`);
  }
}

/**
 * One page of rows.
 * @param {string} path @param {Parameters} parameters @param {AbortSignal} [signal]
 * @returns {Promise<Answer>}
 */
export async function get(path, parameters = {}, signal = undefined) {
  return (await request(path + query(parameters), { signal })).json().catch(unanswered);
}

/** Every row. @param {string} path @param {Parameters} parameters @param {AbortSignal} signal */
export async function all(path, parameters, signal) {
  const answer = await get(path, { ...parameters, limit: LARGEST_PAGE }, signal);
  while (answer.next) {
    const page = await get(answer.next.slice(answer.next.indexOf(BASE) + BASE.length), {}, signal);
    answer.rows.push(...page.rows);
    answer.next = page.next;
  }
  return answer;
}

/** @param {string} path @param {object} body @returns {Promise<Answer>} */
export async function post(path, body) {
  return (await request(path, { method: "POST", body: JSON.stringify(body) })).json().catch(unanswered);
}

/** @param {string} name Its extension is the format. @param {string} path @param {Parameters} parameters */
export async function download(name, path, parameters) {
  const response = await request(path + query({ ...parameters, format: name.split(".").pop() }), {}, DOWNLOAD_MS);
  const href = URL.createObjectURL(await response.blob().catch(unanswered));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** The glob that matches only this node. @param {string} node */
export function exactly(node) {
  return node.replace(/[*?[\]]/g, "[$&]");
}

/** Whether each word of `search` is in some text of the row, as the API's own `search` has it. @param {Row} row @param {string} search */
export function matches(row, search) {
  const texts = Object.values(row).filter((value) => typeof value === "string" && !/^\d{4}-\d\d-\d\dT/.test(value));
  return search.toLowerCase().split(/\s+/).every((word) => !word || texts.some((text) => text.toLowerCase().includes(word)));
}
