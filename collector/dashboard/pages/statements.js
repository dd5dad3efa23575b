// A month's statement: what each cost centre owes, and how that comes to the pool's whole energy.

import { all, download } from "../api.js";
import { button, h } from "../dom.js";
import * as format from "../format.js";
import { card, csv, heading, later, tiles, warnings } from "../parts.js";
import { today } from "../period.js";
import { amended } from "../route.js";
import { figure, held, served, table } from "../table.js";

/** @typedef {import("../table.js").Column} Column */

const LISTED_MONTHS = 36;

/** @param {string} label @param {string} key */
const amount = (label, key) => figure(label, key, (value, row) => format.money(value, row.currency, true));
const ENERGY = figure("Energy", "facility_kwh", format.billedKwh);
const CARBON = figure("CO₂e", "co2e_kg", format.carbon);
/** @type {Column} */
const CENTRE = { label: "Cost centre", key: "cost_centre", show: (row) => (row.kind === "total" ? "Total" : row.cost_centre) };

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
      { label: "User", key: "user", show: (row) => row.user },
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

/** @param {import("../api.js").Row} line */
function purpose({ kind, item, for_month: month, reason }) {
  if (kind === "credit") return `credit: ${reason}`;
  return kind === "adjustment" ? `${item}, adjusting ${format.month(month)}${reason ? `: ${reason}` : ""}` : item;
}

/** @param {string} chosen */
function monthPicker(chosen) {
  const [year, month] = today().split("-").map(Number);
  const months = Array.from({ length: LISTED_MONTHS }, (_, back) => new Date(Date.UTC(year, month - 1 - back)).toISOString().slice(0, 7));
  const options = [...new Set([...months, chosen])].map((value) => h("option", { value, selected: value === chosen }, format.month(value)));
  const select = h("select", { "aria-label": "Month", "data-key": "month" }, ...options);
  select.addEventListener("change", () => location.assign(amended({ month: select.value })));
  return select;
}

/** @param {import("../parts.js").View} view */
export function statements({ choices, signal }) {
  const month = /^\d{4}-(0[1-9]|1[0-2])$/.exec(choices.month ?? "")?.[0] ?? today().slice(0, 7);
  const path = `statements/${month}`;
  /** @param {typeof PARTS[0]} section @param {import("../api.js").Row[]} rows The last is their total. */
  const section = async ({ part, title, columns }, rows) => {
    const list = await table({ label: title, columns, source: held(() => rows.slice(0, -1)), total: rows.at(-1), none: "Nothing is charged for this month." });
    return card(title, csv(`statement-${month}-${part}`, path, { part }), list.element);
  };
  const content = later(async () => {
    const centres = await all(path, { part: PARTS[0].part }, signal);
    const total = centres.rows[centres.rows.length - 1];
    const isClosed = total.status === "closed";
    const unmetered = later(async () => {
      const [title, part] = ["Attempts that no agent metered", "unmetered"];
      const list = await table({ label: title, columns: UNMETERED, source: served(path, { part }, signal), none: "None is known." });
      return [card(title, csv(`statement-${month}-${part}`, path, { part }), list.element)];
    });
    return [
      tiles(
        ["Total", format.money(total.amount, total.currency, true), total.currency ? null : "no tariff is set"],
        ["Energy", format.energy(total.facility_kwh == null ? null : total.facility_kwh * 3.6e6), "with any PUE that is set"],
        ["Carbon", format.carbon(total.co2e_kg), "of CO₂ equivalent"],
        ["Status", isClosed ? "Closed" : "Draft", isClosed ? "late data goes into the next" : "may change until it is closed"]),
      ...warnings(centres),
      await section(PARTS[0], centres.rows),
      ...PARTS.slice(1).map((one) => later(async () => [await section(one, (await all(path, { part: one.part }, signal)).rows)])),
      unmetered,
    ];
  });
  const page = button("Download printable page", () => download(`roost-statement-${month}.html`, path, {}));
  return [heading(`Statement for ${format.month(month)}`, monthPicker(month), page), content];
}
