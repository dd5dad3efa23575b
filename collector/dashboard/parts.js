// The pieces that pages are made of.

import { download, sum } from "./api.js";
import { button, explain, fill, h } from "./dom.js";
import * as format from "./format.js";
import { link } from "./route.js";

/** @typedef {import("./dom.js").Child} Child */
/** @typedef {import("./api.js").Row} Row */
/** @typedef {{name: string, role: string, user: string | null, group: string | null, timezone: string | null}} Caller */
/**
 * @typedef {object} View What a page is drawn from.
 * @property {Caller} caller
 * @property {Record<string, string | undefined>} choices
 * @property {import("./period.js").Period} period
 * @property {AbortSignal} signal Aborts when the reader leaves the page.
 */

const SHORTEST_REFRESH_MS = 4000;
/** A part that is slow to load spends no more than a twentieth of its time loading. */
const REST_FACTOR = 20;

/** @param {Caller} caller */
export const seesPool = (caller) => caller.role === "admin" || caller.role === "viewer";

/** @param {string} title @param {Child[]} controls */
export function heading(title, ...controls) {
  document.title = `${title} · Roost`;
  return h("div", { class: "row spread" }, h("h1", {}, title), h("div", { class: "row" }, ...controls));
}

/** @param {string} title @param {Child} control @param {Child[]} children */
export function card(title, control, ...children) {
  const top = h("div", { class: "row spread" }, h("h2", {}, title), control);
  return h("section", { class: "card", "aria-label": title }, top, ...children);
}

/** @param {[label: string, figure: string, note?: Child][]} figures */
export function tiles(...figures) {
  const tile = (/** @type {typeof figures[0]} */ [label, figure, note]) =>
    h("div", { class: "tile" }, h("dt", {}, label), h("dd", { class: "figure" }, figure), h("dd", { class: "faint" }, note));
  return h("dl", { class: "tiles" }, ...figures.map(tile));
}

/** The tiles of a report's cost and carbon. @param {Row[]} rows @returns {[string, string, string][]} */
export function charges(rows) {
  const [cost, carbon] = [sum(rows, "cost"), sum(rows, "co2e_kg")];
  const isMetered = sum(rows, "facility_joules") != null;
  return [
    ["Cost", format.money(cost, rows[0]?.currency), cost == null && isMetered ? "no tariff covers this time" : "at the site’s tariff"],
    ["Carbon", format.carbon(carbon), carbon == null && isMetered ? "no intensity covers this time" : "of CO₂ equivalent"],
  ];
}

/** A word with its colour. @param {string | null} tone @param {Child[]} children */
export function mark(tone, ...children) {
  return tone ? h("span", { class: "mark", "data-tone": tone }, ...(children.length ? children : [tone])) : format.UNKNOWN;
}

/** @param {string | null} name @param {Caller} caller */
export function nodeLink(name, caller) {
  if (name == null || !seesPool(caller)) return name ?? format.UNKNOWN;
  return h("a", { href: link("node", { name }), "data-key": `node ${name}` }, name);
}

/** @param {Child[]} children */
export const empty = (...children) => h("p", { class: "empty" }, ...children);
/** @param {Child[]} children */
export const note = (...children) => h("p", { class: "note" }, ...children);
/** @param {unknown} error */
export const failure = (error) => h("p", { class: "notice", role: "alert" }, sentence(explain(error)));
/** @param {{warnings: string[]}} answer */
export const warnings = (answer) => answer.warnings.map((text) => h("p", { class: "notice" }, sentence(text)));

/** Starts the collector's words with a capital, unless they start with a name. @param {string} text */
export function sentence(text) {
  return text.replace(/^[a-z](?=[a-z]* )/, (letter) => letter.toUpperCase());
}

/** @param {string} name @param {string} path @param {import("./api.js").Parameters} parameters */
export function csv(name, path, parameters) {
  const save = () => download(`roost-${name}.csv`, path, parameters);
  return button("Download CSV", save, { "data-key": `csv ${name}` });
}

/** A part of a page that fills in when it has loaded, or says why not. @param {() => Promise<Child[]>} load */
export function later(load) {
  const part = h("div", { class: "stack", "aria-busy": "true" }, empty("Loading…"));
  load()
    .catch((error) => [failure(error)])
    .then((children) => {
      fill(part, ...children);
      part.removeAttribute("aria-busy");
    });
  return part;
}

/**
 * Runs `update` again and again while the page is in view. `status` says when that fails, since
 * what is shown is then out of date.
 * @param {AbortSignal} signal @param {() => Promise<unknown>} update
 */
export function keepFresh(signal, update) {
  const status = h("div", { class: "stack" });
  let timer = 0;
  const refresh = async () => {
    const began = performance.now();
    try {
      if (!document.hidden) await update().then(() => fill(status));
    } catch (error) {
      if (!status.firstChild) fill(status, failure(`This page is out of date. ${sentence(explain(error))}`));
    }
    clearTimeout(timer);
    if (!signal.aborted) timer = setTimeout(refresh, Math.max(SHORTEST_REFRESH_MS, REST_FACTOR * (performance.now() - began)));
  };
  timer = setTimeout(refresh, SHORTEST_REFRESH_MS);
  signal.addEventListener("abort", () => clearTimeout(timer));
  return { status, refresh };
}

/** A whole in its parts, as a bar. @param {[tone: string, amount: number][]} parts */
export function partsBar(parts) {
  const total = parts.reduce((so, [, amount]) => so + amount, 0);
  const pieces = parts.filter(([, amount]) => amount > 0).map(([tone, amount]) => {
    const piece = h("span", { "data-tone": tone });
    piece.style.width = `${(100 * amount) / total}%`;
    return piece;
  });
  return h("div", { class: "parts", "aria-hidden": "true" }, ...pieces);
}

/** @param {number} ratio @param {string} tone */
export function shareBar(ratio, tone) {
  const bar = h("span", { "data-tone": tone });
  bar.style.width = `${100 * (ratio || 0)}%`;
  return h("span", { class: "share", role: "img", "aria-label": format.percent(ratio) }, bar);
}

const QUALITIES = {
  measured: "by a whole-machine meter",
  calibrated: "from a fit to the machine",
  modelled: "an uncalibrated estimate",
  declared: "a constant from the admin",
};

/** How well a report's energy is known. @param {Row[]} rows */
export function qualityCard(rows) {
  const [title, total, unknown] = ["How well it is known", sum(rows, "it_joules"), sum(rows, "unknown_seconds") ?? 0];
  if (!total) return card(title, null, empty("Nothing was metered in this period."));
  const parts = Object.entries(QUALITIES).map(([name, meaning]) => ({ name, meaning, joules: sum(rows, `${name}_joules`) ?? 0 }));
  const lines = parts.filter(({ joules }) => joules > 0).map(({ name, meaning, joules }) =>
    h("li", { class: "row spread" }, h("span", {}, mark(name), " ", h("span", { class: "note" }, meaning)), format.percent(joules / total)));
  return card(title, null,
    partsBar(parts.map(({ name, joules }) => [name, joules])),
    h("ul", { class: "list" }, ...lines),
    unknown >= 1 && note(`${format.duration(unknown)} went unmetered, and is in no figure.`));
}
