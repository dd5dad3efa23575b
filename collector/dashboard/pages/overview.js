// The pool at a glance: its power by use, what it saved, what is asleep and what is wrong.

import { all, get } from "../api.js";
import { chart, thinned } from "../chart.js";
import { h, update } from "../dom.js";
import { csv } from "../downloads.js";
import * as format from "../format.js";
import { keepFresh, later } from "../loading.js";
import { card, charges, empty, heading, mark, nodeLink, note, partsBar, qualityCard, tiles, warnings } from "../parts.js";
import { periodPicker, stepFor } from "../period.js";
import { link } from "../route.js";
import { risks } from "./agreements.js";
import { TROUBLES, stateCounts } from "./nodes.js";

/** @typedef {import("../api.js").Row} Row */
/** @typedef {import("../parts.js").View} View */

const USES = [
  { label: "Jobs", tone: "jobs", key: "job_watts" },
  { label: "Idle", tone: "idle", key: "idle_watts" },
  { label: "Other processes", tone: "other", key: "other_watts" },
  { label: "Asleep", tone: "sleep", key: "sleep_watts" },
];
const FACILITY = { label: "With PUE", tone: "trace", key: "facility_watts" };
const LIMIT = { label: "Limit, before PUE", tone: "limit", key: "limit_watts" };
/** Up to these many nodes each has a large square, then a small one. More share a bar. */
const [ROOMY_MAP, LARGEST_MAP] = [100, 500];
const LISTED_TROUBLES = 4;

/** @param {View} view */
export function overview(view) {
  const { period, signal } = view;
  const power = { ...period, step: stepFor(period) };
  const [states, troubles, alarms, quality] = [0, 0, 0, 0].map(() => h("div", { class: "stack" }));
  const look = async () => {
    const [nodes, limits] = await Promise.all([all("nodes", {}, signal), get("limits", {}, signal)]);
    update(states, ...statesNow(nodes.rows, nodes.sums?.present_watts));
    update(troubles, ...troublesNow(nodes.rows, view));
    update(alarms, ...warnings(limits));
  };
  const now = h("div", { class: "columns" },
    card("Nodes now", h("a", { href: link("nodes") }, "All nodes"), states), card("Needs attention", null, troubles), quality);
  return [
    heading("Overview", periodPicker()),
    keepFresh(signal, look).status,
    alarms,
    later(async () => {
      const [report, saved] = await Promise.all([get("reports", { ...period, by: "node", limit: 1 }, signal), all("savings", period, signal)]);
      update(quality, qualityCard(report.sums ?? {}));
      return [...warnings(report), totals(report.sums ?? {}, saved.rows.at(-1) ?? {})];
    }),
    risks(signal),
    card("Power by use", csv("power", "power", power), later(async () => [powerChart((await all("power", power, signal)).rows)])),
    later(() => look().then(() => [now])),
  ];
}

/** @param {Row} sums @param {Row} savings */
function totals(sums, { saved_facility_joules: slept, clock_saved_facility_joules: slowed }) {
  const { facility_joules: facility, it_joules: it } = sums;
  const part = (/** @type {string} */ column) => format.percent(it ? (sums[column] ?? 0) / it : null);
  /** @type {[string, string, string][]} */
  const clocks = slowed ? [["Saved by clocks", format.energy(slowed), "for the same work"]] : [];
  return tiles(
    ["Energy", format.energy(facility), it && facility ? `with a PUE of ${format.number(facility / it)}` : "nothing metered"],
    ...charges(sums),
    ["Used by jobs", part("job_joules"), it ? `${part("idle_joules")} went on idle cores` : null],
    ["Saved by sleep", format.energy(slept), slept && facility ? `${format.percent(slept / (slept + facility))} less than always on` : "no node slept"],
    ...clocks);
}

/** @param {Row[]} steps */
export function powerChart(steps) {
  const metered = steps.filter((step) => step.it_watts != null);
  if (!metered.length) return empty("No node reported its power in this period.");
  const seconds = metered.reduce((so, step) => so + step.seconds, 0);
  const means = [...USES, FACILITY].map(({ key }) => [key, metered.reduce((joules, step) => joules + step[key] * step.seconds, 0) / seconds]);
  const limits = steps.flatMap((step) => step.limit_watts ?? []);
  return chart({
    label: "The pool’s power by use",
    steps,
    layers: USES,
    lines: limits.length ? [FACILITY, LIMIT] : [FACILITY],
    show: format.watts,
    name: (step) => format.time(step.time),
    ticks: (most) => timeTicks(steps, most),
    summary: ["Mean", { ...Object.fromEntries(means), limit_watts: limits.reduce((so, watts) => so + watts, 0) / limits.length }],
  });
}

/** Marks the steps that begin a day, and round hours where there is room. @param {Row[]} steps @param {number} most */
function timeTicks(steps, most) {
  const times = steps.map((step) => format.civil(Date.parse(step.time)));
  const every = (/** @type {number} */ hours) => {
    const slots = times.map(({ date, clock }) => `${date} ${Math.floor(parseInt(clock, 10) / hours)}`);
    return times.flatMap(({ date, clock }, index) => {
      const tick = /** @type {[number, string]} */ ([index, date === times[index - 1]?.date ? clock : format.day(date)]);
      return index > 0 && slots[index] !== slots[index - 1] ? [tick] : [];
    });
  };
  return [1, 3, 6, 12].map(every).find((ticks) => ticks.length <= most) ?? thinned(every(24), most);
}

/** @param {Row[]} nodes @param {number | null | undefined} watts */
function statesNow(nodes, watts) {
  if (!nodes.length) {
    return [empty("No node has joined yet. Make a token with ", h("code", {}, "roost token create"), ", and start ", h("code", {}, "roost-agent"), " with it.")];
  }
  const counts = stateCounts(nodes).filter(([, count]) => count > 0);
  const square = (/** @type {Row} */ { node, state }) =>
    h("a", { href: link("node", { name: node }), title: `${node}: ${state}`, "data-tone": state, tabindex: -1 });
  const entries = counts.map(([state, count]) =>
    h("a", { href: link("nodes", { state }), "data-key": state }, mark(state, `${format.number(count)} ${state}`)));
  return [
    nodes.length > LARGEST_MAP ? partsBar(counts) : h("div", { class: nodes.length > ROOMY_MAP ? "map dense" : "map", "aria-hidden": "true" }, ...nodes.map(square)),
    h("div", { class: "legend" }, ...entries),
    watts != null && note(`They draw ${format.watts(watts)} now, before PUE.`),
  ];
}

/** @param {Row[]} nodes @param {View} view */
function troublesNow(nodes, { caller }) {
  const troubled = nodes.filter(({ state, enrolment }) => TROUBLES.includes(state) && enrolment !== "revoked");
  if (!troubled.length) return [empty("No node is unreachable, and none has failed to wake.")];
  troubled.sort((a, b) => (Date.parse(b.since) || 0) - (Date.parse(a.since) || 0));
  const items = troubled.slice(0, LISTED_TROUBLES).map(({ node, state, reason, since }) =>
    h("li", {}, h("div", { class: "row spread" }, nodeLink(node, caller), mark(state)), note(since && `${format.ago(since)}: `, reason)));
  return [
    h("ul", { class: "list" }, ...items),
    troubled.length > items.length && h("a", { href: link("nodes", { state: TROUBLES.join() }), "data-key": "more" }, `All ${format.number(troubled.length)}`),
  ];
}
