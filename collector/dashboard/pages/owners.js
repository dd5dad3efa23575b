// Energy by user, and by accounting group.

import { all, sum } from "../api.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { charges, csv, heading, later, shareBar, tiles, warnings } from "../parts.js";
import { periodPicker } from "../period.js";
import { link } from "../route.js";
import { REPORT_COLUMNS, figure, held, table } from "../table.js";

/** @typedef {import("../parts.js").View} View */

/** The tiles of a report on jobs. @param {import("../api.js").Row[]} rows */
export function jobTotals(rows) {
  const [energy, metered] = [sum(rows, "facility_joules"), sum(rows, "wasted_facility_joules")];
  const wasted = !metered && sum(rows, "wasted_unknown_seconds") ? null : metered;
  return tiles(
    ["Energy", format.energy(energy), "with PUE"],
    ...charges(rows),
    ["Wasted", format.energy(wasted), energy && wasted != null ? `${format.percent(wasted / energy)} went on work that was thrown away` : null]);
}

/** @param {"user" | "group"} by @param {string} label @param {View} view */
function owners(by, label, { period, signal }) {
  const question = { ...period, by };
  const content = later(async () => {
    const report = await all("reports", question, signal);
    const total = sum(report.rows, "facility_joules") ?? 0;
    const search = h("input", { type: "search", placeholder: `Search ${by}s`, "aria-label": `Search ${by}s` });
    const list = await table({
      label: `${label}s`,
      source: held(() => report.rows.filter((row) => (row[by] ?? "").toLowerCase().includes(search.value.trim().toLowerCase()))),
      sort: "-facility_joules",
      none: report.rows.length ? `No ${by} matches.` : "No job ran in this period.",
      columns: [
        { label, key: by, show: ({ [by]: name }) => (name == null ? `No ${by}` : h("a", { href: link("jobs", { [by]: name }) }, name)) },
        { label: "Share", show: (row) => shareBar(row.facility_joules / total, "jobs") },
        figure("Attempts", "attempts", format.number),
        figure("Run time", "seconds", format.duration),
        ...REPORT_COLUMNS,
      ],
    });
    search.addEventListener("input", () => list.draw(0));
    const top = h("div", { class: "row spread" }, search, csv(`${by}s`, "reports", question));
    return [jobTotals(report.rows), ...warnings(report), h("section", { class: "card" }, top, list.element)];
  });
  return [heading(`${label}s`, periodPicker()), content];
}

/** @param {View} view */
export const users = (view) => owners("user", "User", view);
/** @param {View} view */
export const groups = (view) => owners("group", "Group", view);
