// The jobs of the pool, or of one user, group or node. A limited role starts here.

import { all, exactly } from "../api.js";
import { chart, thinned } from "../chart.js";
import { form, h } from "../dom.js";
import { csv } from "../downloads.js";
import * as format from "../format.js";
import { later } from "../loading.js";
import { card, heading, jobLink, mark, note, qualityCard, warnings } from "../parts.js";
import { addDays, periodPicker } from "../period.js";
import { amended, link } from "../route.js";
import { REPORT_COLUMNS, figure, served, table } from "../table.js";
import { jobTotals } from "./owners.js";

/** @typedef {import("../api.js").Row} Row */

const OUTCOMES = ["completed", "evicted", "held", "removed", "lost", "running"];

/** In Wh, so that the axis falls on round figures. @param {Row | undefined} row */
function split(row) {
  if (!row) return { kept: 0, wasted: 0 };
  const { facility_joules: energy, wasted_facility_joules: wasted } = row;
  return energy == null ? {} : { kept: (energy - (wasted ?? 0)) / 3600, wasted: wasted == null ? null : wasted / 3600 };
}

/** @param {Row[]} days In order, with none for a day without jobs. @param {Row} sums */
function dailyChart(days, sums) {
  /** @type {Row[]} */
  const steps = [];
  for (let day = days[0].day; day <= days[days.length - 1].day; day = addDays(day, 1)) {
    steps.push({ day, kept: null, wasted: null, ...split(days.find((row) => row.day === day)) });
  }
  return chart({
    label: "Energy by day",
    steps,
    bars: true,
    layers: [{ label: "Kept", tone: "jobs", key: "kept" }, { label: "Wasted", tone: "evicted", key: "wasted" }],
    show: (wh) => format.energy(wh == null ? null : wh * 3600),
    name: (step) => format.day(step.day),
    ticks: (most) => thinned(steps.map((step, index) => [index, format.day(step.day)]), most),
    summary: ["Total", split(sums)],
  });
}

function finder() {
  const id = h("input", { required: true, size: 14, pattern: "\\s*\\d+(\\.\\d+)?\\s*", placeholder: "Job, such as 12.0", "aria-label": "Job number" });
  const open = () => location.assign(link("job", { id: id.value.trim() + (id.value.includes(".") ? "" : ".0") }));
  return form(open, { class: "row", role: "search" }, id, h("button", { type: "submit" }, "Find"));
}

/** @param {string | undefined} chosen */
function outcomePicker(chosen) {
  const options = OUTCOMES.map((value) => h("option", { value, selected: value === chosen }, `Only ${value} attempts`));
  const select = h("select", { "aria-label": "Outcome", "data-key": "outcome" }, h("option", { value: "" }, "Every outcome"), ...options);
  select.addEventListener("change", () => location.assign(amended({ outcome: select.value })));
  return select;
}

/** @param {import("../parts.js").View} view */
export function jobs({ caller, choices: { user, group, node, outcome: asked }, period, signal }) {
  const outcome = OUTCOMES.find((one) => one === asked);
  const question = { ...period, user, group, outcome, node: node && exactly(node) };
  const owner = user && group ? `${user} in ${group}` : (user ?? group ?? caller.user ?? caller.group);
  const summary = later(async () => {
    const days = await all("reports", { ...question, by: "day" }, signal);
    const [busy, sums] = [days.rows.filter((day) => day.attempts > 0), days.sums ?? {}];
    const charts = busy.length > 0 && h("div", { class: "columns uneven" }, card("Energy by day", null, dailyChart(busy, sums)), qualityCard(sums));
    return [...warnings(days), jobTotals(busy.length ? sums : {}), charts];
  });
  const list = later(async () => {
    const { element } = await table({
      label: "Jobs",
      source: served("reports", { ...question, by: "job" }, signal),
      sort: "-facility_joules",
      none: outcome ? `No attempt in this period is ${outcome}.` : "No job ran in this period.",
      columns: [
        { label: "Job", show: (row) => h("span", {}, jobLink(row), row.is_clipped && h("span", { class: "note" }, " in part")) },
        { label: "User", key: "user" },
        { label: "Schedd", key: "schedd" },
        { label: "Outcome", key: "outcome", show: (row) => mark(row.outcome) },
        figure("Attempts", "attempts", format.number),
        figure("Run time", "seconds", format.duration),
        ...REPORT_COLUMNS,
      ],
    });
    return [element, note("These figures are for the chosen period alone. A job’s own page has all of it.")];
  });
  const people = group && !user && h("a", { href: link("users", { group }) }, "Its users");
  return [
    heading(`Jobs${owner ? ` of ${owner}` : ""}${node ? ` on ${node}` : ""}`, people, outcomePicker(outcome), periodPicker()),
    summary,
    card("Each job", h("div", { class: "row" }, finder(), csv("jobs", "reports", { ...question, by: "job" })), list),
  ];
}
