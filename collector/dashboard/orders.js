// An admin's orders to wake a node or put it to sleep.

import { exactly, get, post } from "./api.js";
import { announce, button, fill, form, h } from "./dom.js";
import * as format from "./format.js";
import { later } from "./loading.js";
import { failure, note } from "./parts.js";

/** @typedef {import("./api.js").Row} Row */

const LISTED_EVENTS = 5;

/** What keeps the planner from moving a node, with its time in the site's zone. @param {Row} node */
export function holdOf({ hold, hold_until: until }) {
  return hold && (until ? `${hold.replace(/ \S+$/, "")} ${format.time(until)}` : hold);
}

/** They say who asked for a hold, and why. @param {string} node */
async function latestEvents(node) {
  const { rows } = await get("history", { nodes: exactly(node), sort: "-time", limit: LISTED_EVENTS });
  return [h("ul", { class: "list" }, ...rows.map(({ time, by, event }) => h("li", {}, note(`${format.time(time)}, ${by}: `, event))))];
}

/** The second click of a double click lands on whatever the first has put under the pointer. @param {HTMLElement} element */
function ignoreDoubleClicks(element) {
  element.addEventListener("click", (event) => {
    if (event.detail < 2) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  }, { capture: true });
}

/**
 * Stays open to show a refusal, which the admin may answer by draining or forcing.
 * @param {"wake" | "sleep"} verb @param {string} label @param {Row} row @param {() => unknown} done
 */
function ask(verb, label, row, done) {
  const { node, hold } = row;
  const reason = h("input", { maxlength: 500 });
  const [drain, force] = [h("input", { type: "checkbox" }), h("input", { type: "checkbox" })];
  const refusal = h("div", { class: "stack" });
  const dialog = h("dialog", { "aria-labelledby": "order-title" });
  const send = async () => {
    fill(refusal);
    try {
      const manner = verb === "sleep" ? { drain: drain.checked, force: force.checked } : {};
      const { rows } = await post(`nodes/${verb}`, { nodes: [exactly(node)], reason: reason.value.trim() || undefined, ...manner });
      announce(`${node}: ${rows[0].result}`);
      dialog.close();
    } catch (error) {
      if (!dialog.open) throw error;
      fill(refusal, failure(error));
    }
    done();
  };
  const held = hold === "maintenance" ? "It is in maintenance." : `It is held ${holdOf(row)}, and this order lifts that hold.`;
  dialog.append(form(send, { class: "stack" },
    h("h2", { id: "order-title" }, verb === "sleep" ? `Put ${node} to sleep` : `${label} ${node}`),
    hold && h("p", { class: "notice" }, held),
    hold && later(() => latestEvents(node)),
    h("label", { class: "field" }, "Reason, for its history", reason),
    ...(verb === "sleep" ? [
      h("label", {}, drain, " Drain: take no new jobs, and let those running finish"),
      h("label", {}, force, " Force: whatever its timers, its outside load or the means of waking it"),
      note("Its agent refuses while a job, a person or an inhibitor is there, even when forced."),
    ] : []),
    refusal,
    h("div", { class: "row" }, h("button", { type: "submit", class: "primary" }, label), button("Cancel", () => dialog.close()))));
  ignoreDoubleClicks(dialog);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
}

/** The order that suits a node's state, if any can reach it. @param {Row} row @param {() => unknown} done */
export function orderButton(row, done) {
  const { node, state, hold, enrolment } = row;
  if (enrolment === "revoked" || (hold === "maintenance" && state !== "awake")) return null;
  const label = state === "awake" ? "Sleep" : state === "draining" ? "Keep awake" : "Wake";
  const act = () => ask(state === "awake" ? "sleep" : "wake", label, row, done);
  const element = button(label, act, { "aria-label": `${label} ${node}`, "data-key": `order ${node}`, "data-hold": hold });
  ignoreDoubleClicks(element);
  return element;
}
