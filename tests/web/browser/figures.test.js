// One thing has one figure wherever the dashboard shows it, and each figure leads on.

import assert from "node:assert/strict";
import { test } from "node:test";
import { demo, eventually } from "../programs.js";
import { assertShows, at, dayBefore, go, rowsOf, shows, tile } from "./reader.js";

const site = await demo(20);
// A day that is over, so that its figures stand still.
const day = dayBefore(2);
const ON_DAY = `period=dates&from=${day}&to=${day}`;
const euros = (amount) => `€${amount.toFixed(2)}`;
const jobPage = (t, { job, schedd }, more = "") => at(t, site, `#/job?id=${job}&schedd=${schedd}${more}`, `Job ${job}`);
const sumsOf = async (path) => (await site.answer(site.admin, path)).sums;

test("a group's row equals the page that it opens, with subgroups in any letter case", async (t) => {
  const ofPhysics = (...flags) => site.rows("report", "--by", "subgroup", "--group", "physics", ...flags);
  assert.deepEqual((await ofPhysics()).map((row) => row.subgroup).sort(), ["Physics.HEP", "physics", "physics.theory"]);
  const subgroups = await ofPhysics("--period", day);
  const page = await at(t, site, `#/groups?${ON_DAY}`, "Groups");
  const rows = await rowsOf(page, "Groups");
  const physics = rows.filter((row) => /^physics/i.test(row.Group));
  assert.deepEqual(physics.map((row) => row.Cost), [euros(subgroups.reduce((sum, row) => sum + row.cost, 0))]);
  for (const row of rows) {
    await page.getByRole("link", { name: row.Group, exact: true }).click();
    await shows(page, `Jobs of ${row.Group}`);
    assert.deepEqual([await tile(page, "Cost"), await tile(page, "Carbon")], [row.Cost, row["CO₂e"]]);
    await page.goBack();
    await shows(page, "Groups");
  }
});

test("a job costs the same in the list and on its page, and one that crosses the period's edge says why not", async (t) => {
  const [whole, parts] = [await site.rows("report"), await site.rows("report", "--period", day)];
  const wholeOf = (part) => whole.find((one) => one.job === part.job && one.schedd === part.schedd);
  const page = await at(t, site, `#/jobs?${ON_DAY}`, "Jobs");
  const listed = (await rowsOf(page, "Jobs")).map((row) => ({ row, part: parts.find((one) => one.job === row.Job.split(" ")[0] && one.schedd === row.Schedd) }));
  const { row, part } = listed.find(({ part }) => part.seconds === wholeOf(part).seconds);
  await page.locator("tr", { hasText: part.schedd }).getByRole("link", { name: part.job, exact: true }).click();
  await shows(page, `Job ${part.job}`);
  assert.deepEqual([await tile(page, "Cost"), row.Cost], [euros(part.cost), euros(part.cost)]);
  assert.equal(await page.getByText("This is the whole job").count(), 0);

  const cut = parts.find((one) => one.cost > 0.01 && wholeOf(one).cost > one.cost + 0.02);
  await go(page, `#/job?id=${cut.job}&schedd=${cut.schedd}&${ON_DAY}`);
  await shows(page, `Job ${cut.job}`);
  assert.equal(await tile(page, "Cost"), euros(wholeOf(cut).cost));
  assert.ok((await page.getByText("This is the whole job").innerText()).endsWith(` and ${euros(cut.cost)}.`));
});

test("an evicted attempt is drawn as waste only after its checkpoint", async (t) => {
  const keptBy = (row) => (Date.parse(row.checkpoint) - Date.parse(row.start)) / 1000;
  const attempt = (await site.rows("report", "--by", "attempt")).find((row) => row.attempt === 1 && row.seconds > keptBy(row) + 300);
  const first = (await jobPage(t, attempt)).locator(".timeline li").first();
  const bars = await first.locator(".track span").evaluateAll((all) => all.map((bar) => [bar.dataset.tone, parseFloat(bar.style.width)]));
  assert.deepEqual(bars.map(([tone]) => tone), ["completed", "evicted"]);
  assert.ok(Math.abs(bars[0][1] / (bars[0][1] + bars[1][1]) - keptBy(attempt) / attempt.seconds) < 0.01);
  assert.match(await first.innerText(), /work kept up to its checkpoint/);
});

