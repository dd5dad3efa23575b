// Every node, with its state and the reason for it.

import { all, matches } from "../api.js";
import { button, h, update } from "../dom.js";
import { csv } from "../downloads.js";
import * as format from "../format.js";
import { keepFresh, later } from "../loading.js";
import { holdOf, orderButton } from "../orders.js";
import { heading, mark, nodeLink, sentence } from "../parts.js";
import { remember } from "../route.js";
import { figure, held, searchBox, table } from "../table.js";

/** @typedef {import("../api.js").Row} Row */

export const TROUBLES = ["unreachable", "wake-failed"];
const STATES = ["awake", "asleep", "draining", "waking", ...TROUBLES];

/** @param {Row[]} nodes @returns {[string, number][]} */
export function stateCounts(nodes) {
  return STATES.map((state) => [state, nodes.filter((node) => node.state === state).length]);
}

/** A revoked node is out of reach for that reason alone. @param {Row} node */
export const stateOf = ({ state, enrolment }) => mark(enrolment === "revoked" ? enrolment : state);

/** @param {import("../parts.js").View} view */
export function nodes({ caller, choices, signal }) {
  const chips = h("div", { class: "row", role: "group", "aria-label": "States" });
  const states = new Set(choices.state?.split(",").filter((state) => STATES.includes(state)));
  /** @type {Row[]} */
  let rows = [];
  let narrow = () => Promise.resolve();
  const search = searchBox("Search nodes", () => narrow());
  const load = async () => (rows = (await all("nodes", {}, signal)).rows);
  const matching = () => rows.filter((row) => (!states.size || states.has(row.state)) && matches(row, search.value));

  function drawChips() {
    const offered = stateCounts(rows).filter(([state, count]) => count > 0 || states.has(state));
    update(chips, ...offered.map(([state, count]) => {
      const toggle = () => {
        if (!states.delete(state)) states.add(state);
        remember({ state: [...states].join() });
        drawChips();
        return narrow();
      };
      return button(mark(state, `${format.number(count)} ${state}`), toggle, { class: "chip", "aria-pressed": String(states.has(state)), "data-key": state });
    }));
  }

  const content = later(async () => {
    await load();
    const { status, refresh } = keepFresh(signal, () => load().then(drawChips).then(() => list.draw()));
    /** @type {import("../table.js").Column[]} */
    const columns = [
      { label: "Node", key: "node", show: (row) => nodeLink(row.node, caller) },
      { label: "State", key: "state", show: stateOf },
      ...(caller.role === "admin" ? [{ label: "Order", show: (/** @type {Row} */ row) => orderButton(row, refresh) }] : []),
      { label: "Reason", key: "reason", kind: "prose", show: (row) => sentence(row.reason) },
      { label: "Held", key: "hold", show: (row) => [holdOf(row), row.restriction].filter(Boolean).join("; ") },
      { label: "Since", key: "since", show: (row) => format.ago(row.since) },
      figure("Power", "present_watts", format.watts),
      { label: "Quality", key: "quality", show: (row) => (row.present_watts != null && row.quality) || format.UNKNOWN },
      figure("Cores", "cores", format.number),
    ];
    const none = rows.length ? "No node matches." : "No node has joined yet.";
    const list = await table({ label: "Nodes", columns, source: held(matching), sort: "node", none });
    narrow = list.restart;
    drawChips();
    return [status, h("section", { class: "card" }, h("div", { class: "row spread" }, chips, search), list.element)];
  });
  return [heading("Nodes", csv("nodes", "nodes", () => ({ state: [...states], search: search.value }))), content];
}
