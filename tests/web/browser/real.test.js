// The dashboard on a real collector: with nothing in it, and with names that look like markup.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { test } from "node:test";
import { binary, collector, run, scratch } from "../programs.js";
import { go, open, rowsOf, shows, tile } from "./reader.js";

const USER = "<script>alert(1)</script>";
const NODE = `<script>alert("[2]*")</script>&#?`;

test("with no data every page says so, and no figure is a zero", async (t) => {
  const site = await collector();
  const page = await open(t, `${site.address}/#token=${await site.token("admin")}`);
  await shows(page, "Overview");
  assert.equal(await tile(page, "Energy"), "–");
  const pages = [
    ["overview", "Overview", "No node has joined yet"],
    ["nodes", "Nodes", "No node has joined yet"],
    ["jobs", "Jobs", "No job ran"],
    ["users", "Users", "No job ran"],
    ["groups", "Groups", "No job ran"],
    ["savings", "Savings", "No node slept"],
    ["statements", /^Statement for/, "no tariff is set"],
  ];
  for (const [name, heading, words] of pages) {
    await go(page, `#/${name}`);
    await shows(page, heading);
    const text = await page.locator("body").innerText();
    assert.ok(text.includes(words), text);
    assert.doesNotMatch(text, /NaN|undefined|null|Simulated/);
  }
  await go(page, "#/job?id=7.0");
  assert.match(await page.getByRole("alert").innerText(), /job 7\.0/);
});

test("a user and a node named <script> stay text, and their links and orders work", async (t) => {
  const [ledger, path] = [scratch(), scratch()];
  // `roost run` asks `id` who the user is.
  writeFileSync(`${path}/id`, `#!/bin/sh\necho '${USER}'\n`, { mode: 0o755 });
  const env = { ...process.env, PATH: `${path}:${process.env.PATH}` };
  await run(binary("roost"), ["run", "--data-dir", ledger, "--watts", "100", "--", "sleep", "1"], { env });
  const site = await collector(ledger);
  await site.agent(NODE);
  const page = await open(t, `${site.address}/#token=${await site.token("admin")}`);
  const follow = async (name, heading) => {
    await page.getByRole("link", { name, exact: true }).click();
    await shows(page, heading);
    assert.equal(await page.locator("body script").count(), 0);
  };

  await follow("Users", "Users");
  await follow(USER, `Jobs of ${USER}`);
  await follow("1.0", "Job 1.0");
  await page.getByText(`User ${USER}`).waitFor();
  await follow("Statements", /^Statement for/);
  await follow("Nodes", "Nodes");
  assert.ok((await rowsOf(page, "Nodes")).some((row) => row.Node === NODE));
  await follow(NODE, NODE);
  await page.getByRole("button", { name: `Sleep ${NODE}` }).click();
  await page.getByRole("button", { name: "Sleep", exact: true }).click();
  const refusal = await page.getByRole("dialog").getByRole("alert").innerText();
  assert.ok(refusal.startsWith(`${NODE}: `), refusal);
  assert.equal(await page.locator("body script").count(), 0);
});

test("a revoked token is sent back to the sign-in", async (t) => {
  const site = await collector();
  const page = await open(t, `${site.address}/#token=${await site.token("viewer")}`);
  await shows(page, "Overview");
  await site.roost("token", "revoke", String((await site.rows("token", "list"))[0].id));
  await page.getByRole("alert").getByText("revoked").waitFor();
  await page.getByRole("heading", { name: "Sign in" }).waitFor();
});
