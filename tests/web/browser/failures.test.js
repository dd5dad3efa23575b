// The dashboard when the collector is slow, fails or restarts, and behind a sign-on proxy.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { test } from "node:test";
import { collector, demo, eventually, scratch } from "../programs.js";
import { go, open, rowsOf, shows } from "./reader.js";

const site = await demo(12);
const unavailable = (route) => route.fulfill({ status: 503, json: { error: "the ledger is busy" } });
const alerts = (page) => page.getByRole("alert").allInnerTexts();

test("a slow answer is reported while it lasts, and refreshing resumes within half a minute", async (t) => {
  const page = await open(t, site.url);
  await page.clock.install();
  await go(page, "#/nodes");
  await shows(page, "Nodes");
  const held = [];
  await page.route("**/api/v1/nodes?*", (route) => held.push(route));
  await eventually(async () => assert.equal(await page.clock.runFor(1000).then(() => held.length), 1));
  await page.clock.runFor(12_000);
  assert.deepEqual(await alerts(page), ["This page is out of date. The collector is slow to answer."]);
  await held[0].continue();
  await page.getByRole("alert").waitFor({ state: "detached" });
  const next = page.waitForRequest("**/api/v1/nodes?*", { timeout: 20_000 });
  await page.clock.runFor(31_000);
  await next;
});

test("a request that is never answered gives up", async (t) => {
  const page = await open(t, site.url);
  await page.clock.install();
  await page.route("**/api/v1/savings?*", () => {});
  await Promise.all([page.waitForRequest("**/api/v1/savings?*"), go(page, "#/savings")]);
  await page.clock.runFor(61_000);
  await page.getByRole("alert").getByText("took too long").waitFor();
});

test("a page whose first load fails recovers by itself, and the list of risks says when it fails", async (t) => {
  const page = await open(t, site.url);
  await shows(page, "Overview");
  for (const [fragment, heading, path, words] of [
    ["#/nodes", "Nodes", "nodes", "The ledger is busy"],
    ["#/overview", "Overview", "reports", "The ledger is busy"],
    ["#/agreements", "Agreements", "agreements", "deadlines at risk is out of date"],
  ]) {
    await page.route(`**/api/v1/${path}?*`, unavailable);
    await go(page, fragment);
    await page.getByRole("alert").getByText(words).waitFor();
    await page.unrouteAll();
    await eventually(() => shows(page, heading));
  }
});

test("warnings stand above the figures of the overview and the savings", async (t) => {
  const page = await open(t, site.url);
  await shows(page, "Overview");
  await page.route(/api\/v1\/(savings|reports)\?/, async (route) => {
    const answer = await (await route.fetch()).json();
    await route.fulfill({ json: { ...answer, warnings: ["no tariff covers half of it"] } });
  });
  for (const heading of ["Savings", "Overview"]) {
    await go(page, `#/${heading.toLowerCase()}`);
    await shows(page, heading);
    const [warning, figures] = [await page.getByText("No tariff covers half of it").boundingBox(), await page.locator(".tiles").first().boundingBox()];
    assert.ok(warning.y < figures.y, heading);
  }
});

test("signing out takes away dialogs and messages", async (t) => {
  const token = await site.token("admin", "--name", "leaving");
  const page = await open(t, `${site.address}/#token=${token}`);
  await go(page, "#/nodes");
  await page.getByRole("button", { name: "Download CSV" }).click();
  await page.getByRole("status").getByText("Saved").waitFor();
  await page.getByRole("button", { name: "Sleep sim-desk-01" }).click();
  const { id } = (await site.rows("token", "list")).find((row) => row.name === "leaving");
  await site.roost("token", "revoke", String(id));
  await page.getByRole("heading", { name: "Sign in" }).waitFor();
  assert.equal(await page.locator("dialog[open], #messages p, #simulated:visible").count(), 0);
});

test("an open page says that the collector has gone, and follows it again after its restart", async (t) => {
  const first = await collector();
  await first.agent("w1");
  const page = await open(t, `${first.address}/#token=${await first.token("viewer")}`);
  await go(page, "#/nodes");
  await shows(page, "Nodes");
  await first.stop("SIGKILL");
  await page.getByRole("alert").getByText("out of date").waitFor();
  const second = await collector(first.folder, { ports: first.ports });
  await second.agent("w2");
  await eventually(async () => {
    await shows(page, "Nodes");
    assert.deepEqual((await rowsOf(page, "Nodes")).map((row) => `${row.Node} ${row.State}`), ["w1 awake", "w2 awake"]);
  });
});

test("behind a sign-on proxy, a group's manager sees that group alone, and is told so of another", async (t) => {
  const [folder, files] = [scratch(), scratch()];
  const now = Math.floor(Date.now() / 1000);
  const ad = ([user, group], index) => `ClusterId = ${index + 1}\nProcId = 0\nUser = "${user}@example.org"\nAcctGroup = "${group}"\nJobStatus = 4\n`
    + `JobCurrentStartDate = ${now - 7200}\nCompletionDate = ${now - 3600}\nLastRemoteHost = "slot1@w${index}"\nRequestCpus = 1\n*** ProcId = 0\n`;
  writeFileSync(`${files}/history`, [["ann", "physics"], ["cy", "Physics.theory"], ["dee", "biology"]].map(ad).join(""));
  writeFileSync(`${files}/secret`, "0123456789abcdef0123456789abcdef", { mode: 0o600 });
  const settings = `[web.proxy]\nheader = "X-Forwarded-User"\naddresses = ["127.0.0.1"]\nsecret_file = "${files}/secret"\n`
    + 'user_domain = "example.org"\ngroups = { physics = ["bob"] }\n';
  const own = await collector(folder, { settings });
  await own.roost("import", `${files}/history`, "--watts", "100");
  const as = (name) => open(t, own.address, { extraHTTPHeaders: { "X-Forwarded-User": name, "X-Roost-Proxy-Secret": "0123456789abcdef0123456789abcdef" } });

  const page = await as("bob");
  await shows(page, "Jobs of physics");
  await go(page, "#/groups");
  await shows(page, "Groups");
  assert.deepEqual((await rowsOf(page, "Groups")).map((row) => [row.Group.toLowerCase(), row.Energy]), [["physics", "0.2 kWh"]]);
  await page.getByRole("link", { name: /^Users of physics$/i }).click();
  await shows(page, /^Users of physics$/i);
  assert.deepEqual((await rowsOf(page, "Users")).map((row) => row.User).sort(), ["ann@example.org", "cy@example.org"]);
  await go(page, "#/jobs?group=biology");
  await page.getByRole("alert").first().waitFor();
  assert.doesNotMatch(await page.locator("main").innerText(), /No job ran|dee|--group/);

  const other = await as("dee");
  await shows(other, "Jobs of dee@example.org");
  assert.deepEqual((await rowsOf(other, "Jobs")).map((row) => row.Job), ["3.0"]);
});
