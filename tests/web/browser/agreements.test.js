// The agreements' pages on the demo's pool: the list, a deadline at risk, and a whole history.

import assert from "node:assert/strict";
import { test } from "node:test";
import { demo, eventually } from "../programs.js";
import { assertShows, go, open, rowsOf, shows, tile } from "./reader.js";

const site = await demo(12);
const list = (...flags) => site.rows("agreement", "list", ...flags);

test("a submission's page has every event that the command has, and its energy", async (t) => {
  const ended = () => list("--state", "ended");
  await eventually(async () => assert.ok((await ended()).every((row) => row.attempts >= row.jobs)));
  const { agreement, facility_joules } = (await ended()).findLast((row) => row.priority === "low");
  const page = await open(t, site.url, { viewport: { width: 360, height: 740 } });
  await go(page, "#/agreements");
  await shows(page, "Agreements");
  await page.getByRole("link", { name: agreement }).click();
  await shows(page, `Agreement ${agreement}`);
  assertShows(await tile(page, "Energy"), facility_joules);
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));

  const events = await site.rows("agreement", "show", agreement);
  const shown = await rowsOf(page, "History");
  const words = (event, policy, trigger) => [event.toLowerCase(), policy ?? "", trigger ?? ""].join("|");
  assert.deepEqual(shown.map((row) => words(row.Event, row.Policy, row.Trigger)), events.map((row) => words(row.event, row.policy, row.trigger)));
  assert.ok(shown.some((row) => row.Event === "changed" && row.Policy === "priority" && row.Detail === "never wake a worker"));
  assert.match(shown.findLast((row) => row.Event === "energy").Detail, /= [\d.]+ J$/);

  const [{ Job: job }] = await rowsOf(page, "Job agreements");
  await page.getByRole("link", { name: job, exact: true }).click();
  await shows(page, `Job ${job}`);
});

test("a deadline at risk is on the overview, and another user sees nothing of it", async (t) => {
  await eventually(async () => assert.equal((await list("--at-risk")).length, 1));
  const [{ agreement }] = await list("--at-risk");
  const page = await open(t, site.url);
  await shows(page, "Overview");
  assert.match(await page.getByRole("region", { name: "Deadlines at risk" }).innerText(), /sim-course@demo.*job 2\.0 is on hold/s);
  await page.getByRole("link", { name: agreement }).click();
  await shows(page, `Agreement ${agreement}`);
  await page.getByText("At risk: job 2.0 is on hold.").waitFor();

  const other = await open(t, `${site.address}/#token=${await site.token("user", "--user", "sim-seismic")}`);
  await go(other, "#/agreements");
  await shows(other, "Agreements");
  assert.deepEqual([...new Set((await rowsOf(other, "Submissions")).map((row) => row.User))], ["sim-seismic@demo"]);
  assert.equal(await other.getByRole("region", { name: "Deadlines at risk" }).count(), 0);
  await go(other, `#/agreement?id=${agreement}`);
  assert.equal(await other.getByRole("alert").innerText(), `There is no agreement ${agreement}.`);
});
