// A person at the dashboard, in headless Chromium.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { PATIENCE_MS, ZONE, atEnd, run } from "../programs.js";
import { tool } from "../tools.js";

const executablePath = (await run("sh", ["-c", "command -v chromium"])).stdout.trim();
const browser = await tool("playwright-core").chromium.launch({ executablePath, timeout: PATIENCE_MS });
atEnd(() => browser.close());

/** Opens `url`. The test fails on a script error, a breach of the policy, an alert or an outside request. */
export async function open(test, url, options = {}) {
  const context = await browser.newContext({ locale: "en-GB", timezoneId: "America/Los_Angeles", ...options });
  context.setDefaultTimeout(PATIENCE_MS / 2);
  const [page, faults] = [await context.newPage(), []];
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("console", (message) => /Content Security Policy|Trusted/.test(message.text()) && faults.push(message.text()));
  page.on("dialog", (dialog) => faults.push(`a dialog: ${dialog.message()}`) && dialog.dismiss());
  page.on("request", (request) => new URL(request.url()).origin === new URL(url).origin || faults.push(request.url()));
  test.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(url);
  await page.locator("h1").waitFor();
  return page;
}

/** Waits for the page with this heading to have loaded without a failure. */
export async function shows(page, heading) {
  await page.getByRole("heading", { level: 1, name: heading, exact: true }).waitFor();
  await page.locator("[aria-busy]").first().waitFor({ state: "detached" });
  assert.deepEqual(await page.getByRole("alert").allInnerTexts(), []);
}

/** Goes to a page by its address, and returns once the page before it has gone. */
export function go(page, fragment) {
  return page.evaluate((hash) => location.hash === hash || new Promise((changed) => {
    addEventListener("hashchange", () => changed(), { once: true });
    location.hash = hash;
  }), fragment);
}

/** Signs in to a demo as its admin, and opens the page with this address and heading. */
export async function at(test, site, fragment, heading) {
  const page = await open(test, site.url);
  await go(page, fragment);
  await shows(page, heading);
  return page;
}

/** The demo's date so many days ago. */
export const dayBefore = (days) => new Date(Date.now() - days * 86_400_000).toLocaleDateString("en-CA", { timeZone: ZONE });

export function tile(page, label) {
  return page.locator(".tile", { has: page.locator("dt").getByText(label, { exact: true }) }).locator(".figure").innerText();
}

/** A table's rows, with its total if it has one, as text by heading. */
export function rowsOf(page, label) {
  return page.getByRole("group", { name: label, exact: true }).evaluate((group) => {
    const [headings, ...rows] = [...group.querySelectorAll("tr")].map((row) => [...row.cells].map((cell) => cell.textContent));
    return rows.map((row) => Object.fromEntries(row.map((text, index) => [headings[index], text])));
  });
}

export async function downloaded(page, button) {
  const [download] = await Promise.all([page.waitForEvent("download"), button.click()]);
  return readFileSync(await download.path(), "utf8");
}

const UNITS = { "": 1, W: 1, kW: 1e3, Wh: 3600, kWh: 3.6e6, MWh: 3.6e9, g: 1e-3, kg: 1, t: 1e3 };

/** Checks that `text` is `exact`, in joules, watts, kilograms or money, rounded to the digits shown. */
export function assertShows(text, exact) {
  const [, whole, decimals = "", unit = ""] = /^€?([\d,]+)(?:\.(\d+))?(?: (\w+))?$/.exec(text) ?? assert.fail(`not a figure: ${text}`);
  const [shown, wanted] = [Number(`${whole.replaceAll(",", "")}.${decimals}0`), exact / UNITS[unit]];
  const slack = Math.min(0.5 / 10 ** decimals.length, text.startsWith("€") ? Infinity : wanted * 0.005);
  assert.ok(Math.abs(shown - wanted) <= slack * 1.000001, `${text} is not ${wanted}`);
}
