// The dashboard on the demo's pool: signing in, each page, its figures, and the orders.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { test } from "node:test";
import { demo, eventually } from "../programs.js";
import { assertShows, dayBefore, downloaded, go, open, rowsOf, shows, tile } from "./reader.js";

const site = await demo(20);
const [{ timezone }] = await site.api(site.admin, "whoami");
// A day that is over, so that its figures stand still.
const [day, dayAfter] = [dayBefore(2), dayBefore(1)];
const ON_DAY = `period=dates&from=${day}&to=${day}`;
const total = (rows, column) => rows.reduce((sum, row) => sum + row[column], 0);

/** The day's rows by the command, once they are seen to be the API's too. */
async function agreed(command, route, more = {}) {
  const parameters = { since: day, until: dayAfter, ...more };
  const rows = await site.rows(command, ...Object.entries(parameters).flatMap(([name, value]) => [`--${name}`, value]));
  assert.ok(rows.length > 1);
  assert.deepEqual(await site.api(site.admin, `${route}?${new URLSearchParams(parameters)}`), rows);
  return rows;
}

async function jobWithTwoAttempts() {
  const jobs = await site.rows("report", "--by", "attempt");
  const isAlone = ({ job, schedd }) => jobs.every((row) => row.job !== job || row.schedd === schedd);
  return jobs.find((row) => row.attempt === 2 && row.outcome === "completed" && row.user === "sim-genome@demo" && isAlone(row));
}

async function everyPage() {
  const { job } = await jobWithTwoAttempts();
  const tabs = ["Overview", "Nodes", "Jobs", "Users", "Groups", "Waste", "Savings", "Limits", "Budgets"].map((title) => [`#/${title.toLowerCase()}`, title]);
  return [...tabs, ["#/statements", /^Statement for/], ["#/carbon", /^Carbon in the year/], ["#/node?name=sim-rack-01", "sim-rack-01"], [`#/job?id=${job}`, `Job ${job}`]];
}

test("a token signs in by keyboard, a wrong one is refused, and signing out forgets it", async (t) => {
  const page = await open(t, site.address);
  await shows(page, "Sign in");
  await page.keyboard.type("wrong\n");
  assert.match(await page.getByRole("alert").innerText(), /token/);
  await page.keyboard.type(` ${await site.token("viewer")} \n`);
  await shows(page, "Overview");
  await page.reload();
  await page.getByRole("link", { name: "Nodes", exact: true }).press("Enter");
  await shows(page, "Nodes");
  assert.equal(await page.getByRole("button", { name: /^(Wake|Sleep) / }).count(), 0);
  await page.getByRole("button", { name: "Sign out" }).press("Enter");
  await page.reload();
  await shows(page, "Sign in");
});

test("the demo's address signs in, drops its token, and shows what is simulated and what is wrong", async (t) => {
  const page = await open(t, site.url);
  await shows(page, "Overview");
  assert.ok(!page.url().includes(site.admin));
  await page.getByText("Simulated pool").waitFor();
  const troubles = await page.getByRole("region", { name: "Needs attention" }).innerText();
  assert.match(troubles, /sim-desk-05\s+wake-failed/);
  assert.match(troubles, /sim-desk-06\s+unreachable/);
});

test("every page loads on a phone in the dark, and none scrolls sideways", async (t) => {
  const page = await open(t, site.url, { viewport: { width: 360, height: 740 }, colorScheme: "dark", hasTouch: true });
  for (const [fragment, heading] of await everyPage()) {
    await go(page, fragment);
    await shows(page, heading);
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), fragment);
    const hidden = await page.locator("nav a, td, .tile").evaluateAll((all) => all.filter((one) => one.getBoundingClientRect().right > innerWidth).map((one) => one.textContent));
    assert.deepEqual(hidden, [], fragment);
    await page.getByText(`Times in ${timezone}`).waitFor();
    assert.doesNotMatch((await page.locator(".notice, .note, .empty").allInnerTexts()).join("\n"), /--[a-z]|[a-z]_[a-z]/, fragment);
  }
  const ground = await page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  assert.ok(ground.match(/\d+/g).every((channel) => channel < 64), ground);
});

