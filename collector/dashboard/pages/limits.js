// The power limits, how each stands, and the clock curves by which nodes are slowed.

import { all } from "../api.js";
import { h, update } from "../dom.js";
import { csv } from "../downloads.js";
import * as format from "../format.js";
import { keepFresh, later } from "../loading.js";
import { card, empty, heading, mark, note, warnings } from "../parts.js";
import { periodPicker, stepFor } from "../period.js";
import { amended } from "../route.js";
import { figure, held, table } from "../table.js";
import { powerChart } from "./overview.js";

/** @typedef {import("../api.js").Row} Row */

/** @type {Record<string, string>} */
const TONES = { "in-force": "completed", preparing: "running", "not-met": "lost" };

/** @param {Row} limit */
function when({ from, until, hours, above_price: price, above_carbon: carbon, mode }) {
  const parts = [
    from && `from ${format.time(from)}`, until && `until ${format.time(until)}`, hours,
    price != null && `while a kWh costs over ${price}`, carbon != null && `while carbon is over ${carbon} g/kWh`,
  ];
  return (parts.filter(Boolean).join(", ") || "always") + (mode === "observe" ? "; only observed" : "");
}

/** @param {Row} limit */
const means = (limit) => ["slowed", "closed", "paused", "asleep"].filter((how) => limit[how]).map((how) => `${format.number(limit[how])} ${how}`).join(", ");
/** @param {number | null} percent */
const change = (percent) => (percent == null ? format.UNKNOWN : `${percent > 0 ? "+" : ""}${percent.toFixed(1)}%`);

/** @param {AbortSignal} signal */
async function standing(signal) {
  const alarms = h("div", { class: "stack" });
  /** @type {Row[]} */
  let rows = [];
  const load = async () => {
    const answer = await all("limits", {}, signal);
    rows = answer.rows;
    update(alarms, ...warnings(answer));
  };
  await load();
  const list = await table({
    label: "Limits",
    source: held(() => rows),
    none: "No limit is set.",
    columns: [
      { label: "Nodes", key: "group", show: ({ group }) => h("a", { href: amended({ group }) }, group ?? "The whole pool") },
      figure("Limit", "watts", format.watts),
      { label: "When", kind: "prose", show: when },
      { label: "State", key: "state", show: ({ state }) => mark(TONES[state] ?? "other", state) },
      figure("Draw", "draw_watts", format.watts),
      figure("Over by", "shortfall_watts", (watts) => (watts ? format.watts(watts) : "")),
      { label: "How", show: means },
      { label: "Next", key: "next_start", show: (row) => format.time(row.next_start) },
    ],
  });
  const { status } = keepFresh(signal, () => load().then(list.draw));
  return [status, alarms, card("Now", csv("limits", "limits", {}), list.element, note("Watts are before PUE. A limit is no protection for a breaker."))];
}

/** @param {AbortSignal} signal */
async function curves(signal) {
  const { rows } = await all("curves", {}, signal);
  if (!rows.length) return [empty("No model’s clocks have been measured.")];
  const { element } = await table({
    label: "Clock curves",
    source: held(() => rows),
    none: "",
    columns: [
      { label: "Hardware", key: "hardware", kind: "prose" },
      figure("Clock", "ghz", (ghz) => `${format.number(ghz)} GHz`),
      figure("Power", "watts", format.watts),
      figure("Speed", "speed_change_percent", change),
      figure("Energy for the same work", "energy_change_percent", change),
      figure("Nodes", "nodes", format.number),
    ],
  });
  return [element];
}

/** @param {import("../parts.js").View} view */
export function limits({ choices: { group }, period, signal }) {
  const power = { ...period, group, step: stepFor(period) };
  const whole = group && h("a", { href: amended({ group: null }) }, "The whole pool");
  return [
    heading("Limits", periodPicker()),
    later(() => standing(signal)),
    card(`Power of ${group ?? "the pool"}`, h("div", { class: "row" }, whole, csv("power", "power", power)),
      later(async () => [powerChart((await all("power", power, signal)).rows)])),
    card("What each clock costs", csv("curves", "curves", {}), later(() => curves(signal))),
  ];
}
