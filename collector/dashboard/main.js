// Signs the reader in, and shows the page that the address names.

import { Problem, get, session, token } from "./api.js";
import { button, byId, clearOverlays, fill, form, h } from "./dom.js";
import { useZone } from "./format.js";
import { RETRY_MS } from "./loading.js";
import { agreement } from "./pages/agreement.js";
import { agreements } from "./pages/agreements.js";
import { budgets } from "./pages/budgets.js";
import { carbon } from "./pages/carbon.js";
import { job } from "./pages/job.js";
import { jobs } from "./pages/jobs.js";
import { limits } from "./pages/limits.js";
import { node } from "./pages/node.js";
import { nodes } from "./pages/nodes.js";
import { overview } from "./pages/overview.js";
import { groups, users } from "./pages/owners.js";
import { savings } from "./pages/savings.js";
import { statements } from "./pages/statements.js";
import { waste } from "./pages/waste.js";
import { empty, failure, heading, note, seesPool } from "./parts.js";
import { chosenPeriod } from "./period.js";
import { here, link } from "./route.js";

/** @typedef {import("./parts.js").Caller} Caller */
/**
 * @typedef {object} Page
 * @property {string} name
 * @property {(view: import("./parts.js").View) => import("./dom.js").Child[]} draw
 * @property {(caller: Caller) => boolean} isFor
 * @property {string} [tab]
 * @property {string} [under] The page whose tab stands for it.
 */

const anyone = () => true;
/** @param {Caller} caller */
const seesJobs = (caller) => caller.role !== "centre";
/** @param {Caller} caller */
const seesOthers = (caller) => seesJobs(caller) && caller.role !== "user";
/** @param {Caller} caller */
const seesBills = (caller) => seesPool(caller) || caller.role === "centre";

/** A reader starts on the first that is for them. @type {Page[]} */
const PAGES = [
  { name: "overview", tab: "Overview", draw: overview, isFor: seesPool },
  { name: "nodes", tab: "Nodes", draw: nodes, isFor: seesPool },
  { name: "node", under: "nodes", draw: node, isFor: seesPool },
  { name: "jobs", tab: "Jobs", draw: jobs, isFor: seesJobs },
  { name: "job", under: "jobs", draw: job, isFor: seesJobs },
  { name: "agreements", tab: "Agreements", draw: agreements, isFor: seesJobs },
  { name: "agreement", under: "agreements", draw: agreement, isFor: seesJobs },
  { name: "users", tab: "Users", draw: users, isFor: seesOthers },
  { name: "groups", tab: "Groups", draw: groups, isFor: seesOthers },
  { name: "waste", tab: "Waste", draw: waste, isFor: seesJobs },
  { name: "savings", tab: "Savings", draw: savings, isFor: seesPool },
  { name: "limits", tab: "Limits", draw: limits, isFor: seesPool },
  { name: "statements", tab: "Statements", draw: statements, isFor: seesBills },
  { name: "carbon", under: "statements", draw: carbon, isFor: seesPool },
  { name: "budgets", tab: "Budgets", draw: budgets, isFor: anyone },
];

const main = byId("main");
/** @type {Caller | null} */
let caller = null;
let shown = new AbortController();

function leave() {
  shown.abort();
  shown = new AbortController();
}

/** @param {Caller} caller */
function showPage(caller) {
  leave();
  const { page: name, choices } = here();
  const pages = PAGES.filter((page) => page.isFor(caller));
  const page = name ? pages.find((page) => page.name === name) : pages[0];
  const tabs = pages.filter(({ tab }) => tab).map(({ name, tab }) =>
    h("a", { href: link(name), "aria-current": name === (page?.under ?? page?.name) && "page" }, tab));
  fill(byId("pages"), ...tabs);
  const missing = () => [heading("No such page"), empty("There is no such page for your role.")];
  fill(main, ...(page?.draw ?? missing)({ caller, choices, period: chosenPeriod(), signal: shown.signal }));
}

/** @param {unknown} [error] */
function showSignIn(error) {
  leave();
  caller = null;
  token.forget();
  clearOverlays(false);
  byId("simulated").hidden = true;
  fill(byId("pages"));
  fill(byId("account"));
  const input = h("input", { type: "password", required: true, autocomplete: "current-password", pattern: "\\s*[!-~]+\\s*" });
  const submit = () => {
    token.set(input.value.trim());
    return signIn();
  };
  fill(main, form(submit, { class: "card narrow" },
    heading("Sign in"),
    h("label", { class: "field" }, "Token", input),
    error != null && failure(error),
    h("button", { type: "submit", class: "primary" }, "Sign in"),
    note("The pool’s admin makes one with ", h("code", {}, "roost token create --role viewer"), ". It is kept only in this tab.")));
  input.focus();
}

/** With no token, a sign-on proxy may still have named the reader. */
async function signIn() {
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  if (given != null) {
    token.set(given);
    history.replaceState(null, "", "#/");
  }
  leave();
  caller = null;
  try {
    caller = /** @type {Caller} */ ((await get("whoami")).rows[0]);
  } catch (error) {
    const { status, isPassing } = error instanceof Problem ? error : new Problem(400, "");
    if (!isPassing) return showSignIn(token.get() || status !== 401 ? error : null);
    const { signal } = shown;
    setTimeout(() => signal.aborted || signIn(), RETRY_MS);
    return fill(main, failure(error), h("div", {}, button("Try again", signIn)));
  }
  useZone(caller.timezone);
  clearOverlays(true);
  fill(byId("account"), h("span", { title: caller.name }, token.get() ? caller.role : caller.name), token.get() && button("Sign out", () => showSignIn()));
  showPage(caller);
  if (seesPool(caller)) {
    const first = await get("nodes", { limit: 1 }).catch(() => null);
    byId("simulated").hidden = first?.rows[0]?.agent_version !== "simulated";
  }
}

session.addEventListener("refused", () => caller && showSignIn("Your token has expired or was revoked."));
byId("skip").addEventListener("click", () => main.focus());
addEventListener("hashchange", () => {
  if (location.hash.startsWith("#token=")) return void signIn();
  if (!caller) return;
  document.querySelector("dialog")?.close();
  showPage(caller);
  if (main.contains(document.activeElement)) return;
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
});
signIn();
