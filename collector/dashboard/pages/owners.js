// Energy by user, and by accounting group.

import { all, matches } from "../api.js";
import { h } from "../dom.js";
import { csv } from "../downloads.js";
import * as format from "../format.js";
import { later } from "../loading.js";
import { charges, heading, note, shareBar, tiles, warnings } from "../parts.js";
import { periodPicker } from "../period.js";
import { link } from "../route.js";
import { REPORT_COLUMNS, figure, held, searchBox, table } from "../table.js";

/** @typedef {import("../api.js").Row} Row */
/** @typedef {import("../parts.js").View} View */

/** The tiles of a report on jobs. @param {Row} sums */
export function jobTotals(sums) {
  const { facility_joules: energy, wasted_facility_joules: wasted } = sums;
  return tiles(
    ["Energy", format.energy(energy), "with PUE"],
    ...charges(sums),
    ["Wasted", format.energy(wasted), energy && wasted != null ? `${format.percent(wasted / energy)} went on work that was thrown away` : null]);
}

/** @param {"user" | "group"} by @param {string} label @param {View} view */
function owners(by, label, { choices: { group }, period, signal }) {
  const question = { ...period, by, group };
  const content = later(async () => {
    const report = await all("reports", question, signal);
    const sums = (report.rows.length && report.sums) || {};
    const search = searchBox(`Search ${by}s`, () => list.restart());
    const people = { label: "Users", show: (/** @type {Row} */ row) => row.group && h("a", { href: link("users", { group: row.group }), "aria-label": `Users of ${row.group}` }, "Users") };
    const list = await table({
      label: `${label}s`,
      source: held(() => report.rows.filter((row) => matches(row, search.value))),
      sort: "-facility_joules",
      none: report.rows.length ? `No ${by} matches.` : "No job ran in this period.",
      columns: [
        { label, key: by, show: ({ [by]: name }) => (name == null ? `No ${by}` : h("a", { href: link("jobs", { group, [by]: name }) }, name)) },
        ...(by === "group" ? [people] : []),
        { label: "Share", show: (row) => shareBar(row.facility_joules / sums.facility_joules, "jobs") },
        figure("Attempts", "attempts", format.number),
        figure("Run time", "seconds", format.duration),
        ...REPORT_COLUMNS,
      ],
    });
    const top = h("div", { class: "row spread" }, search, csv(`${by}s`, "reports", () => ({ ...question, search: search.value })));
    const nesting = by === "group" && note("A group’s figures take in its subgroups’.");
    return [...warnings(report), jobTotals(sums), h("section", { class: "card" }, top, list.element, nesting)];
  });
  return [heading(`${label}s${group ? ` of ${group}` : ""}`, periodPicker()), group && later(() => subgroups(group, period, signal)), content];
}

/** @param {string} group @param {import("../period.js").Period} period @param {AbortSignal} signal */
async function subgroups(group, period, signal) {
  const { rows } = await all("reports", { ...period, by: "subgroup", group }, signal);
  const names = rows.map((row) => row.subgroup).filter((name) => name && name.length > group.length);
  const links = names.flatMap((name, index) => [index ? ", " : " ", h("a", { href: link("users", { group: name }) }, name)]);
  return [names.length > 0 && note("Its subgroups:", ...links)];
}

/** @param {View} view */
export const users = (view) => owners("user", "User", view);
/** @param {View} view */
export const groups = (view) => owners("group", "Group", view);
