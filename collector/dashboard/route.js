// The address's fragment, which names a page and all that is chosen on it.

import { query } from "./api.js";

/** @typedef {import("./api.js").Parameters} Parameters */

/** The choices that follow the reader from page to page. */
const CARRIED = ["period", "from", "to"];

export function here() {
  const [, page, search] = /^#?\/?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  return { page, choices: Object.fromEntries(new URLSearchParams(search)) };
}

/** @param {string} page @param {Parameters} choices */
export function link(page, choices = {}) {
  const carried = Object.fromEntries(CARRIED.map((name) => [name, here().choices[name]]));
  return `#/${page}${query({ ...carried, ...choices })}`;
}

/** This page with some of its choices changed, and so with each table at its start. @param {Parameters} changes */
export function amended(changes) {
  const kept = Object.entries(here().choices).filter(([name]) => !name.endsWith(".from"));
  return link(here().page, { ...Object.fromEntries(kept), ...changes });
}

/** Keeps a choice in the address without loading the page again. @param {Parameters} changes */
export function remember(changes) {
  history.replaceState(null, "", link(here().page, { ...here().choices, ...changes }));
}
