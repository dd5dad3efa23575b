// What sleeping and lower clocks saved, against leaving every node on at full speed.

import { all } from "../api.js";
import { csv } from "../downloads.js";
import * as format from "../format.js";
import { later } from "../loading.js";
import { card, heading, nodeLink, note, sentence, shareBar, tiles, warnings } from "../parts.js";
import { periodPicker } from "../period.js";
import { figure, held, table } from "../table.js";

/** @param {import("../parts.js").View} view */
export function savings({ caller, period, signal }) {
  const content = later(async () => {
    const answer = await all("savings", period, signal);
    const { rows, notes } = answer;
    const total = rows.pop() ?? {};
    const isSlowed = total.slowed_seconds > 0;
    const most = Math.max(...rows.map((row) => row.saved_facility_joules));
    const list = await table({
      label: "Savings",
      source: held(() => rows),
      sort: "-saved_facility_joules",
      none: "No node slept in this period.",
      columns: [
        { label: "Node", key: "node", show: (row) => nodeLink(row.node, caller) },
        { label: "Against the most", show: (row) => shareBar(row.saved_facility_joules / most, "sleep") },
        figure("Time asleep", "asleep_seconds", format.duration),
        figure("Idle", "idle_watts", format.watts),
        figure("Asleep", "asleep_watts", format.watts),
        figure("Saved", "saved_facility_joules", format.kwh),
        ...(isSlowed ? [figure("Time slowed", "slowed_seconds", format.duration), figure("Saved by clocks", "clock_saved_facility_joules", format.kwh)] : []),
      ],
    });
    return [
      ...warnings(answer),
      tiles(
        ["Saved by sleep", format.energy(total.saved_facility_joules), "with PUE"],
        ["Money saved", format.money(total.cost, total.currency), "at the tariff of those hours"],
        ["Carbon saved", format.carbon(total.co2e_kg), "of CO₂ equivalent"],
        ["Time asleep", format.duration(total.asleep_seconds), `over ${format.count(rows.filter((row) => row.asleep_seconds > 0).length, "node")}`],
        ["Draw when asleep", format.watts(total.asleep_watts), `against ${format.watts(total.idle_watts)} when idle`]),
      isSlowed && tiles(
        ["Saved by clocks", format.energy(total.clock_saved_facility_joules), "for the same work, with PUE"],
        ["Money saved by clocks", format.money(total.clock_cost, total.currency), "at the tariff of those hours"],
        ["Carbon saved by clocks", format.carbon(total.clock_co2e_kg), "of CO₂ equivalent"],
        ["Time slowed", format.duration(total.slowed_seconds), `which cost ${format.duration(total.lost_seconds)} of work`]),
      card("By node", csv("savings", "savings", period), list.element, ...notes.map((text) => note(sentence(text), "."))),
    ];
  });
  return [heading("Savings", periodPicker()), content];
}
