// The submissions' agreements: the deadlines at risk, how deadlines ended, and each submission.

import { get } from "../api.js";
import { h, update } from "../dom.js";
import { csv } from "../downloads.js";
import * as format from "../format.js";
import { keepFresh, later } from "../loading.js";
import { card, heading, mark, note, tiles } from "../parts.js";
import { periodPicker } from "../period.js";
import { link } from "../route.js";
import { figure, served, table } from "../table.js";

/** @typedef {import("../api.js").Row} Row */

const LISTED_RISKS = 5;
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

/**
 * A card that is there only while a deadline is in doubt, whenever it was agreed.
 * @param {AbortSignal} signal @param {(count: number) => void} [counted]
 */
export function risks(signal, counted) {
  const list = h("div", { class: "stack" });
  const look = async () => {
    const { rows, total } = await get("agreements", { at_risk: "true", sort: "deadline", limit: LISTED_RISKS }, signal);
    const items = rows.map((row) =>
      h("li", {},
        h("div", { class: "row spread" }, h("span", {}, agreementLink(row), ` · ${row.user} · ${row.label}`), standing(row.outcome)),
        note(`Due ${format.time(row.deadline)}: ${format.withTimes(row.risk)}`)));
    const rest = total > rows.length && h("a", { href: link("agreements", { only: "at-risk" }), "data-key": "risks" }, `All ${format.number(total)}`);
    update(list, total > 0 && card("Deadlines at risk", rest, h("ul", { class: "list" }, ...items)));
    counted?.(total);
  };
  const { status, refresh } = keepFresh(signal, look, "The list of deadlines at risk");
  const part = h("div", { class: "stack", "aria-busy": "true" }, status, list);
  refresh().then(() => part.removeAttribute("aria-busy"));
  return part;
}

/** @param {Row} all @param {number | null} atRisk */
function deadlines(all, atRisk) {
  const settled = all.met + all.missed + all.overran;
  return tiles(
    ["Deadlines met", format.number(all.met), settled ? `${format.percent(all.met / settled)} of those that ended` : "none has ended"],
    ["Missed by the pool", format.number(all.missed), `${format.number(all.overran)} more ran over`],
    ["At risk now", format.number(atRisk), "whenever they were agreed"],
    ["Saved by waiting", format.money(all.cost_saved, all.currency), all.co2e_kg_saved == null ? null : `and ${format.carbon(all.co2e_kg_saved)} of CO₂e`]);
}

/** @param {import("../parts.js").View} view */
export function agreements({ choices, period, signal }) {
  const isRisks = choices.only === "at-risk";
  const [question, figures] = [isRisks ? { at_risk: "true" } : period, h("div", { class: "stack" })];
  /** @type {{all: Row | null, atRisk: number | null}} */
  const known = { all: null, atRisk: null };
  /** @param {Partial<typeof known>} news */
  const learn = (news) => {
    const { all, atRisk } = Object.assign(known, news);
    update(figures, all && (all.agreements > 0 || Boolean(atRisk)) && deadlines(all, atRisk));
    return [figures];
  };
  const list = later(async () => {
    const { element } = await table({
      label: "Submissions",
      source: served("agreements", question, signal),
      sort: "-made",
      none: isRisks ? "No deadline is at risk." : "No submission came through a broker in this period.",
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
  const submissions = card("Each submission", csv(isRisks ? "agreements-at-risk" : "agreements", "agreements", question), list);
  if (isRisks) return [heading("Deadlines at risk", h("a", { href: link("agreements") }, "All agreements")), submissions];
  const summary = later(async () => learn({ all: (await get("deadlines", period, signal)).rows[0] }));
  return [heading("Agreements", periodPicker()), risks(signal, (atRisk) => learn({ atRisk })), summary, submissions];
}
