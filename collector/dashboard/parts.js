// The pieces that pages are made of.

import { explain, h } from "./dom.js";
import * as format from "./format.js";
import { link } from "./route.js";

/** @typedef {import("./dom.js").Child} Child */
/** @typedef {import("./api.js").Row} Row */
/** @typedef {{name: string, role: string, user: string | null, group: string | null, centre: string | null, timezone: string | null}} Caller */
/**
 * @typedef {object} View What a page is drawn from.
 * @property {Caller} caller
 * @property {Record<string, string | undefined>} choices
 * @property {import("./period.js").Period} period
 * @property {AbortSignal} signal Aborts when the reader leaves the page.
 */

/** @param {Caller} caller */
export const seesPool = (caller) => caller.role === "admin" || caller.role === "viewer";

/** @param {string} title @param {Child[]} controls */
export function heading(title, ...controls) {
  document.title = `${title} · Roost`;
  return h("div", { class: "row spread" }, h("h1", {}, title), h("div", { class: "row" }, h("span", { class: "note" }, `Times in ${format.zoneName()}`), ...controls));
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

/** The tiles of a report's cost and carbon. @param {Row} sums @returns {[string, string, string][]} */
export function charges({ cost, currency, co2e_kg: carbon, facility_joules: joules }) {
  const isMetered = joules != null;
  return [
    ["Cost", format.money(cost, currency), cost == null && isMetered ? "no tariff covers this time" : "at the site’s tariff"],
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

/** @param {Row} row One with the job's number and its schedd. */
export function jobLink({ job, schedd }) {
  return job == null ? "Not yet known" : h("a", { href: link("job", { id: job, schedd }) }, job);
}

/** Labelled values, less those that are not known. @param {[string, Child][]} lines */
export function facts(lines) {
  const known = lines.filter(([, value]) => value);
  return h("dl", { class: "facts" }, ...known.map(([label, value]) => h("div", {}, h("dt", {}, label), h("dd", {}, value))));
}

/** @param {Child[]} children */
export const empty = (...children) => h("p", { class: "empty" }, ...children);
/** @param {Child[]} children */
export const note = (...children) => h("p", { class: "note" }, ...children);
/** @param {unknown} error */
export const failure = (error) => h("p", { class: "notice", role: "alert" }, sentence(explain(error)));
/** Each one once. @param {{warnings: string[]}[]} answers */
export const warnings = (...answers) => [...new Set(answers.flatMap((answer) => answer.warnings))].map((text) => h("p", { class: "notice" }, sentence(text)));

/** Starts the collector's words with a capital, unless they start with a name. @param {string} text */
export function sentence(text) {
  return text.replace(/^[a-z](?=[a-z]* )/, (letter) => letter.toUpperCase());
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
  bar.style.width = `${100 * Math.min(Math.max(ratio || 0, 0), 1)}%`;
  return h("span", { class: "share", role: "img", "aria-label": format.percent(ratio) }, bar);
}

const QUALITIES = {
  measured: "by a whole-machine meter",
  calibrated: "from a fit to the machine",
  modelled: "an uncalibrated estimate",
  declared: "a constant from the admin",
};

/** How well a report's energy is known. @param {Row} sums */
export function qualityCard(sums) {
  const [title, total, unknown] = ["How well it is known", sums.it_joules, sums.unknown_seconds ?? 0];
  if (!total) return card(title, null, empty("Nothing was metered in this period."));
  const parts = Object.entries(QUALITIES).map(([name, meaning]) => ({ name, meaning, joules: sums[`${name}_joules`] ?? 0 }));
  const lines = parts.filter(({ joules }) => joules > 0).map(({ name, meaning, joules }) =>
    h("li", { class: "row spread" }, h("span", {}, mark(name), " ", h("span", { class: "note" }, meaning)), format.percent(joules / total)));
  return card(title, null,
    partsBar(parts.map(({ name, joules }) => [name, joules])),
    h("ul", { class: "list" }, ...lines),
    unknown >= 1 && note(`${format.duration(unknown)} went unmetered, and is in no figure.`));
}
