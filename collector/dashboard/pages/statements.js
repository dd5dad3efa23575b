// A month's statement: what each cost centre owes, and how that comes to the pool's whole energy.

import { all } from "../api.js";
import { h } from "../dom.js";
import { csv, saver } from "../downloads.js";
import * as format from "../format.js";
import { later } from "../loading.js";
import { card, heading, jobLink, note, seesPool, tiles, warnings } from "../parts.js";
import { today } from "../period.js";
import { amended, link } from "../route.js";
import { figure, held, served, table } from "../table.js";

/** @typedef {import("../table.js").Column} Column */

const LISTED_MONTHS = 36;

/** @param {string} label @param {string} key */
const amount = (label, key) => figure(label, key, (value, row) => format.money(value, row.currency, true));
const ENERGY = figure("Energy", "facility_kwh", format.billedKwh);
const CARBON = figure("CO₂e", "co2e_kg", format.carbon);
/** @type {Column} */
const CENTRE = { label: "Cost centre", key: "cost_centre", show: (row) => (row.kind === "total" ? "Total" : billLink(row)) };

/** @type {{part: string, title: string, columns: Column[]}[]} */
const PARTS = [
  {
    part: "centres",
    title: "By cost centre",
    columns: [CENTRE, ENERGY, CARBON, amount("Charges", "charges"), amount("Adjustments", "adjustments"), amount("Credits", "credits"), amount("Amount", "amount")],
  },
  {
    part: "lines",
    title: "Lines",
    columns: [
      CENTRE,
      { label: "User", key: "user", show: (row) => (row.kind === "total" ? "" : row.user) },
      { label: "For", kind: "prose", show: (row) => row.kind !== "total" && purpose(row) },
      ENERGY,
      CARBON,
      amount("Amount", "amount"),
    ],
  },
  {
    part: "reconciliation",
    title: "From the pool’s energy to the total",
    columns: [{ label: "Item", show: (row) => (row.item === "total" ? "Total" : row.item) }, ...[ENERGY, CARBON, amount("Amount", "amount")].map((column) => ({ ...column, key: undefined }))],
  },
];

/** @type {Column[]} */
const UNMETERED = [
  { label: "Job", key: "job" },
  { label: "User", key: "user" },
  { label: "Node", key: "node" },
  { label: "Start", key: "start", show: (row) => format.time(row.start) },
  figure("Run time", "seconds", format.duration),
  { label: "Outcome", key: "outcome" },
];

/** @param {import("../api.js").Row} row */
function billLink({ cost_centre: centre, month }) {
  return h("a", { href: link("statements", { month, centre }) }, centre);
}

/** @param {import("../api.js").Row} line */
function purpose({ kind, item, for_month: month, reason }) {
  if (kind === "credit") return `credit: ${reason}`;
  return kind === "adjustment" ? `${item}, adjusting ${format.month(month)}${reason ? `: ${reason}` : ""}` : item;
}

/** The month that the address names, or else this one. @param {Record<string, string | undefined>} choices */
export const chosenMonth = ({ month = "" }) => /^\d{4}-(0[1-9]|1[0-2])$/.exec(month)?.[0] ?? today().slice(0, 7);

/** @param {string} chosen */
export function monthPicker(chosen) {
  const [year, month] = today().split("-").map(Number);
  const months = Array.from({ length: LISTED_MONTHS }, (_, back) => new Date(Date.UTC(year, month - 1 - back)).toISOString().slice(0, 7));
  const options = [...new Set([...months, chosen])].map((value) => h("option", { value, selected: value === chosen }, format.month(value)));
  const select = h("select", { "aria-label": "Month", "data-key": "month" }, ...options);
  select.addEventListener("change", () => location.assign(amended({ month: select.value })));
  return select;
}

/** A centre's jobs, or for the pool the attempts that nobody pays for. @param {import("../parts.js").View} view @param {string} month @param {string} [centre] */
async function details({ caller, signal }, month, centre) {
  /** @type {Column[]} */
  const jobs = [
    { label: "Job", show: (row) => (seesPool(caller) ? jobLink(row) : row.job) },
    { label: "User", key: "user" },
    { label: "Schedd", key: "schedd" },
    figure("Run time", "seconds", format.duration),
    figure("Its share", "share_percent", (percent) => format.percent(percent / 100)),
    figure("Energy", "job_facility_kwh", format.billedKwh),
    figure("Cost", "job_cost", (cost, row) => format.money(cost, row.currency)),
  ];
  const [title, part, columns] = centre ? ["Jobs", "jobs", jobs] : ["Attempts that no agent metered", "unmetered", UNMETERED];
  const [path, question] = [`statements/${month}`, { part, centre }];
  const list = await table({ label: title, columns, source: served(path, question, signal), none: centre ? "No job is charged." : "None is known." });
  return [card(title, csv(`statement-${month}-${part}`, path, question), list.element)];
}

/** @param {import("../parts.js").View} view */
export function statements(view) {
  const { caller, choices, signal } = view;
  const [month, centre] = [chosenMonth(choices), caller.centre ?? choices.centre];
  const path = `statements/${month}`;
  /** @param {typeof PARTS[0]} section @param {import("../api.js").Row[]} rows The last is their total. */
  const section = async ({ part, title, columns }, rows) => {
    const shown = centre ? columns.filter((column) => column !== CENTRE) : columns;
    const list = await table({ label: title, columns: shown, source: held(() => rows.slice(0, -1)), total: rows.at(-1), none: "Nothing is charged for this month." });
    return card(title, csv(`statement-${month}-${part}`, path, { part, centre }), list.element);
  };
  const [first, ...rest] = centre ? [PARTS[1]] : PARTS;
  const content = later(async () => {
    const answer = await all(path, { part: first.part, centre }, signal);
    const total = answer.rows[answer.rows.length - 1];
    const isClosed = total.status === "closed";
    return [
      ...warnings(answer),
      tiles(
        ["Total", format.money(total.amount, total.currency, true), total.currency ? null : "no tariff is set"],
        ["Energy", format.energy(total.facility_kwh == null ? null : total.facility_kwh * 3.6e6), "with any PUE that is set"],
        ["Carbon", format.carbon(total.co2e_kg), "of CO₂ equivalent"],
        ["Status", isClosed ? "Closed" : "Draft", isClosed ? "late data goes into the next" : "may change until it is closed"]),
      await section(first, answer.rows),
      ...rest.map((one) => later(async () => [await section(one, (await all(path, { part: one.part }, signal)).rows)])),
      later(() => details(view, month, centre)),
    ];
  });
  const others = seesPool(caller) && note(
    centre ? h("a", { href: link("statements", { month }) }, "Every cost centre") : "Each cost centre’s name leads to its own bill",
    " · ", h("a", { href: link("carbon", { month }) }, "The year’s carbon"));
  const page = saver("Download printable page", "html", `statement-${month}`, path, { centre });
  return [heading(centre ? `Bill of ${centre} for ${format.month(month)}` : `Statement for ${format.month(month)}`, monthPicker(month), page), others, content];
}
