// The ways through the dashboard: Back, dates, downloads, printing, refreshing, and orders.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { demo, eventually } from "../programs.js";
import { at, dayBefore, go, open, rowsOf, shows, tile } from "./reader.js";

const site = await demo(20);
const node = async (name) => (await site.rows("nodes")).find((row) => row.node === name);

test("Back returns to the same order, page and search", async (t) => {
  const page = await at(t, site, `#/jobs?period=dates&from=${dayBefore(2)}&to=${dayBefore(1)}`, "Jobs");
  await page.getByRole("button", { name: "Run time" }).click();
  await page.locator('th[aria-sort="descending"]').getByText("Run time").waitFor();
  await page.getByRole("button", { name: "Next" }).click();
  await page.getByText(/^51–/).waitFor();
  const rows = await rowsOf(page, "Jobs");
  await page.locator("tbody a").first().click();
  await shows(page, /^Job \d/);
  await page.goBack();
  await shows(page, "Jobs");
  assert.deepEqual(await rowsOf(page, "Jobs"), rows);

  await go(page, "#/users");
  await page.getByLabel("Search users").fill("genome");
  await page.getByRole("link", { name: "sim-genome@demo" }).click();
  await shows(page, "Jobs of sim-genome@demo");
  await page.goBack();
  await shows(page, "Users");
  assert.deepEqual((await rowsOf(page, "Users")).map((row) => row.User), ["sim-genome@demo"]);
});

test("dates given the wrong way round are the same period", async (t) => {
  const page = await at(t, site, `#/overview?period=dates&from=${dayBefore(2)}&to=${dayBefore(1)}`, "Overview");
  const energy = await tile(page, "Energy");
  await go(page, `#/overview?period=dates&from=${dayBefore(1)}&to=${dayBefore(2)}`);
  await shows(page, "Overview");
  assert.match(energy, /kWh$/);
  assert.equal(await tile(page, "Energy"), energy);
});

test("a download has the rows that the search leaves, and its name says what it covers", async (t) => {
  const day = dayBefore(2);
  const page = await at(t, site, `#/users?period=dates&from=${day}&to=${day}&q=GENOME`, "Users");
  const save = async () => {
    const [download] = await Promise.all([page.waitForEvent("download"), page.getByRole("button", { name: "Download CSV" }).click()]);
    const names = readFileSync(await download.path(), "utf8").trim().split("\n").slice(1).map((line) => line.split(",")[0]);
    return [download.suggestedFilename(), names];
  };
  assert.deepEqual(await save(), [`roost-users_${day}-to-${day}_search-GENOME.csv`, ["sim-genome@demo"]]);
  await go(page, "#/nodes?state=unreachable,wake-failed&q=06");
  await shows(page, "Nodes");
  assert.deepEqual(await save(), ["roost-nodes_state-unreachable-wake-failed_search-06.csv", ["sim-desk-06"]]);
});

test("jobs show and filter by outcome, and a cost centre leads to its own bill", async (t) => {
  const page = await at(t, site, "#/jobs", "Jobs");
  await page.getByLabel("Outcome", { exact: true }).selectOption("evicted");
  await eventually(async () => assert.deepEqual([...new Set((await rowsOf(page, "Jobs")).map((row) => row.Outcome))], ["evicted"]));

  await go(page, `#/statements?month=${dayBefore(1).slice(0, 7)}`);
  await page.getByRole("group", { name: "By cost centre" }).getByRole("link", { name: "Life sciences" }).click();
  await shows(page, /^Bill of Life sciences/);
  assert.match(await page.locator("main").innerText(), /sim-genome/);
  assert.doesNotMatch(await page.locator("main").innerText(), /sim-lattice/);
  const own = await open(t, `${site.address}/#token=${await site.token("centre", "--centre", "Life sciences")}`);
  await shows(own, /^Bill of Life sciences/);
  assert.deepEqual(await own.locator("nav a").allInnerTexts(), ["Statements", "Budgets"]);
});

test("a printed table has its headings", async (t) => {
  const page = await at(t, site, "#/users", "Users");
  await page.emulateMedia({ media: "print" });
  assert.ok(await page.locator("th").getByText("Cost").isVisible());
  assert.ok(!(await page.getByText("Download CSV").isVisible()));
});

test("a refresh keeps the focus and the selected text", async (t) => {
  const page = await at(t, site, "#/nodes", "Nodes");
  await page.getByRole("link", { name: "sim-blade-02" }).focus();
  await page.getByRole("link", { name: "sim-blade-01" }).evaluate((link) => getSelection().selectAllChildren(link));
  const focused = await page.evaluateHandle(() => document.activeElement);
  for (let refresh = 0; refresh < 2; refresh++) await page.waitForResponse("**/api/v1/nodes?*");
  assert.equal(await page.evaluate(() => getSelection().toString()), "sim-blade-01");
  assert.ok(await focused.evaluate((element) => element === document.activeElement));
});

test("holds, maintenance and revocation show, a lost node has no power, and Wake warns of a hold", async (t) => {
  await site.roost("sleep", "sim-desk-02", "--until", "5h", "--reason", "cooling is off");
  await site.roost("maintenance", "on", "sim-desk-03");
  await site.roost("node", "revoke", "sim-desk-06");
  const page = await at(t, site, "#/nodes?q=sim-desk", "Nodes");
  const rows = Object.fromEntries((await rowsOf(page, "Nodes")).map((row) => [row.Node, row]));
  assert.match(rows["sim-desk-02"].Held, /^asleep until \d+ \w+/);
  assert.equal(rows["sim-desk-03"].Held, "maintenance");
  assert.deepEqual([rows["sim-desk-05"].State, rows["sim-desk-05"].Power], ["wake-failed", "–"]);
  assert.deepEqual([rows["sim-desk-06"].State, rows["sim-desk-06"].Order], ["revoked", ""]);

  await page.getByRole("button", { name: "Wake sim-desk-02" }).dblclick();
  await eventually(async () => assert.match(await page.getByRole("dialog").innerText(), /lifts that hold[^]*cooling is off/));
  await page.getByRole("button", { name: "Cancel" }).click();
  assert.match((await node("sim-desk-02")).hold, /^asleep until/);
});

test("a double click gives one order", async (t) => {
  const page = await at(t, site, "#/nodes?state=asleep", "Nodes");
  const orders = [];
  await page.route("**/api/v1/nodes/wake", (route) => orders.push(route.request().postDataJSON()) && route.continue());
  await page.getByRole("button", { name: "Wake sim-desk-02" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Wake" }).dblclick({ delay: 100 });
  await page.getByRole("status").getByText("sim-desk-02").waitFor();
  await page.getByRole("button", { name: "Wake sim-desk-02" }).waitFor({ state: "detached" });
  const next = page.getByRole("button", { name: /^Wake / }).first();
  await next.dispatchEvent("click", { detail: 2 });
  assert.equal(await page.getByRole("dialog").count(), 0);
  assert.deepEqual(orders, [{ nodes: ["sim-desk-02"] }]);
});
