// An admin's orders to wake a node or put it to sleep.

import { exactly, post } from "./api.js";
import { announce, button, fill, form, h } from "./dom.js";
import { failure, note } from "./parts.js";

/** @typedef {import("./api.js").Row} Row */

/** @param {"wake" | "sleep"} verb @param {string} node @param {object} manner */
async function order(verb, node, manner) {
  const { rows } = await post(`nodes/${verb}`, { nodes: [exactly(node)], ...manner });
  announce(`${node}: ${rows[0].result}`);
}

/** Stays open to show a refusal, which the admin may answer by draining or forcing. @param {string} node @param {() => unknown} done */
function askToSleep(node, done) {
  const reason = h("input", { maxlength: 500 });
  const [drain, force] = [h("input", { type: "checkbox" }), h("input", { type: "checkbox" })];
  const refusal = h("div", { class: "stack" });
  const dialog = h("dialog", { "aria-labelledby": "sleep-title" });
  const send = async () => {
    fill(refusal);
    try {
      await order("sleep", node, { drain: drain.checked, force: force.checked, reason: reason.value.trim() || undefined });
      dialog.close();
    } catch (error) {
      if (!dialog.open) throw error;
      fill(refusal, failure(error));
    }
    done();
  };
  dialog.append(form(send, { class: "stack" },
    h("h2", { id: "sleep-title" }, `Put ${node} to sleep`),
    h("label", { class: "field" }, "Reason, for its history", reason),
    h("label", {}, drain, " Drain: take no new jobs, and let those running finish"),
    h("label", {}, force, " Force: whatever its timers, its outside load or the means of waking it"),
    note("Its agent refuses while a job, a person or an inhibitor is there, even when forced."),
    refusal,
    h("div", { class: "row" }, h("button", { type: "submit", class: "primary" }, "Sleep"), button("Cancel", () => dialog.close()))));
  dialog.addEventListener("close", () => dialog.remove());
  addEventListener("hashchange", () => dialog.close(), { once: true });
  document.body.append(dialog);
  dialog.showModal();
}

/** The order that suits a node's state. @param {Row} row @param {() => unknown} done */
export function orderButton({ node, state }, done) {
  const label = state === "awake" ? "Sleep" : state === "draining" ? "Keep awake" : "Wake";
  const act = state === "awake" ? () => askToSleep(node, done) : () => order("wake", node, {}).finally(done);
  return button(label, act, { "aria-label": `${label} ${node}`, "data-key": `order ${node}` });
}
