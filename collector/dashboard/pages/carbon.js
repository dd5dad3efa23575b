// Twelve months' carbon: the whole pool's, by month and by cost centre.

import { all } from "../api.js";
import { chart, thinned } from "../chart.js";
import { csv, saver } from "../downloads.js";
import * as format from "../format.js";
import { later } from "../loading.js";
import { card, empty, heading, tiles, warnings } from "../parts.js";
import { figure, held, table } from "../table.js";
import { chosenMonth, monthPicker } from "./statements.js";

/** @typedef {import("../api.js").Row} Row */

/** @param {Row[]} months @param {Row} total */
function byMonth(months, total) {
  if (!total.location_co2e_kg && !total.embodied_co2e_kg) return empty("No carbon is known for these months.");
  return chart({
    label: "Carbon by month",
    steps: months,
    bars: true,
    layers: [{ label: "Location-based", tone: "jobs", key: "location_co2e_kg" }, { label: "Embodied", tone: "other", key: "embodied_co2e_kg" }],
    lines: [{ label: "Market-based", tone: "trace", key: "market_co2e_kg" }],
    show: format.carbon,
    name: (row) => format.month(row.month),
    ticks: (most) => thinned(months.map((row, index) => [index, row.month]), most),
    summary: ["Total", total],
  });
}

/** @param {import("../parts.js").View} view */
export function carbon({ choices, signal }) {
  const month = chosenMonth(choices);
  const [path, name] = [`statements/${month}`, `carbon-year-to-${month}`];
  /** @param {string} part */
  const asked = (part) => ({ carbon: "true", part });
  const content = later(async () => {
    const [months, centres] = await Promise.all(["months", "centres"].map((part) => all(path, asked(part), signal)));
    const total = months.rows.pop() ?? {};
    const list = await table({
      label: "By cost centre",
      source: held(() => centres.rows.slice(0, -1)),
      total: centres.rows.at(-1),
      none: "Nothing was metered in these months.",
      columns: [
        { label: "Cost centre", key: "cost_centre", show: (row) => (row.kind === "total" ? "Total" : (row.centre_name ?? row.cost_centre)) },
        figure("Energy", "facility_kwh", format.billedKwh),
        figure("Location-based", "location_co2e_kg", format.carbon),
        figure("Market-based", "market_co2e_kg", format.carbon),
        figure("Embodied", "embodied_co2e_kg", format.carbon),
      ],
    });
    return [
      ...warnings(months),
      tiles(
        ["Location-based", format.carbon(total.location_co2e_kg), "by the grid’s intensity"],
        ["Market-based", format.carbon(total.market_co2e_kg), "by the site’s contracts"],
        ["Embodied", format.carbon(total.embodied_co2e_kg), "in making the machines"],
        ["Energy", format.energy(total.facility_kwh == null ? null : total.facility_kwh * 3.6e6), "idle and sleep included"]),
      card("By month", csv(`${name}-months`, path, asked("months")), byMonth(months.rows, total)),
      card("By cost centre", csv(`${name}-centres`, path, asked("centres")), list.element),
    ];
  });
  return [heading(`Carbon in the year to ${format.month(month)}`, monthPicker(month), saver("Download printable page", "html", name, path, { carbon: "true" })), content];
}
