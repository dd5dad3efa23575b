// One node: what it is, where its energy went, and each time it slept or woke.

import { all, exactly } from "../api.js";
import { h, update } from "../dom.js";
import { csv } from "../downloads.js";
import * as format from "../format.js";
import { keepFresh, later } from "../loading.js";
import { holdOf, orderButton } from "../orders.js";
import { card, charges, facts, heading, mark, sentence, tiles, warnings } from "../parts.js";
import { periodPicker } from "../period.js";
import { link } from "../route.js";
import { served, table } from "../table.js";
import { stateOf } from "./nodes.js";

/** @param {import("../api.js").Row} node */
function described(node) {
  return facts([
    ["State", stateOf(node)],
    ["Reason", sentence(node.reason)],
    ["Since", format.time(node.since)],
    ["Hold", holdOf(node)],
    ["Slowed or closed", node.restriction],
    ["Power", node.present_watts != null && `${format.watts(node.present_watts)}, ${node.quality}`],
    ["PUE", format.precise(node.pue)],
    ["Last heard", format.ago(node.last_seen)],
    ["Time to wake", node.wake_seconds != null && format.duration(node.wake_seconds)],
    ["Hardware", node.hardware],
    ["Cores", format.number(node.cores)],
    ["kflops per facility watt", format.number(node.kflops_per_facility_watt)],
    ["Groups", node.groups],
    ["MAC addresses", node.macs],
    ["Agent", node.agent_version],
  ]);
}

/** @param {import("../parts.js").View} view */
export function node({ caller, choices: { name = "" }, period, signal }) {
  const content = later(async () => {
    const [now, order] = [h("div"), h("div")];
    async function look() {
      const { rows } = await all("nodes", { node: exactly(name) }, signal);
      const found = rows.find((row) => row.node === name);
      if (!found) throw new Error("No node has this name.");
      update(now, described(found));
      update(order, caller.role === "admin" && orderButton(found, () => refresh()));
    }
    await look();
    const events = { ...period, nodes: exactly(name) };
    const history = await table({
      label: "History",
      source: served("history", events, signal),
      sort: "-time",
      none: "Nothing happened in this period.",
      columns: [
        { label: "Time", key: "time", show: (row) => format.time(row.time) },
        { label: "State", key: "state", show: (row) => mark(row.state) },
        { label: "Event", kind: "prose", show: (row) => sentence(row.event) },
        { label: "By", key: "by" },
      ],
    });
    const { status, refresh } = keepFresh(signal, () => Promise.all([look(), history.draw()]));
    const energy = later(async () => {
      const report = await all("reports", { ...period, by: "node", node: exactly(name) }, signal);
      const sums = report.sums ?? {};
      return [
        ...warnings(report),
        tiles(
          ["Energy", format.energy(sums.facility_joules), "with PUE"],
          ...charges(sums),
          ["Used by jobs", format.percent(sums.it_joules ? sums.job_joules / sums.it_joules : null), h("a", { href: link("jobs", { node: name }) }, "Its jobs")]),
      ];
    });
    return [status, card("Now", order, now), energy, card("History", csv("history", "history", events), history.element)];
  });
  return [heading(name || "Node", periodPicker()), content];
}
