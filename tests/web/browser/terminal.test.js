// Every command's table on the demo's pool, as a terminal of 100 columns shows it.

import assert from "node:assert/strict";
import { test } from "node:test";
import { binary, demo, run } from "../programs.js";

const site = await demo(20);
const printed = (...words) => site.roost(...words).catch((failure) => (failure.code === 1 && failure.stdout) || assert.fail(failure));
const tooWide = (text) => text.split("\n").filter((line) => [...line].length > 100);

test("no command's default table is wider than 100 columns, or gives a time in UTC or raw joules", async () => {
  const { paths } = await (await fetch(`${site.address}/openapi.json`)).json();
  const [{ job, schedd }] = await site.rows("report", "--by", "job", "--sort", "attempts", "--limit", "1");
  const [{ agreement }] = await site.rows("agreement", "list");
  const needs = { job: [job, "--schedd", schedd], statement: ["this-month"], "agreement show": [agreement], "agreement jobs": [agreement] };
  const documents = ["agreement export", "agreement template", "certificate"];
  const names = Object.values(paths).flatMap(({ get }) => /^`roost ([^`]+)`/.exec(get?.description ?? "")?.[1] ?? []);
  const keys = /\[possible values: ([^\]]+)\]/.exec((await printed("report", "-h")).replace(/\s+/g, " "))[1].split(", ");
  const lines = [
    ...names.filter((name) => !documents.includes(name)).map((name) => [...name.split(" "), ...(needs[name] ?? [])]),
    ...keys.flatMap((key) => [["report", "--by", key], ["report", "--by", key, "--wasted"]]),
    ...["lines", "centres", "reconciliation", "quality", "unmetered"].map((part) => ["statement", "this-month", "--part", part]),
    ["report", "--by", "user,day"], ["statement", "this-month", "--centre", "Life sciences"], ["statement", "this-month", "--carbon"],
    ["efficiency", "--retire"], ["deadlines", "report", "--by", "agreement"],
  ];
  assert.ok(names.length > 30 && keys.length > 10);
  for (const words of lines) {
    const text = await printed(...words);
    assert.deepEqual(tooWide(text), [], words.join(" "));
    assert.doesNotMatch(text.split("\n")[0], /_joules|\(UTC\)/, words.join(" "));
  }
});

test("the ten dearest jobs are listed over the total of them all, in the site's zone", async () => {
  const period = ["--period", "yesterday"];
  const all = await site.rows("report", ...period);
  const lines = (await printed("report", ...period, "--sort", "cost", "--limit", "10", "--columns", "job,cost")).trim().split("\n");
  const dearest = all.toSorted((a, b) => b.cost - a.cost).slice(0, 10);
  assert.deepEqual(lines.slice(1, -1).map((line) => line.split(/ +/)), dearest.map(({ job, cost }) => [job, String(cost)]));
  const [, count, total] = /^total of (\d+) +(\S+)$/.exec(lines.at(-1));
  assert.equal(Number(count), all.length);
  assert.ok(Math.abs(total - all.reduce((sum, row) => sum + row.cost, 0)) < 1e-6);
  assert.match(await printed("changes", "--period", "today"), /^time \(IST\).*\n.*demo/);
  assert.deepEqual(await site.rows("changes", "--until", "2001-01-01"), []);
});

test("roost alone says how the pool is and what needs attention, and nodes filters by state", async () => {
  const status = await printed();
  assert.match(status, /^The pool has 20 nodes: .*1 wake-failed/s);
  assert.match(status, /today +[\d.,]+ k?Wh[^]*failed to wake: sim-desk-05/);
  const troubled = await site.rows("nodes", "--state", "wake-failed,unreachable");
  assert.deepEqual(troubled.map((row) => [row.node, row.present_watts]), [["sim-desk-05", null], ["sim-desk-06", null]]);
});

test("long work draws a bar at a terminal, wipes it, and draws none into a pipe", async () => {
  const line = `${binary("roost")} --data-dir ${site.folder} verify`;
  const { stdout: screen } = await run("script", ["--quiet", "--return", "--command", line, "/dev/null"], { env: { ...process.env, TERM: "xterm" } });
  assert.match(screen, /verifying [^]*%[^]*\[2Kcheck +checked +failed/);
  assert.equal((await run("sh", ["-c", line])).stderr, "");
});
