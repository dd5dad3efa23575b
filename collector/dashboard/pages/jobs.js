// The jobs of the pool, or of one user, group or node. A limited role starts here.

import { all, exactly, sum } from "../api.js";
import { chart, thinned } from "../chart.js";
import { form, h } from "../dom.js";
import * as format from "../format.js";
import { card, csv, heading, later, qualityCard, warnings } from "../parts.js";
import { addDays, periodPicker } from "../period.js";
import { link } from "../route.js";
import { REPORT_COLUMNS, figure, served, table } from "../table.js";
import { jobTotals } from "./owners.js";

/** @typedef {import("../api.js").Row} Row */

/** In Wh, so that the axis falls on round figures. @param {Row[]} rows */
function split(rows) {
  if (!rows.length) return { kept: 0, wasted: 0 };
  const [energy, wasted] = [sum(rows, "facility_joules"), sum(rows, "wasted_facility_joules")];
  return energy == null ? {} : { kept: (energy - (wasted ?? 0)) / 3600, wasted: wasted == null ? null : wasted / 3600 };
}

/** @param {Row[]} days In order, with none for a day without jobs. */
function dailyChart(days) {
  /** @type {Row[]} */
  const steps = [];
  for (let day = days[0].day; day <= days[days.length - 1].day; day = addDays(day, 1)) {
    steps.push({ day, kept: null, wasted: null, ...split(days.filter((row) => row.day === day)) });
  }
  return chart({
    label: "Energy by day",
    steps,
    bars: true,
    layers: [{ label: "Kept", tone: "jobs", key: "kept" }, { label: "Wasted", tone: "evicted", key: "wasted" }],
    show: (wh) => format.energy(wh == null ? null : wh * 3600),
    name: (step) => format.day(step.day),
    ticks: (most) => thinned(steps.map((step, index) => [index, format.day(step.day)]), most),
    summary: ["Total", split(days)],
  });
}

function finder() {
  const id = h("input", { required: true, size: 14, pattern: "\\s*\\d+(\\.\\d+)?\\s*", placeholder: "Job, such as 12.0", "aria-label": "Job number" });
  const open = () => location.assign(link("job", { id: id.value.trim() + (id.value.includes(".") ? "" : ".0") }));
  return form(open, { class: "row", role: "search" }, id, h("button", { type: "submit" }, "Find"));
}

/** @param {import("../parts.js").View} view */
export function jobs({ caller, choices: { user, group, node }, period, signal }) {
  const question = { ...period, user, group, node: node && exactly(node) };
  const owner = user ?? group ?? caller.user ?? caller.group;
  const summary = later(async () => {
    const days = await all("reports", { ...question, by: "day" }, signal);
    const busy = days.rows.filter((day) => day.attempts > 0);
    const charts = busy.length > 0 && h("div", { class: "columns uneven" }, card("Energy by day", null, dailyChart(busy)), qualityCard(busy));
    return [jobTotals(busy), ...warnings(days), charts];
  });
  const list = later(async () => {
    const { element } = await table({
      label: "Jobs",
      source: served("reports", { ...question, by: "job" }, signal),
      sort: "-facility_joules",
      none: "No job ran in this period.",
      columns: [
        { label: "Job", show: ({ job, schedd }) => (job == null ? "Not yet known" : h("a", { href: link("job", { id: job, schedd }) }, job)) },
        { label: "User", key: "user" },
        { label: "Schedd", key: "schedd" },
        figure("Attempts", "attempts", format.number),
        figure("Run time", "seconds", format.duration),
        ...REPORT_COLUMNS,
      ],
    });
    return [element];
  });
  return [
    heading(`Jobs${owner ? ` of ${owner}` : ""}${node ? ` on ${node}` : ""}`, periodPicker()),
    summary,
    card("Each job", h("div", { class: "row" }, finder(), csv("jobs", "reports", { ...question, by: "job" })), list),
  ];
}