test("the overview, its chart and the savings show the figures of the API and the command", async (t) => {
  const [nodes, saved] = [await agreed("report", "reports", { by: "node" }), await agreed("savings", "savings")];
  const steps = await agreed("power", "power", { step: "15m" });
  const page = await open(t, site.url);
  await page.getByLabel("Period").selectOption("Between dates");
  await page.getByLabel("First day").fill(day);
  await page.getByLabel("Last day").fill(day);
  await page.getByRole("button", { name: "Show" }).click();
  await page.locator(`[aria-label="First day"][value="${day}"]`).waitFor();
  await shows(page, "Overview");
  assertShows(await tile(page, "Energy"), total(nodes, "facility_joules"));
  assertShows(await tile(page, "Energy"), total(steps, "facility_joules"));
  assertShows(await tile(page, "Cost"), total(nodes, "cost"));
  assertShows(await tile(page, "Carbon"), total(nodes, "co2e_kg"));
  assertShows(await tile(page, "Saved by sleep"), saved.at(-1).saved_facility_joules);

  await page.locator(".chart").press("Home");
  await page.keyboard.press("ArrowRight");
  assert.match(await page.locator("figcaption").innerText(), /00:15/);
  const readings = await page.locator("figcaption b").allInnerTexts();
  ["job", "idle", "other", "sleep", "facility"].forEach((use, index) => assertShows(readings[index], steps[1][`${use}_watts`]));

  await page.getByRole("link", { name: "Savings" }).click();
  await shows(page, "Savings");
  const shown = await rowsOf(page, "Savings");
  assert.equal(shown.length, saved.length - 1);
  assertShows(await tile(page, "Money saved"), saved.at(-1).cost);
  assertShows(await tile(page, "Carbon saved"), saved.at(-1).co2e_kg);
  for (const row of shown) assertShows(row.Saved, saved.find(({ node }) => node === row.Node).saved_facility_joules);
});

test("users, groups and jobs show the figures of the API and the command, and download its CSV", async (t) => {
  const page = await open(t, site.url);
  for (const [by, label] of [["user", "User"], ["group", "Group"], ["job", "Job"]]) {
    const rows = await agreed("report", "reports", { by });
    await go(page, `#/${by}s?${ON_DAY}`);
    await shows(page, `${label}s`);
    assertShows(await tile(page, "Energy"), total(rows, "facility_joules"));
    assertShows(await tile(page, "Wasted"), total(rows, "wasted_facility_joules"));
    const shown = await rowsOf(page, `${label}s`);
    assert.equal(shown.length, Math.min(rows.length, 50));
    assertShows(shown[0].Energy, Math.max(...rows.map((row) => row.facility_joules)));
    for (const row of shown) {
      const exact = rows.find((one) => one[by] === row[label].replace(" in part", "") && (by !== "job" || one.schedd === row.Schedd));
      assertShows(row.Energy, exact.facility_joules);
      assertShows(row.Cost, exact.cost);
      assertShows(row["CO₂e"], exact.co2e_kg);
    }
    const csv = await site.roost("report", "--by", by, "--period", day, "--format", "csv");
    assert.equal(await downloaded(page, page.getByRole("button", { name: "Download CSV" })), csv);
  }
});

test("a job's page has its attempts in order, and terms that multiply out to the command's", async (t) => {
  const { job } = await jobWithTwoAttempts();
  const terms = await site.rows("job", job);
  assert.deepEqual(await site.api(site.admin, `jobs/${job}`), terms);
  const page = await open(t, site.url);
  await go(page, "#/jobs");
  await page.getByLabel("Job number").fill(job);
  await page.keyboard.press("Enter");
  await shows(page, `Job ${job}`);
  assert.match(await page.locator(".timeline").innerText(), /Attempt 1 on sim-\S+\s+evicted[^]*Attempt 2 on sim-\S+\s+completed/);
  const [first, second] = await page.locator(".track span").evaluateAll((bars) => bars.map((bar) => bar.getBoundingClientRect().toJSON()));
  assert.ok(first.right <= second.left + 3);
  const shown = await rowsOf(page, "Terms");
  assertShows(shown.pop()["= joules"], total(terms, "facility_joules"));
  assert.equal(shown.length, terms.length);
  shown.forEach((row, index) => {
    assertShows(row["= joules"], terms[index].facility_joules);
    const product = [row.PUE, row["× watts"], row["× seconds"]].reduce((so, factor) => so * factor.replaceAll(",", ""), 1);
    assert.ok(Math.abs(product / terms[index].facility_joules - 1) < 1e-6);
  });
});

