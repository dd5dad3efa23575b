// One job: its attempts on a timeline, and its sum term by term.

import { Problem, all, sum } from "../api.js";
import { form, h } from "../dom.js";
import * as format from "../format.js";
import { card, csv, failure, heading, later, mark, nodeLink, note, warnings } from "../parts.js";
import { amended } from "../route.js";
import { figure, held, table } from "../table.js";
import { jobTotals } from "./owners.js";

/** @typedef {import("../api.js").Row} Row */
/** @typedef {import("../parts.js").Caller} Caller */

/** @param {Row[]} rows @param {(row: Row) => unknown[]} key */
function grouped(rows, key) {
  return [...Map.groupBy(rows, (row) => JSON.stringify(key(row))).values()];
}

/** @param {Row[]} terms @param {Caller} caller */
function timeline(terms, caller) {
  const attempts = grouped(terms.filter((term) => term.start), (term) => [term.attempt, term.node]).map((own) => {
    const [first, last] = [own[0], own[own.length - 1]];
    return { own, first, start: Date.parse(first.start), end: Date.parse(last.start) + last.seconds * 1000 };
  });
  if (!attempts.length) return null;
  const submitted = Date.parse(terms[0].submitted) || Infinity;
  const since = Math.min(submitted, ...attempts.map(({ start }) => start));
  const until = Math.max(...attempts.map(({ end }) => end));
  const items = attempts.map(({ own, first, start, end }) => {
    const bar = h("span", { "data-tone": first.outcome });
    bar.style.left = `${(100 * (start - since)) / (until - since)}%`;
    bar.style.width = `${(100 * (end - start)) / (until - since)}%`;
    const exit = first.exit_code != null ? `exit code ${first.exit_code}` : first.exit_signal != null && `signal ${first.exit_signal}`;
    const details = [format.time(start), format.duration(sum(own, "seconds")), format.energy(sum(own, "facility_joules")), exit];
    return h("li", {},
      h("div", { class: "row spread" },
        h("span", { class: "row" }, h("span", {}, `Attempt ${first.attempt ?? ""} on `, nodeLink(first.node, caller)), mark(first.outcome)),
        note(details.filter(Boolean).join(" · "))),
      h("div", { class: "track", "aria-hidden": "true" }, bar));
  });
  const axis = h("div", { class: "row spread" }, note(since === submitted && "Submitted ", format.time(since)), note(format.time(until)));
  return card("Attempts", null, h("ul", { class: "timeline" }, ...items), axis);
}

/** @param {Row[]} terms */
async function sumTable(terms) {
  const total = Object.fromEntries(["facility_joules", "facility_kwh", "cost", "co2e_kg"].map((key) => [key, sum(terms, key)]));
  /** The total has no factors. @param {string} label @param {string} key */
  const exact = (label, key) => figure(label, key, (value) => (value === undefined ? "" : format.precise(value)));
  /** @type {import("../table.js").Column[]} */
  const columns = [
    { label: "Attempt", show: (row) => (row === total ? "Total" : String(row.attempt ?? format.UNKNOWN)) },
    { label: "From", show: (row) => row !== total && format.time(row.start) },
    exact("PUE", "pue"),
    exact("× watts", "watts"),
    exact("× seconds", "metered_seconds"),
    exact("= joules", "facility_joules"),
    exact("kWh", "facility_kwh"),
    ...(total.cost == null ? [] : [exact("Price per kWh", "price_per_kwh"), exact(terms[0].currency, "cost")]),
    ...(total.co2e_kg == null ? [] : [exact("g per kWh", "co2e_g_per_kwh"), exact("kg CO₂e", "co2e_kg")]),
    { label: "Quality", show: (row) => row !== total && mark(row.quality) },
  ];
  const list = await table({ label: "Terms", columns, source: held(() => terms), none: "", total });
  const charged = terms[0].split === "share" ? "its share of the node’s draw" : "the node’s whole draw";
  return card("The sum", null, list.element, note(`A new term begins where the PUE, the price or the carbon intensity changes. An attempt’s watts are ${charged}.`));
}

/** For a number that several schedds have used. */
function scheddForm() {
  const schedd = h("input", { required: true, placeholder: "Schedd", "aria-label": "Schedd" });
  return form(() => location.assign(amended({ schedd: schedd.value.trim() })), { class: "row" }, schedd, h("button", { type: "submit" }, "Show"));
}

/** @param {import("../parts.js").View} view */
export function job({ caller, choices: { id = "", schedd }, signal }) {
  const path = `jobs/${encodeURIComponent(id)}`;
  const content = later(async () => {
    if (!/^\d+\.\d+$/.test(id)) throw new Error("Give a job’s number, such as 12.0.");
    try {
      const answer = await all(path, { schedd }, signal);
      const namesakes = grouped(answer.rows, (row) => [row.user, row.submitted]).map(async (terms) => {
        const { user, group, schedd, cores } = terms[0];
        const about = [user && `User ${user}`, group && `group ${group}`, schedd && `schedd ${schedd}`, cores && format.count(cores, "core")];
        return [h("p", { class: "faint" }, about.filter(Boolean).join(" · ")), jobTotals(terms), timeline(terms, caller), await sumTable(terms)];
      });
      return [...warnings(answer), ...(await Promise.all(namesakes)).flat()];
    } catch (error) {
      return [failure(error), error instanceof Problem && error.status === 400 && scheddForm()];
    }
  });
  return [heading(`Job ${id}`, csv(`job-${id}`, path, { schedd })), content];
}
