// This month's budgets: what is used of each, and where the month's pace leads.

import { all } from "../api.js";
import { h } from "../dom.js";
import { csv } from "../downloads.js";
import * as format from "../format.js";
import { later } from "../loading.js";
import { card, heading, mark, note, shareBar, warnings } from "../parts.js";
import { link } from "../route.js";
import { figure, held, table } from "../table.js";

/** @typedef {import("../api.js").Row} Row */

/** @type {Record<string, string>} */
const TONES = { within: "completed", near: "held", "will-pass": "held", "used-up": "lost" };

/** @param {number | null} value @param {Row} budget */
function amount(value, { measure, unit }) {
  if (value == null) return format.UNKNOWN;
  return measure === "cost" ? format.money(value, unit) : `${format.number(value)} ${unit}`;
}

/** Leads to what the holder used this month. @param {Row} budget */
function holderLink({ holder, name, month }) {
  const href = holder === "centre" ? link("statements", { month, centre: name }) : link("jobs", { [holder]: name, period: "this-month" });
  return h("span", {}, h("a", { href }, name), h("span", { class: "note" }, ` ${holder}`));
}

/** @param {import("../parts.js").View} view */
export function budgets({ signal }) {
  const content = later(async () => {
    const answer = await all("budgets", {}, signal);
    const { element } = await table({
      label: "Budgets",
      source: held(() => answer.rows),
      sort: "-used_percent",
      none: "No budget is set.",
      columns: [
        { label: "For", key: "name", show: holderLink },
        figure("Budget", "budget", amount),
        figure("Used", "used", amount),
        { label: "Share used", show: (row) => shareBar(row.used_percent / 100, TONES[row.state] ?? "other") },
        figure("Percent", "used_percent", (percent) => format.percent(percent == null ? null : percent / 100)),
        figure("By the month’s end", "projected", amount),
        { label: "State", key: "state", show: ({ state }) => mark(TONES[state], state?.replace("-", " ")) },
      ],
    });
    return [...warnings(answer), card("This month", csv("budgets", "budgets", {}), element, note("A budget warns, and never stops a job. Its pace counts once three days of the month have passed."))];
  });
  return [heading("Budgets"), content];
}
