// The period that a page is about, and its picker.

import { form, h } from "./dom.js";
import { civil } from "./format.js";
import { amended, here } from "./route.js";

/** @typedef {{since: string, until?: string}} Period Each is RFC 3339, or a date in the site's zone. */

const DAY_MS = 86_400_000;
const QUARTER_MS = 900_000;
const DEFAULT = "3d";

/** @param {string} date @param {number} days */
export const addDays = (date, days) => new Date(Date.parse(date) + days * DAY_MS).toISOString().slice(0, 10);
export const today = () => civil(Date.now()).date;
/** @param {string} date */
const monthStart = (date) => `${date.slice(0, 7)}-01`;
/** @param {number} days */
const last = (days) => ({ since: new Date(Math.floor(Date.now() / QUARTER_MS) * QUARTER_MS - days * DAY_MS).toISOString() });
/** @param {string | undefined} text */
const date = (text) => (text && /^\d{4}-\d\d-\d\d$/.test(text) && Date.parse(text) && addDays(text, 0) === text ? text : null);

/** @type {Map<string, [string, () => Period]>} */
const PRESETS = new Map([
  ["24h", ["Last 24 hours", () => last(1)]],
  ["3d", ["Last 3 days", () => last(3)]],
  ["7d", ["Last 7 days", () => last(7)]],
  ["30d", ["Last 30 days", () => last(30)]],
  ["today", ["Today", () => ({ since: today() })]],
  ["yesterday", ["Yesterday", () => ({ since: addDays(today(), -1), until: today() })]],
  ["this-month", ["This month", () => ({ since: monthStart(today()) })]],
  ["last-month", ["Last month", () => ({ since: monthStart(addDays(monthStart(today()), -1)), until: monthStart(today()) })]],
  ["this-year", ["This year", () => ({ since: `${today().slice(0, 4)}-01-01` })]],
  ["dates", ["Between dates", () => ({ since: dates().from, until: addDays(dates().to, 1) })]],
]);

/** The first and the last day, both included, whichever way round they were given. */
function dates() {
  const { choices } = here();
  const [from, to] = [date(choices.from) ?? addDays(today(), -6), date(choices.to) ?? today()].sort();
  return { from, to };
}

function preset() {
  return PRESETS.has(here().choices.period) ? here().choices.period : DEFAULT;
}

/** @returns {Period} */
export function chosenPeriod() {
  return PRESETS.get(preset())?.[1]() ?? last(1);
}

/** Its first and last day in the site's zone, as YYYY-MM-DD. @param {Period} period */
export function days({ since, until }) {
  return [date(since) ?? civil(Date.parse(since)).date, until ? addDays(until, -1) : today()];
}

/** A step that gives a few hundred points. @param {Period} period */
export function stepFor({ since, until }) {
  const length = (Math.min(until ? Date.parse(until) : Infinity, Date.now()) - Date.parse(since)) / DAY_MS;
  return length < 4 ? "15m" : length < 16 ? "1h" : length < 100 ? "6h" : "24h";
}

export function periodPicker() {
  const options = [...PRESETS].map(([value, [label]]) => h("option", { value, selected: value === preset() }, label));
  const select = h("select", { "aria-label": "Period", "data-key": "period" }, ...options);
  select.addEventListener("change", () => location.assign(amended({ period: select.value, from: null, to: null })));
  if (preset() !== "dates") return select;

  const from = h("input", { type: "date", required: true, value: dates().from, "aria-label": "First day" });
  const to = h("input", { type: "date", required: true, value: dates().to, "aria-label": "Last day" });
  const show = () => location.assign(amended({ from: from.value, to: to.value }));
  return form(show, { class: "row" }, select, from, to, h("button", { type: "submit", "data-key": "dates" }, "Show"));
}
