// The metrics, the alert rules and the Grafana dashboard, against a real Prometheus.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { test } from "node:test";
import { collector, demo, eventually, run, scratch, start } from "../programs.js";

const RULES = resolve("systemd/prometheus/roost.rules.yml");
const AWKWARD_NAME = 'w"1\\<script>';

/** Scrapes `site` every second as each of `instances`, and gives the means to query it. */
async function prometheus(site, instances = ["only"]) {
  const folder = scratch();
  const targets = [new URL(site.address).host];
  const config = {
    global: { scrape_interval: "1s", evaluation_interval: "1s" },
    rule_files: [RULES],
    scrape_configs: [{ job_name: "roost", static_configs: instances.map((instance) => ({ targets, labels: { instance } })) }],
  };
  writeFileSync(join(folder, "prometheus.yml"), JSON.stringify(config));
  const words = [`--config.file=${folder}/prometheus.yml`, `--storage.tsdb.path=${folder}/data`, "--web.listen-address=127.0.0.1:0"];
  const [address] = await start("prometheus", words).says(/msg="Listening on".* address=(127\.0\.0\.1:[1-9]\d*)\s/);
  return async (query) => {
    const answer = await (await fetch(`http://${address}/api/v1/query?${new URLSearchParams({ query })}`)).json();
    assert.equal(answer.status, "success", `${query}: ${answer.error}`);
    return answer.data.result.map(({ metric, value }) => ({ ...metric, value: Number(value[1]) }));
  };
}

async function lint(site) {
  const input = await (await fetch(`${site.address}/metrics`)).text();
  execFileSync("promtool", ["check", "metrics"], { input });
  return input;
}

const [pool, real] = await Promise.all([demo(20), collector()]);
const [askPool, askTwo, askReal] = await Promise.all([prometheus(pool), prometheus(pool, ["a", "b"]), prometheus(real)]);

test("promtool passes the rules and their cases", async () => {
  await run("promtool", ["check", "rules", "--lint-fatal", RULES]);
  await run("promtool", ["test", "rules", RULES.replace(/yml$/, "test.yml")]);
});

test("promtool passes the metrics, and the rules and the manual name only those that exist", async () => {
  assert.match(await lint(real), /^roost_nodes\{state="asleep"\} 0$/m);
  const names = (text) => new Set(text.match(/(?<!:)\broost_\w+/g));
  const limited = await collector();
  await limited.agent("w1");
  await limited.roost("limit", "set", "50");
  await limited.roost("carbon", "follow", "neso", "--service-url", limited.address);
  await eventually(async () => {
    const served = names((await lint(pool)) + (await lint(limited)));
    assert.deepEqual([...names(readFileSync(RULES, "utf8"))].filter((name) => !served.has(name)), []);
    // No node here has a clock to lower, or a startd to close.
    assert.deepEqual(names(readFileSync("docs/reference/monitoring.md", "utf8")), served.add("roost_node_clock_hertz").add("roost_node_closed"));
  });
});

test("Prometheus has each node's state and power as the command gives them", async () => {
  const byNode = (rows, column) => Object.fromEntries(rows.map((row) => [row.node, row[column]]));
  await eventually(async () => {
    const [nodes, states, watts] = await Promise.all([pool.rows("nodes"), askPool("roost_node_state"), askPool("roost_node_power_watts")]);
    assert.equal(states.length, 20);
    assert.deepEqual(byNode(states, "state"), byNode(nodes, "state"));
    assert.deepEqual(byNode(watts, "value"), byNode(nodes.filter((row) => row.present_watts != null), "present_watts"));
  });
});

test("the two faulty nodes raise alerts, and the sleepers are excused", async () => {
  await eventually(async () => {
    const alerts = (await askPool('ALERTS{node!=""}')).map(({ alertname, node }) => `${alertname} ${node}`);
    assert.deepEqual(alerts.sort(), ["RoostNodeUnreachable sim-desk-06", "RoostWakeFailed sim-desk-05"]);
    const asleep = (await pool.rows("nodes")).filter((row) => row.state === "asleep").map((row) => row.node);
    assert.ok(asleep.length > 0);
    assert.deepEqual((await askPool("host:roost_node_excused:max")).map(({ host }) => host).sort(), asleep);
  });
});

test("every query of the Grafana dashboard gives figures, and the same from two collectors as from one", async () => {
  const { panels } = JSON.parse(readFileSync("systemd/prometheus/grafana.json", "utf8"));
  assert.ok(panels.length > 0);
  for (const { expr, legendFormat = "" } of panels.flatMap((panel) => panel.targets)) {
    await eventually(async () => {
      assert.equal((await askTwo("roost_build_info")).length, 2);
      const [one, two] = await Promise.all([askPool(expr), askTwo(expr)]);
      const sum = (all) => all.reduce((total, { value }) => total + value, 0);
      assert.ok(Math.abs(sum(two) - sum(one)) <= 0.1 * sum(one), `${expr} gives ${sum(one)}, and ${sum(two)} from two`);
      const [series] = one;
      assert.ok(Number.isFinite(series?.value), expr);
      for (const [, label] of legendFormat.matchAll(/\{\{(\w+)\}\}/g)) assert.ok(label in series, `${expr} has no ${label}`);
    });
  }
});

test("an awkward name is scraped whole, and a silent node's power is dropped", async () => {
  const agent = await real.agent(AWKWARD_NAME);
  await lint(real);
  const power = async () => (await askReal("roost_node_power_watts")).map(({ node, value }) => [node, Math.round(value)]);
  await eventually(async () => assert.deepEqual(await power(), [[AWKWARD_NAME, 100]]));
  await agent.stop();
  await eventually(async () => {
    assert.deepEqual((await askReal("roost_node_state")).map(({ state }) => state), ["unreachable"]);
    assert.deepEqual(await power(), []);
  });
});
