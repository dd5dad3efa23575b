// Every node, with its state and the reason for it.

import { all } from "../api.js";
import { button, fill, h } from "../dom.js";
import * as format from "../format.js";
import { orderButton } from "../orders.js";
import { csv, heading, keepFresh, later, mark, nodeLink, sentence } from "../parts.js";
import { remember } from "../route.js";
import { figure, held, table } from "../table.js";

/** @typedef {import("../api.js").Row} Row */

export const TROUBLES = ["unreachable", "wake-failed"];
const STATES = ["awake", "asleep", "draining", "waking", ...TROUBLES];
const SEARCHED = ["node", "state", "reason", "groups", "hardware", "machine", "macs", "hold"];

/** @param {Row[]} nodes @returns {[string, number][]} */
export function stateCounts(nodes) {
  return STATES.map((state) => [state, nodes.filter((node) => node.state === state).length]);
}

/** The last reading of a node that is out of reach is not its power now. @param {Row} node */
export function withPowerNow(node) {
  return node.state === "unreachable" ? { ...node, watts: null, quality: null } : node;
}

/** @param {import("../parts.js").View} view */
export function nodes({ caller, choices, signal }) {
  const search = h("input", { type: "search", value: choices.q, placeholder: "Search nodes", "aria-label": "Search nodes" });
  const chips = h("div", { class: "row", role: "group", "aria-label": "States" });
  const states = new Set(choices.state?.split(",").filter((state) => STATES.includes(state)));
  /** @type {Row[]} */
  let rows = [];
  const load = async () => (rows = (await all("nodes", {}, signal)).rows.map(withPowerNow));

  function matching() {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    return rows.filter((row) => (!states.size || states.has(row.state))
      && words.every((word) => SEARCHED.some((column) => row[column]?.toLowerCase().includes(word))));
  }

  const content = later(async () => {
    await load();
    const { status, refresh } = keepFresh(signal, () => load().then(() => draw()));
    /** @type {import("../table.js").Column[]} */
    const columns = [
      { label: "Node", key: "node", show: (row) => nodeLink(row.node, caller) },
      { label: "State", key: "state", show: (row) => mark(row.state) },
      ...(caller.role === "admin" ? [{ label: "Order", show: (/** @type {Row} */ row) => orderButton(row, refresh) }] : []),
      { label: "Reason", key: "reason", kind: "prose", show: (row) => sentence(row.reason) },
      { label: "Since", key: "since", show: (row) => format.ago(row.since) },
      figure("Power", "watts", format.watts),
      { label: "Quality", key: "quality", show: (row) => row.quality ?? format.UNKNOWN },
      figure("Cores", "cores", format.number),
      figure("PUE", "pue", format.precise),
    ];
    const none = rows.length ? "No node matches." : "No node has joined yet.";
    const list = await table({ label: "Nodes", columns, source: held(matching), sort: "node", none });

    /** @param {number} [offset] */
    function draw(offset) {
      const offered = stateCounts(rows).filter(([state, count]) => count > 0 || states.has(state));
      fill(chips, ...offered.map(([state, count]) => {
        const toggle = () => (states.delete(state) || states.add(state)) && narrow();
        return button(mark(state, `${format.number(count)} ${state}`), toggle, { class: "chip", "aria-pressed": String(states.has(state)), "data-key": state });
      }));
      return list.draw(offset);
    }

    function narrow() {
      remember({ q: search.value, state: [...states].join() });
      return draw(0);
    }

    search.addEventListener("input", narrow);
    await draw();
    return [status, h("section", { class: "card" }, h("div", { class: "row spread" }, chips, search), list.element)];
  });
  return [heading("Nodes", csv("nodes", "nodes", {})), content];
}
