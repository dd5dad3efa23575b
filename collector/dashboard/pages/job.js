// One job: its attempts on a timeline, and its sum term by term.

import { all } from "../api.js";
import { h } from "../dom.js";
import { csv } from "../downloads.js";
import * as format from "../format.js";
import { later } from "../loading.js";
import { card, heading, mark, nodeLink, note, warnings } from "../parts.js";
import { days } from "../period.js";
import { amended, link } from "../route.js";
import { REPORT_COLUMNS, figure, held, table } from "../table.js";
import { jobTotals } from "./owners.js";

/** @typedef {import("../api.js").Row} Row */
/** @typedef {import("../parts.js").Caller} Caller */

/** An attempt's stretches. Its work up to its last checkpoint is kept, whatever became of it. @param {Row} attempt */
function stretches({ start, seconds, checkpoint, outcome, wasted_facility_joules: wasted }) {
  const [from, to, saved] = [Date.parse(start), Date.parse(start) + seconds * 1000, Date.parse(checkpoint)];
  const isKept = saved > from && outcome !== "running";
  const rest = { from: isKept ? Math.min(saved, to) : from, to, tone: outcome === "completed" && wasted ? "evicted" : outcome };
  return isKept ? [{ from, to: rest.from, tone: "completed" }, rest].filter((part) => part.to > part.from) : [rest];
}

/** @param {Row[]} attempts @param {Row[]} terms @param {Caller} caller */
function timeline(attempts, terms, caller) {
  const dated = attempts.filter((attempt) => attempt.start);
  if (!dated.length) return null;
  const [parts, submitted] = [dated.flatMap(stretches), Date.parse(terms[0].submitted) || Infinity];
  const [since, until] = [Math.min(submitted, ...parts.map(({ from }) => from)), Math.max(...parts.map(({ to }) => to))];
  const items = dated.map((row) => {
    const bars = stretches(row).map(({ from, to, tone }) => {
      const bar = h("span", { "data-tone": tone });
      bar.style.left = `${(100 * (from - since)) / (until - since)}%`;
      bar.style.width = `${(100 * (to - from)) / (until - since)}%`;
      return bar;
    });
    const { exit_code: code, exit_signal: signal, lost_seconds: lost } = terms.find((term) => term.attempt === row.attempt && term.node === row.node) ?? {};
    const details = [
      format.time(row.start), format.duration(row.seconds), format.energy(row.facility_joules),
      code != null && `exit code ${code}`, signal != null && `signal ${signal}`,
      row.checkpoint && `work kept up to its checkpoint at ${format.time(row.checkpoint)}`,
      lost > 0 && "slowed by the pool, which is not held against it",
    ];
    return h("li", {},
      h("div", { class: "row spread" },
        h("span", { class: "row" }, h("span", {}, `Attempt ${row.attempt ?? ""} on `, nodeLink(row.node, caller)), mark(row.outcome)),
        note(details.filter(Boolean).join(" · "))),
      h("div", { class: "track", "aria-hidden": "true" }, ...bars));
  });
  const axis = h("div", { class: "row spread" }, note(since === submitted && "Submitted ", format.time(since)), note(format.time(until)));
  return card("Attempts", null, h("ul", { class: "timeline" }, ...items), axis);
}

/** @param {Row[]} terms @param {Row} job @param {HTMLElement} download */
async function sumTable(terms, job, download) {
  const total = Object.fromEntries(["facility_joules", "facility_kwh", "cost", "co2e_kg"].map((key) => [key, job[key]]));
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
  return card("The sum", download, list.element, note(`A new term begins where the PUE, the price or the carbon intensity changes. An attempt’s watts are ${charged}.`));
}

/** For a number that several schedds have used. @param {Row[]} jobs */
async function choice(jobs) {
  const { element } = await table({
    label: "Schedds",
    source: held(() => jobs),
    none: "",
    columns: [
      { label: "Schedd", show: ({ schedd }) => h("a", { href: amended({ schedd }) }, schedd ?? "Not known") },
      { label: "User", key: "user" },
      { label: "Submitted", key: "submitted", show: (row) => format.time(row.submitted) },
      ...REPORT_COLUMNS,
    ],
  });
  return card("Several schedds have a job of this number", null, element);
}

/** Says why a list for a period gave other figures than the whole job's. @param {Row} job @param {Row | undefined} part @param {string[]} dates */
function inPeriod(job, part, dates) {
  if (!part || !(part.is_clipped || part.attempts < job.attempts)) return null;
  const figures = [format.energy(part.facility_joules), part.cost != null && format.money(part.cost, part.currency)].filter(Boolean).join(" and ");
  const when = [...new Set(dates)].map(format.day).join(" to ");
  return h("p", { class: "notice" }, `This is the whole job. Lists for the chosen period (${when}) count only its part in that time: ${figures}.`);
}

/** @param {import("../parts.js").View} view */
export function job({ caller, choices: { id = "", schedd }, period, signal }) {
  const path = `jobs/${encodeURIComponent(id)}`;
  /** @param {string} by @param {import("../api.js").Parameters} more */
  const report = async (by, more = {}) => (await all("reports", { job: id, schedd, by, ...more }, signal)).rows;
  const content = later(async () => {
    if (!/^\d+\.\d+$/.test(id)) throw new Error("Give a job’s number, such as 12.0.");
    const jobs = await report("job");
    if (jobs.some((one) => one.schedd !== jobs[0].schedd)) return [await choice(jobs)];
    const [answer, attempts, parts, submissions] = await Promise.all([all(path, { schedd }, signal), report("attempt"), report("job", period), report("submission")]);
    const namesakes = jobs.map(async (one) => {
      const isOwn = (/** @type {Row} */ row) => row.user === one.user && row.submitted === one.submitted;
      const terms = answer.rows.filter(isOwn);
      const own = attempts.filter((row) => terms.some((term) => ["user", "attempt", "node", "slot"].every((key) => term[key] === row[key]) && term.start === row.start));
      const { user, group, schedd, cores } = terms[0];
      const agreement = submissions.find((row) => row.user === user)?.agreement;
      const about = [
        user && ["User ", h("a", { href: link("jobs", { user }) }, user)], group && [`group ${group}`], schedd && [`schedd ${schedd}`], cores && [format.count(cores, "core")],
        agreement && [h("a", { href: link("agreement", { id: agreement }) }, "Its agreement")],
      ];
      return [
        h("p", { class: "faint" }, ...about.filter(Boolean).flatMap((part) => [" · ", ...part]).slice(1)),
        inPeriod(one, parts.find(isOwn), days(period)), jobTotals(one), timeline(own, terms, caller), await sumTable(terms, one, csv(`job-${id}`, path, { schedd })),
      ];
    });
    return [...warnings(answer), ...(await Promise.all(namesakes)).flat()];
  });
  return [heading(`Job ${id}`), content];
}
