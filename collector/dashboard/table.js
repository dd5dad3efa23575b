// A table that sorts and pages, so that it is as quick with 5,000 rows as with five.

import { get } from "./api.js";
import { button, h, update } from "./dom.js";
import * as format from "./format.js";
import { empty, mark } from "./parts.js";
import { here, remember } from "./route.js";

/** @typedef {import("./api.js").Row} Row */
/** @typedef {import("./dom.js").Child} Child */
/**
 * @typedef {object} Column
 * @property {string} label
 * @property {string} [key] The API's column, by which it sorts.
 * @property {(row: Row) => Child} [show]
 * @property {"number" | "prose"} [kind]
 */
/** @typedef {(sort: string | undefined, offset: number, limit: number) => Promise<{rows: Row[], total: number}>} Source */

const PAGE_ROWS = 50;
const names = new Intl.Collator(undefined, { numeric: true });

/** @param {string} label @param {string} key @param {(value: any, row: Row) => string} show @returns {Column} */
export function figure(label, key, show) {
  return { label, key, kind: "number", show: (row) => show(row[key], row) };
}

/** What every report ends with. @type {Column[]} */
export const REPORT_COLUMNS = [
  figure("Energy", "facility_joules", format.kwh),
  figure("Wasted", "wasted_facility_joules", format.kwh),
  figure("Cost", "cost", (cost, row) => format.money(cost, row.currency)),
  figure("CO₂e", "co2e_kg", format.carbon),
  { label: "Quality", key: "quality", show: (row) => mark(row.quality) },
];

/** Rows that the browser holds, sorted as the API would: unknowns last. @param {() => Row[]} rows @returns {Source} */
export function held(rows) {
  return async (sort, offset, limit) => {
    const [sorted, key, sign] = [[...rows()], sort?.replace(/^-/, ""), sort?.startsWith("-") ? -1 : 1];
    if (key) {
      sorted.sort(({ [key]: a }, { [key]: b }) =>
        a == null || b == null ? Number(a == null) - Number(b == null) : sign * (typeof a === "number" ? a - b : names.compare(a, b)));
    }
    return { rows: sorted.slice(offset, offset + limit), total: sorted.length };
  };
}

/** Rows that the collector pages. @param {string} path @param {import("./api.js").Parameters} parameters @param {AbortSignal} signal @returns {Source} */
export function served(path, parameters, signal) {
  return (sort, offset, limit) => get(path, { ...parameters, sort, offset, limit }, signal);
}

/** A box for words to look for, which the address keeps. @param {string} label @param {() => unknown} narrow */
export function searchBox(label, narrow) {
  const box = h("input", { type: "search", value: here().choices.q, placeholder: label, "aria-label": label });
  box.addEventListener("input", () => {
    remember({ q: box.value });
    narrow();
  });
  return box;
}

/**
 * Its order and its page are kept in the address, so that Back returns to them.
 * @param {object} options
 * @param {string} options.label
 * @param {Column[]} options.columns
 * @param {Source} options.source
 * @param {string} options.none What stands in place of no rows.
 * @param {string} [options.sort] A column's key, after a minus sign for the largest first.
 * @param {Row} [options.total] A last row, which stays in view.
 */
export async function table({ label, columns, source, none, sort, total }) {
  const scroller = h("div", { class: "scroll", tabindex: 0, role: "group", "aria-label": label });
  const pager = h("div", { class: "row spread" });
  const name = label.toLowerCase().replace(/\W+/g, "-");
  const { [`${name}.sort`]: chosen, [`${name}.from`]: from } = here().choices;
  if (columns.some(({ key }) => key && key === chosen?.replace(/^-/, ""))) sort = chosen;
  let [offset, latest] = [/^\d{1,9}$/.test(from ?? "") ? Number(from) : 0, 0];

  /** @param {number} start */
  function turn(start) {
    remember({ [`${name}.from`]: start || null });
    return draw(start);
  }

  /** @param {Column} column */
  function header({ label, key, kind }) {
    const order = key && (sort === key ? "ascending" : sort === `-${key}` && "descending");
    const resort = () => {
      sort = order === "ascending" || (!order && kind === "number") ? `-${key}` : key;
      remember({ [`${name}.sort`]: sort });
      return turn(0);
    };
    return h("th", { scope: "col", class: kind, "aria-sort": order }, key ? button(label, resort, { "data-key": `sort ${label}` }) : label);
  }

  /** @param {Row} row */
  const line = (row) => h("tr", {}, ...columns.map(({ label, key = "", show, kind }) =>
    h("td", { class: kind, "data-label": label }, show ? show(row) : String(row[key] ?? format.UNKNOWN))));

  /** @param {number} start @returns {Promise<void>} */
  async function draw(start = offset) {
    const own = ++latest;
    const page = await source(sort, start, PAGE_ROWS);
    if (own !== latest) return;
    if (start > 0 && !page.rows.length) return draw(0);
    offset = start;
    const parts = [h("thead", {}, h("tr", {}, ...columns.map(header))), h("tbody", {}, ...page.rows.map(line))];
    update(scroller, page.total ? h("table", {}, ...parts, total && h("tfoot", {}, line(total))) : empty(none));
    const end = offset + page.rows.length;
    /** @param {string} label @param {number} to @param {boolean} can */
    const turner = (label, to, can) => button(label, () => turn(to), { "data-key": label, "data-to": to, "aria-disabled": !can && "true" });
    pager.hidden = page.total <= PAGE_ROWS;
    update(pager,
      h("span", { class: "faint" }, `${format.number(offset + 1)}–${format.number(end)} of ${format.number(page.total)}`),
      h("div", { class: "row" }, turner("Previous", offset - PAGE_ROWS, offset > 0), turner("Next", end, end < page.total)));
  }

  await draw();
  return { element: h("div", { class: "stack" }, scroller, pager), draw: () => draw(), restart: () => turn(0) };
}
