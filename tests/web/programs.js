// Runs Roost's programs for a test, in scratch folders and on loopback.

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { setTimeout as pause } from "node:timers/promises";
import { promisify } from "node:util";

export const PATIENCE_MS = 120_000;
/** The demo's time zone. */
export const ZONE = "Asia/Kolkata";

const endings = [];
after(async () => {
  for (const end of endings.reverse()) await end();
});

/** Has `end` run when the file's tests are over, the latest first. */
export const atEnd = (end) => endings.push(end);
export const binary = (name) => join(process.env.ROOST_BIN_DIR, name);
export const run = promisify(execFile);

export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), "roost-web-"));
  atEnd(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Repeats `check` until it no longer throws, and gives its result. */
export async function eventually(check) {
  for (const deadline = Date.now() + PATIENCE_MS; ; await pause(200)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline || error.isFinal) throw error;
    }
  }
}

/** A program in the background, which ends with the tests even if they are killed. */
export function start(program, words, env = {}) {
  const child = spawn("setpriv", ["--pdeathsig", "TERM", program, ...words], { env: { ...process.env, ...env } });
  const ended = once(child, "close");
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (output += text));
  const stop = async (signal = "SIGTERM") => {
    child.kill(signal);
    return (await ended)[0];
  };
  atEnd(stop);
  const says = (pattern) => eventually(() => {
    const found = pattern.exec(output);
    if (found) return found.slice(1);
    throw Object.assign(new Error(`${program} did not say ${pattern}:\n${output}`), { isFinal: child.exitCode != null });
  });
  return { says, stop };
}

function site(address, folder) {
  const roost = async (...words) => (await run(binary("roost"), ["--data-dir", folder, ...words], { maxBuffer: 1 << 26 })).stdout;
  async function answer(token, path) {
    const response = await fetch(`${address}/api/v1/${path}`, { headers: { Authorization: `Bearer ${token}` } });
    const body = await response.json();
    assert.equal(response.status, 200, body.error);
    return body;
  }
  return {
    address,
    folder,
    roost,
    rows: async (...words) => JSON.parse(await roost(...words, "--format", "json")),
    token: async (...words) => (await roost("token", "create", "--role", ...words)).trim(),
    answer,
    api: async (token, path) => (await answer(token, path)).rows,
  };
}

export async function demo(nodes, env = {}) {
  const program = start(binary("roost"), ["demo", "--nodes", String(nodes)], { TZ: ZONE, ...env });
  const [url, address, admin] = await program.says(/^((http:\S+)\/#token=(\S+))\n/m);
  const [folder] = await program.says(/--data-dir (\S+) /);
  return { ...site(address, folder), url, admin, stop: program.stop };
}

/** A real collector, whose nodes are never idle for long enough to sleep. `ports` are those of one that it replaces. */
export async function collector(folder = scratch(), { settings = "", ports = ["127.0.0.1:0", "127.0.0.1:0"] } = {}) {
  const config = join(scratch(), "collector.toml");
  writeFileSync(config, `[power]\nidle_for = "12h"\n${settings}`);
  const words = ["--config", config, "--data-dir", folder, "--listen", ports[0], "--http", ports[1]];
  const program = start(binary("roost-collector"), words, { ROOST_LOG: "info" });
  const [agents] = await program.says(/listening for agents on (\S+)\n/);
  const [http] = await program.says(/serving HTTP on (\S+)\n/);
  const own = site(`http://${http}`, folder);

  /** Starts a real agent that declares 100 W, and waits for its first sample. */
  async function agent(name) {
    const token = (await own.roost("token", "create")).trim();
    const where = ["--data-dir", scratch(), "--sysfs", scratch(), "--collector", agents, "--join", token];
    const started = start(binary("roost-agent"), [...where, "--name", name, "--watts", "100", "--interval", "1s", "--suspend-command", "true"]);
    await eventually(async () => assert.ok((await own.rows("nodes")).some((row) => row.node === name && row.watts)));
    return started;
  }
  return { ...own, agent, stop: program.stop, ports: [agents, http] };
}