test("a number that two schedds have used leads to a choice", async (t) => {
  const namesakes = await site.rows("report", "--job", "1001.0");
  const page = await at(t, site, "#/jobs", "Jobs");
  await page.getByLabel("Job number").fill("1001");
  await page.keyboard.press("Enter");
  await shows(page, "Job 1001.0");
  assert.deepEqual((await rowsOf(page, "Schedds")).map((row) => row.Schedd).sort(), ["sim-grid", "sim-submit"]);
  await page.getByRole("link", { name: "sim-grid" }).click();
  await page.getByText("schedd sim-grid").waitFor();
  assertShows(await tile(page, "Energy"), namesakes.find((row) => row.schedd === "sim-grid").facility_joules);
});

test("last month is closed, and an empty month has no line", async (t) => {
  const month = new Date(Date.parse(`${dayBefore(0).slice(0, 7)}-01`) - 1).toISOString().slice(0, 7);
  const page = await at(t, site, `#/statements?month=${month}`, /^Statement for/);
  const { amount } = (await site.rows("statement", month)).at(-1);
  assert.ok(amount > 0);
  assert.deepEqual([await tile(page, "Status"), await tile(page, "Total")], ["Closed", euros(amount)]);
  await go(page, "#/statements?month=2001-01");
  await shows(page, "Statement for January 2001");
  assert.match(await page.getByRole("group", { name: "Lines" }).innerText(), /^Nothing is charged/);
  assert.doesNotMatch(await page.locator("main").innerText(), /unassigned/);
});

test("the waste page shows the API's figures, and leads to a user's jobs", async (t) => {
  const [rows, sums] = [await site.rows("report", "--by", "user", "--wasted", "--period", day), await sumsOf(`reports?by=user&wasted=true&period=${day}`)];
  const page = await at(t, site, `#/waste?${ON_DAY}`, "Waste");
  assertShows(await tile(page, "All waste"), sums.all_waste_facility_joules);
  assertShows(await tile(page, "Thrown away"), sums.wasted_facility_joules);
  const shown = await rowsOf(page, "Waste");
  assert.deepEqual(shown.map((row) => row.User), rows.map((row) => row.user));
  shown.forEach((row, index) => {
    assertShows(row["Unused cores"], rows[index].unused_cores_facility_joules);
    assertShows(row["Failed jobs"], rows[index].failed_facility_joules);
    assertShows(row.Cost, rows[index].all_waste_cost);
  });
  await page.getByRole("link", { name: rows[0].user }).click();
  await shows(page, `Waste of ${rows[0].user}`);
  assertShows(await tile(page, "Unused cores"), rows[0].unused_cores_facility_joules);
});

test("the limits page shows the limit, on the chart too, and the curves", async (t) => {
  const [[limit], curves] = [await site.rows("limit", "list"), await site.rows("curve", "list")];
  const page = await at(t, site, `#/limits?${ON_DAY}`, "Limits");
  const [row] = await rowsOf(page, "Limits");
  assertShows(row.Limit, limit.watts);
  assert.equal(row.When, limit.hours);
  assert.ok(await page.locator(".chart .limit").first().evaluate((line) => line.getTotalLength() > 0));
  const shown = await rowsOf(page, "Clock curves");
  assert.equal(shown.length, 12);
  shown.forEach((row, index) => {
    assertShows(row.Power, curves[index].watts);
    assert.equal(parseFloat(row["Energy for the same work"]), Number(curves[index].energy_change_percent.toFixed(1)));
  });
});

test("the budgets and the year's carbon show the API's figures", async (t) => {
  const page = await at(t, site, "#/budgets", "Budgets");
  // Both grow as the pool works.
  await eventually(async () => {
    await page.reload();
    await shows(page, "Budgets");
    const [budgets, shown] = [await site.rows("budget", "list"), await rowsOf(page, "Budgets")];
    assert.deepEqual(shown.map((row) => `${row.For} ${row.State}`).sort(), budgets.map((row) => `${row.name} ${row.holder} ${row.state.replace("-", " ")}`).sort());
    const [money, row] = [budgets.find((one) => one.measure === "cost"), shown.find((one) => one.Budget.startsWith("€"))];
    assert.equal(row.Budget, "€500.00");
    assertShows(row.Used, money.used);
  });
  await go(page, "#/carbon");
  await eventually(async () => {
    await page.reload();
    await shows(page, /^Carbon in the year/);
    const total = (await site.rows("statement", "this-month", "--carbon", "--part", "months")).at(-1);
    assertShows(await tile(page, "Location-based"), total.location_co2e_kg);
    assertShows(await tile(page, "Market-based"), total.market_co2e_kg);
    assertShows(await tile(page, "Embodied"), total.embodied_co2e_kg);
    assertShows((await rowsOf(page, "By cost centre")).at(-1)["Location-based"], total.location_co2e_kg);
  });
});
