// The collector's API, and the token that this tab holds for it.

import { h } from "./dom.js";

/** @typedef {Record<string, any>} Row */
/** @typedef {{columns: string[], rows: Row[], total: number, next: string | null, notes: string[], warnings: string[]}} Answer */
/** @typedef {Record<string, string | number | null | undefined>} Parameters */

// Relative, so that a proxy may serve the dashboard under a path of its own.
const BASE = "api/v1/";
const TOKEN_KEY = "roost-token";
const LARGEST_PAGE = 10_000;
const BUSY_RETRIES = 3;

export class Problem extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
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
  const given = Object.entries(parameters).filter(([, value]) => value != null && value !== "");
  return given.length ? `?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}` : "";
}

/** @param {string} path @param {{method?: string, body?: string, signal?: AbortSignal}} options */
async function request(path, options) {
  const headers = new Headers(options.body ? { "Content-Type": "application/json" } : {});
  if (token.get()) headers.set("Authorization", `Bearer ${token.get()}`);
  for (let retry = 0; ; retry++) {
    const response = await fetch(BASE + path, { ...options, headers }).catch(() => {
      throw new Problem(0, "The collector does not answer.");
    });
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
  return (await request(path + query(parameters), { signal })).json();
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
  return (await request(path, { method: "POST", body: JSON.stringify(body) })).json();
}

/** @param {string} name Its extension is the format. @param {string} path @param {Parameters} parameters */
export async function download(name, path, parameters) {
  const response = await request(path + query({ ...parameters, format: name.split(".").pop() }), {});
  const href = URL.createObjectURL(await response.blob());
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** The glob that matches only this node. @param {string} node */
export function exactly(node) {
  return node.replace(/[*?[\]]/g, "[$&]");
}

/** The sum of a column, or null if none of it is known. @param {Row[]} rows @param {string} column */
export function sum(rows, column) {
  const known = rows.filter((row) => row[column] != null);
  return known.length ? known.reduce((total, row) => total + Number(row[column]), 0) : null;
}
