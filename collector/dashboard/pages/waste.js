// Who holds more than they use, and whose work is lost, with what each cause costs.

import { get } from "../api.js";
import { h } from "../dom.js";
import { csv } from "../downloads.js";
import * as format from "../format.js";
import { later } from "../loading.js";
import { card, heading, jobLink, note, tiles, warnings } from "../parts.js";
import { periodPicker } from "../period.js";
import { amended } from "../route.js";
import { figure, served, table } from "../table.js";

/** @typedef {import("../api.js").Row} Row */

/** Each with its columns of energy and of cost. */
const CAUSES = [
  ["Unused cores", "unused_cores_facility_joules", "unused_cores_cost"],
  ["Idle GPUs", "idle_gpus_facility_joules", "idle_gpus_cost"],
  ["Unused memory", "unused_memory_facility_joules", "unused_memory_cost"],
  ["Failed jobs", "failed_facility_joules", "failed_cost"],
  ["Thrown away", "wasted_facility_joules", "cost"],
  ["All waste", "all_waste_facility_joules", "all_waste_cost"],
];

/** @param {import("../parts.js").View} view */
export function waste({ caller, choices, period, signal }) {
  const user = caller.user ?? choices.user;
  const question = { ...period, wasted: "true", user, by: user ? "job" : "user" };
  const content = later(async () => {
    /** @type {import("../table.js").Column} */
    const who = user
      ? { label: "Job", show: jobLink }
      : { label: "User", key: "user", show: (row) => (row.user == null ? "No user" : h("a", { href: amended({ user: row.user }) }, row.user)) };
    const [answer, list] = await Promise.all([get("reports", { ...question, limit: 1 }, signal), table({
      label: "Waste",
      source: served("reports", question, signal),
      sort: "-all_waste_facility_joules",
      none: "Nothing was wasted in this period.",
      columns: [who, ...CAUSES.map(([label, key]) => figure(label, key, format.kwh)), figure("Cost", "all_waste_cost", (cost, row) => format.money(cost, row.currency))],
    })]);
    const sums = answer.sums ?? {};
    const figures = CAUSES.map(([label, energy, cost]) => /** @type {[string, string, string | false]} */ (
      [label, format.energy(sums[energy]), sums[cost] != null && format.money(sums[cost], sums.currency)]));
    return [
      ...warnings(answer),
      answer.total > 0 && tiles(...figures),
      card(user ? "By job" : "By user", csv("waste", "reports", question), list.element, note("Energy that is wasted in two ways counts once in all waste.")),
    ];
  });
  const everyone = choices.user && h("a", { href: amended({ user: null }) }, "Every user");
  return [heading(user ? `Waste of ${user}` : "Waste", everyone, periodPicker()), content];
}
