// One submission: its terms, its jobs, and every proposal, vote and event with its trigger.

import { get } from "../api.js";
import { h } from "../dom.js";
import { csv } from "../downloads.js";
import * as format from "../format.js";
import { later } from "../loading.js";
import { card, facts, heading, jobLink, note, sentence, tiles } from "../parts.js";
import { figure, served, table } from "../table.js";
import { standing } from "./agreements.js";

/** @typedef {import("../api.js").Row} Row */
/** @typedef {import("../dom.js").Child} Child */

/** @type {Record<string, string>} */
const RANKINGS = { "as-written": "as the jobs say", efficient: "the most efficient", fastest: "the fastest" };

/** @param {Row} row */
function figures(row) {
  /** @type {([string, string, Child] | false)[]} */
  const all = [
    ["Energy", format.energy(row.facility_joules), `in ${format.count(row.attempts, "attempt")}`],
    ["Jobs ended", format.number(row.ended_jobs), `of ${format.number(row.jobs)}`],
    row.cost != null && ["Cost", format.money(row.cost, row.currency), row.cost_saved ? `${format.money(row.cost_saved, row.currency)} saved by waiting` : "at the site’s tariff"],
    row.surcharge_facility_joules != null && ["Surcharge", format.energy(row.surcharge_facility_joules), "of that energy, beyond the most efficient worker’s"],
    row.settled != null && ["Settled", format.money(row.settled, row.currency), row.settled < 0 ? "the pool’s penalty" : "the deadline’s price"],
  ];
  return tiles(...all.filter((tile) => tile !== false));
}

/** @param {Row} row */
function terms(row) {
  return card("Terms", null, facts([
    ["User", row.user],
    ["Schedd", row.schedd],
    ["What", row.origin === "adopted" ? `${row.label}, found in the queue` : row.label],
    ["Made", format.time(row.made)],
    ["State", standing(row.state)],
    ["Version", String(row.version)],
    ["Relationship", row.relationship],
    ["Priority", row.priority],
    ["Prefers workers", RANKINGS[row.ranking]],
    ["Sleeping workers", row.waking],
    ["Start", row.start && format.time(row.start)],
    ["Deadline", row.deadline && format.time(row.deadline)],
    ["Outcome", row.outcome && standing(row.outcome)],
  ]));
}

/** @param {Row} submission @param {string} path @param {AbortSignal} signal */
async function jobs({ schedd, origin, deadline }, path, signal) {
  const { element } = await table({
    label: "Job agreements",
    source: served(`${path}/jobs`, {}, signal),
    none: "No job has been queued.",
    columns: [
      { label: "Job", show: ({ job, attempts }) => (attempts ? jobLink({ job, schedd }) : job) },
      ...(origin === "dag" ? [{ label: "DAG node", key: "dag_node" }] : []),
      { label: "State", key: "state", show: (row) => standing(row.state) },
      figure("Attempts", "attempts", format.number),
      figure("Run time", "seconds", format.duration),
      figure("Energy", "facility_joules", format.kwh),
      ...(deadline ? [
        { label: "Outcome", key: "outcome", show: (/** @type {Row} */ row) => standing(row.outcome) },
        figure("Settled", "settled", (amount, row) => format.money(amount, row.currency)),
      ] : []),
    ],
  });
  return card("Jobs", null, element);
}

/** @param {string} id @param {string} path @param {AbortSignal} signal */
async function history(id, path, signal) {
  const { element } = await table({
    label: "History",
    source: served(path, {}, signal),
    none: "",
    columns: [
      { label: "Time", show: (row) => row.time && format.time(row.time) },
      { label: "Party", show: (row) => row.party },
      { label: "Event", show: (row) => (row.time ? standing(row.event) : "Total") },
      { label: "Policy", show: (row) => row.policy },
      { label: "Job", show: (row) => row.job },
      { label: "Detail", kind: "prose", show: (row) => (row.facility_joules == null ? format.withTimes(row.detail) : `${format.precise(row.facility_joules)} J; ${row.detail}`) },
      { label: "Trigger", kind: "prose", show: (row) => row.trigger },
    ],
  });
  return card("History", csv(`agreement-${id}`, path, {}), element, note("A change holds once no policy of either party rejects it."));
}

/** @param {import("../parts.js").View} view */
export function agreement({ choices: { id = "" }, signal }) {
  const content = later(async () => {
    if (!/^[0-9a-f]{14}$/i.test(id)) throw new Error("Give an agreement’s id, as the list shows it.");
    const [row] = (await get("agreements", { id }, signal)).rows;
    if (!row) throw new Error(`There is no agreement ${id}.`);
    const path = `agreements/${id}`;
    const risk = row.risk && h("p", { class: "notice" }, sentence(`at risk: ${format.withTimes(row.risk)}.`));
    return [risk, figures(row), terms(row), ...(await Promise.all([jobs(row, path, signal), history(id, path, signal)]))];
  });
  return [heading(`Agreement ${id}`), content];
}
