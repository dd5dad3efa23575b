// The submissions' agreements: the deadlines at risk, how deadlines ended, and each submission.

import { get } from "../api.js";
import { fill, h } from "../dom.js";
import * as format from "../format.js";
import { card, csv, heading, keepFresh, later, mark, note, tiles } from "../parts.js";
import { periodPicker } from "../period.js";
import { link } from "../route.js";
import { figure, served, table } from "../table.js";

/** @typedef {import("../api.js").Row} Row */

const LISTED_RISKS = 10;
/** Each word of a state or an outcome, in the colour of its like among attempts. @type {Record<string, string>} */
const TONES = {
  active: "running",
  "on-track": "running",
  ended: "completed",
  met: "completed",
  accepted: "completed",
  changed: "completed",
  agreed: "idle",
  overran: "held",
  "at-risk": "lost",
  missed: "lost",
  refused: "lost",
  rejected: "lost",
  failed: "lost",
};

/** @param {string | null} word */
export const standing = (word) => mark(word && (TONES[word] ?? word), word);

/** @param {Row} row */
const agreementLink = ({ agreement }) => h("a", { href: link("agreement", { id: agreement }), "data-key": agreement }, agreement);

/** A card that is there only while a deadline is in doubt. @param {AbortSignal} signal */
export function risks(signal) {
  const part = h("div", { class: "stack", hidden: true, "aria-busy": "true" });
  const update = async () => {
    const { rows, total } = await get("agreements", { at_risk: "true", sort: "deadline", limit: LISTED_RISKS }, signal);
    const items = rows.map((row) =>
      h("li", {},
        h("div", { class: "row spread" }, h("span", {}, agreementLink(row), ` · ${row.user} · ${row.label}`), standing(row.outcome)),
        note(`Due ${format.time(row.deadline)}: ${row.risk}`)));
    part.hidden = total === 0;
    fill(part, total > 0 && card("Deadlines at risk", null,
      h("ul", { class: "list" }, ...items),
      total > rows.length && note(`And ${format.number(total - rows.length)} more.`)));
  };
  keepFresh(signal, update).refresh().then(() => part.removeAttribute("aria-busy"));
  return part;
}

/** @param {Row} all */
function deadlines(all) {
  const settled = all.met + all.missed + all.overran;
  return tiles(
    ["Deadlines met", format.number(all.met), settled ? `${format.percent(all.met / settled)} of those that ended` : "none has ended"],
    ["Missed by the pool", format.number(all.missed), `${format.number(all.overran)} more ran over`],
    ["Open", format.number(all.on_track + all.at_risk), `${format.number(all.at_risk)} at risk`],
    ["Saved by waiting", format.money(all.cost_saved, all.currency), all.co2e_kg_saved == null ? null : `and ${format.carbon(all.co2e_kg_saved)} of CO₂e`]);
}

/** @param {import("../parts.js").View} view */
export function agreements({ period, signal }) {
  const summary = later(async () => {
    const [all] = (await get("deadlines", period, signal)).rows;
    return [all.agreements > 0 && deadlines(all)];
  });
  const list = later(async () => {
    const { element } = await table({
      label: "Submissions",
      source: served("agreements", period, signal),
      sort: "-made",
      none: "No submission came through a broker in this period.",
      columns: [
        { label: "Agreement", show: agreementLink },
        { label: "Made", key: "made", show: (row) => format.time(row.made) },
        { label: "User", key: "user" },
        { label: "What", key: "label", kind: "prose" },
        { label: "Priority", key: "priority" },
        { label: "State", key: "state", show: (row) => standing(row.state) },
        figure("Jobs", "jobs", format.number),
        figure("Energy", "facility_joules", format.kwh),
        { label: "Deadline", key: "deadline", show: (row) => format.time(row.deadline) },
        { label: "Outcome", key: "outcome", show: (row) => standing(row.outcome) },
      ],
    });
    return [element];
  });
  return [heading("Agreements", periodPicker()), risks(signal), summary, card("Each submission", csv("agreements", "agreements", period), list)];
}
