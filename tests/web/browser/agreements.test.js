// The agreements' pages on the demo's pool: the list, a deadline at risk, and a whole history.

import assert from "node:assert/strict";
import { test } from "node:test";
import { demo, eventually } from "../programs.js";
import { assertShows, at, go, open, rowsOf, shows, tile } from "./reader.js";

const site = await demo(12);
const list = (...flags) => site.rows("agreement", "list", ...flags);

test("a submission's page has every event that the command has, and its energy", async (t) => {
  const ended = () => list("--state", "ended");
  await eventually(async () => assert.ok((await ended()).every((row) => row.attempts >= row.jobs)));
  const { agreement, facility_joules } = (await ended()).findLast((row) => row.priority === "low");
  const [{ jobs }] = await list("--id", agreement);
  const accounted = async () => (await site.rows("agreement", "show", agreement)).filter((row) => row.event === "energy").length;
  await eventually(async () => assert.ok((await accounted()) >= jobs));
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

test("an open agreement shows the attempt of its job that has run, and that job leads back to it", async (t) => {
  const { agreement } = (await list()).find((row) => row.label === "survey.sub");
  const [{ facility_joules }] = await site.rows("report", "--job", "1.0");
  const page = await at(t, site, `#/agreement?id=${agreement}`, `Agreement ${agreement}`);
  const jobs = await rowsOf(page, "Job agreements");
  assert.deepEqual(jobs.map((row) => [row.Job, row.State, row.Attempts]), [["1.0", "completed", "1"], ["1.1", "idle", "0"]]);
  assertShows(await tile(page, "Energy"), facility_joules);
  await page.getByRole("link", { name: "1.0", exact: true }).click();
  await shows(page, "Job 1.0");
  await page.getByRole("link", { name: "Its agreement" }).click();
  await shows(page, `Agreement ${agreement}`);
});

test("a DAG met its deadline, and the pool missed another", async (t) => {
  const outcomes = async () => (await list("--state", "ended")).filter((row) => row.deadline).map((row) => `${row.origin} ${row.outcome}`).sort();
  await eventually(async () => assert.deepEqual(await outcomes(), ["dag met", "submitted missed"]));
  const page = await at(t, site, "#/agreements", "Agreements");
  assert.deepEqual([await tile(page, "Deadlines met"), await tile(page, "Missed by the pool")], ["1", "1"]);
  await page.locator("tr", { hasText: "assembly.dag" }).getByRole("link").click();
  await shows(page, /^Agreement \w+$/);
  assert.deepEqual((await rowsOf(page, "Job agreements")).map((row) => row["DAG node"]), ["split", "align", "align", "merge"]);
  assert.match((await rowsOf(page, "History"))[0].Detail, /to finish by \d+ \w+/);
});

test("the tile and the card count the same deadlines at risk, whatever the period, and the card leads to them all", async (t) => {
  await eventually(async () => assert.equal((await list("--at-risk")).length, 1));
  const page = await at(t, site, "#/agreements?period=dates&from=2001-01-01&to=2001-01-02", "Agreements");
  const card = page.getByRole("region", { name: "Deadlines at risk" });
  assert.deepEqual([await tile(page, "At risk now"), await card.locator("li").count()], ["1", 1]);

  const [real] = await list("--at-risk");
  const rows = Array.from({ length: 8 }, (_, index) => ({ ...real, agreement: String(index).repeat(14) }));
  await page.route(/api\/v1\/agreements\?.*at_risk=true/, (route) => {
    const limit = Number(new URL(route.request().url()).searchParams.get("limit"));
    return route.fulfill({ json: { rows: rows.slice(0, limit), total: rows.length } });
  });
  await card.getByRole("link", { name: "All 8" }).waitFor();
  assert.equal(await tile(page, "At risk now"), "8");
  await card.getByRole("link", { name: "All 8" }).click();
  await shows(page, "Deadlines at risk");
  assert.equal((await rowsOf(page, "Submissions")).length, 8);
});