test("a statement shows the command's amounts to the cent, and downloads as a page", async (t) => {
  const [month, page] = [day.slice(0, 7), await open(t, site.url)];
  await go(page, `#/statements?month=${month}`);
  // A draft grows, by a cent in about a minute.
  await eventually(async () => {
    await page.reload();
    await shows(page, /^Statement for/);
    const centres = await site.rows("statement", month, "--part", "centres");
    const shown = (await rowsOf(page, "By cost centre")).map((row) => row.Amount);
    assert.ok(centres.length > 3);
    assert.deepEqual(shown, centres.map(({ amount }) => `€${amount.toFixed(2)}`));
  });
  assert.match(await downloaded(page, page.getByRole("button", { name: "Download printable page" })), /^<!doctype html>[^]*Life sciences/i);
});

test("a user's token sees their own jobs, and no page of the pool", async (t) => {
  const { user, job } = await jobWithTwoAttempts();
  const page = await open(t, `${site.address}/#token=${await site.token("user", "--user", user)}`);
  await shows(page, `Jobs of ${user}`);
  assert.deepEqual(await page.locator("nav a").allInnerTexts(), ["Jobs", "Agreements", "Waste", "Budgets"]);
  assert.deepEqual(new Set((await rowsOf(page, "Jobs")).map((row) => row.User)), new Set([user]));
  await go(page, `#/job?id=${job}`);
  await shows(page, `Job ${job}`);
  await go(page, "#/nodes");
  await shows(page, "No such page");
});

test("5,000 nodes are paged, searched and sorted", async (t) => {
  const [page, real] = [await open(t, site.url), await site.api(site.admin, "nodes")];
  const rows = Array.from({ length: 5000 }, (_, index) => ({ ...real[index % real.length], node: `n${index + 1}` }));
  await page.route("**/api/v1/nodes?*", (route) => route.fulfill({ json: { rows, total: rows.length, next: null } }));
  await go(page, "#/nodes");
  await page.getByRole("button", { name: "Next" }).press("Enter");
  await page.getByText("51–100 of 5,000").waitFor();
  assert.equal(await page.evaluate(() => document.activeElement.textContent), "Next");
  await page.getByRole("button", { name: "Node", exact: true }).click();
  await page.getByLabel("Search nodes").fill("N499");
  await eventually(async () => {
    const names = (await rowsOf(page, "Nodes")).map((row) => row.Node);
    assert.deepEqual([names.length, names[0], names.at(-1)], [11, "n4999", "n499"]);
  });
});

test("the buttons wake a node and put it to sleep, and show an agent's refusal", async (t) => {
  const node = "sim-desk-02";
  const stateOf = async (name) => (await site.rows("nodes")).find((row) => row.node === name).state;
  const page = await open(t, site.url);
  await go(page, "#/nodes");
  await page.getByRole("button", { name: `Wake ${node}` }).press("Enter");
  await page.getByLabel("Reason, for its history").fill("the class starts");
  await page.keyboard.press("Enter");
  await page.getByRole("button", { name: `Sleep ${node}` }).waitFor();
  assert.equal(await stateOf(node), "awake");

  // The focus has stayed on its button through the refreshes.
  await page.keyboard.press("Enter");
  await page.getByLabel("Reason, for its history").fill("the cooling is off");
  await page.keyboard.press("Enter");
  await page.getByRole("button", { name: `Wake ${node}` }).waitFor();
  assert.equal(await stateOf(node), "asleep");
  await page.getByRole("link", { name: node }).click();
  await shows(page, node);
  const events = (await rowsOf(page, "History")).map((row) => row.Event).join("\n");
  assert.match(events, /the cooling is off[^]*It woke after magic packets[^]*the class starts/);

  await go(page, "#/nodes?q=sim-desk-01");
  await page.getByRole("button", { name: "Sleep sim-desk-01" }).click();
  await page.getByLabel("Force").check();
  await page.getByRole("button", { name: "Sleep", exact: true }).click();
  assert.match(await page.getByRole("dialog").getByRole("alert").innerText(), /someone is logged in/);
  assert.equal(await stateOf("sim-desk-01"), "awake");
});

test("the demo's ledger is sound, its end removes it, and an open page then says it is out of date", async (t) => {
  await site.roost("verify");
  const page = await open(t, site.url);
  await shows(page, "Overview");
  assert.equal(await site.stop("SIGINT"), 0);
  assert.ok(!existsSync(site.folder));
  await page.getByRole("alert").getByText("This page is out of date").waitFor();
});
